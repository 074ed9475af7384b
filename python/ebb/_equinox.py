"""Lets a step take Equinox modules as `equinox.filter_jit` does.

They are pytrees, but `jax.jit` refuses one that holds a function. So what is no array is hidden in
the structure of the tree, which makes it static.
"""

import functools
import sys
from dataclasses import dataclass
from typing import Any

import jax

from ebb._trees import Tree, find, get_classes, replace


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static:
    """A leaf of a module that is no array."""

    value: Any
    # 1, 1.0 and True are equal.
    kind: type


def _is_array(leaf: Any) -> bool:
    return hasattr(leaf, "shape") and hasattr(leaf, "dtype")


def find_other_leaves(tree: Tree) -> list[Any]:
    """Returns what the modules in `tree` hold besides arrays."""
    leaves = jax.tree.leaves(find(tree, get_classes("equinox", "Module")))
    return [leaf for leaf in leaves if not _is_array(leaf)]


def hide_other_leaves(tree: Tree) -> Tree:
    def hide(leaf: Any) -> Any:
        return leaf if _is_array(leaf) else _Static(leaf, type(leaf))

    return replace(functools.partial(jax.tree.map, hide), tree, get_classes("equinox", "Module"))


def has_hidden(tree: Tree) -> bool:
    return "equinox" in sys.modules and bool(find(tree, _Static))


def reveal(tree: Tree) -> Tree:
    return replace(lambda static: static.value, tree, _Static) if has_hidden(tree) else tree
