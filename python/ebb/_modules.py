"""Lets a step take modules as `equinox.filter_jit` and `flax.nnx.jit` do.

Both are pytrees, so `jax.jit` takes them. But it refuses an Equinox module that holds a function,
and it loses the changes that a step makes to an NNX module without returning it. Neither library
is imported here: a user who has such a module has imported it.
"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import jax

from ebb._errors import Error

Tree = Any


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static:
    """A leaf of an Equinox module that is no array."""

    value: Any
    # 1, 1.0 and True are equal.
    kind: type


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Updated:
    """A result, and the changed NNX variables, by their position among those of the arguments."""

    result: Tree
    variables: dict[int, Any] = field(default_factory=dict)


def _get_class(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, ())


def _find(tree: Tree, kind: Any) -> list[Any]:
    if kind == ():
        return []
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, kind))
    return [node for node in nodes if isinstance(node, kind)]


def _map(function: Callable[[Any], Any], tree: Tree, kind: Any) -> Tree:
    def apply(node: Any) -> Any:
        return function(node) if isinstance(node, kind) else node

    return jax.tree.map(apply, tree, is_leaf=lambda node: isinstance(node, kind))


def _is_array(leaf: Any) -> bool:
    return hasattr(leaf, "shape") and hasattr(leaf, "dtype")


def _find_other_leaves(tree: Tree) -> list[Any]:
    leaves = jax.tree.leaves(_find(tree, _get_class("equinox", "Module")))
    return [leaf for leaf in leaves if not _is_array(leaf)]


def has_other_leaves(tree: Tree) -> bool:
    """Whether an Equinox module in `tree` holds more than arrays."""
    return bool(_find_other_leaves(tree))


def hide_other_leaves(tree: Tree) -> Tree:
    def hide(leaf: Any) -> Any:
        return leaf if _is_array(leaf) else _Static(leaf, type(leaf))

    return _map(functools.partial(jax.tree.map, hide), tree, _get_class("equinox", "Module"))


def _has_hidden(tree: Tree) -> bool:
    return "equinox" in sys.modules and bool(_find(tree, _Static))


def _reveal(tree: Tree) -> Tree:
    return _map(lambda static: static.value, tree, _Static)


def _find_variables(tree: Tree) -> list[Any]:
    return _find(tree, _get_class("flax.nnx", "Variable"))


def adapt(
    function: Callable[..., Any], select_donated: Callable[..., Tree], can_update: bool
) -> Callable[..., Any]:
    """Returns what to trace in place of `function`. Its result must go through `finish`."""

    @functools.wraps(function)
    def adapted(*args: Any, **kwargs: Any) -> Tree:
        if was_hidden := _has_hidden((args, kwargs)):
            args, kwargs = _reveal((args, kwargs))
        variables = _find_variables((args, kwargs))
        before = [jax.tree.leaves(variable) for variable in variables]
        donated = set(map(id, _find_variables(select_donated(args, kwargs))))
        result = function(*args, **kwargs)

        numbers = (int, float, complex)
        if was_hidden or not all(isinstance(x, numbers) for x in _find_other_leaves(result)):
            result = hide_other_leaves(result)
        returned = set(map(id, jax.tree.leaves(result)))
        changed = {}
        for index, (variable, old) in enumerate(zip(variables, before, strict=True)):
            leaves = list(map(id, jax.tree.leaves(variable)))
            # A donated buffer is gone after the call, even if the step only reads it.
            is_stale = leaves != list(map(id, old)) or (can_update and id(variable) in donated)
            if is_stale and not returned.issuperset(leaves):
                changed[index] = variable
        if changed and not can_update:
            raise Error("with out_shardings, a step must return the NNX modules that it changes")
        return _Updated(result, changed) if changed else result

    return adapted


def needs_finishing(result: Tree) -> bool:
    return isinstance(result, _Updated) or _has_hidden(result)


def unwrap(result: Tree) -> Tree:
    result = result.result if isinstance(result, _Updated) else result
    return _reveal(result) if _has_hidden(result) else result


def finish(result: Tree, arguments: Tree) -> Tree:
    """`arguments` are the caller's own, whose variables get their new values."""
    if isinstance(result, _Updated):
        variables = _find_variables(arguments)
        for index, variable in result.variables.items():
            variables[index].update_from_state(variable)
    return unwrap(result)
