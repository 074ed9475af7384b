"""Lets a step take the objects of Flax NNX as `nnx.jit` does.

They form a graph: a variable can have several owners, and a step can change it, or add attributes.
A pytree shows none of that. So, as in NNX's own transformations, each object is split into a
description and arrays before the call, and merged within it; the same happens on the way back,
where NNX's update context finds the caller's own objects and brings them up to date.

Two things differ from `nnx.jit`, since there each costs a copy of the weights. A variable that is
neither changed nor donated is not sent back. And an `nnx.State` whose new version the step returns
is a plain pytree, as under `jax.jit`.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import jax

from ebb._selection import Arguments
from ebb._trees import Tree, find, get_classes, replace

_MODULE = "flax.nnx"
_TAG = "ebb.jit"


class StateIsUpdated(Exception):
    """A step must update an `nnx.State` in place, so it has to be traced again as a graph."""


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Layout:
    """For each object, its `GraphDef` and the place of each of its values.

    A place is the number of a group, or `~i` for the `i`th value that the object came in with.
    """

    objects: tuple[tuple[Any, tuple[int, ...]], ...]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Split:
    """Objects as a pytree.

    The values are grouped by sharding, so that `jax.jit` can be told the shardings before anybody
    knows how many values there are.
    """

    layout: Any
    groups: tuple[Any, ...]

    def unpack(self, old: Sequence[list[Any]] = ()) -> Iterator[tuple[Any, list[Any]]]:
        """Yields the `GraphDef` and the values of each object."""
        groups = list(map(iter, self.groups))
        for index, (graphdef, places) in enumerate(self.layout.objects):
            yield graphdef, [next(groups[p]) if p >= 0 else old[index][~p] for p in places]

    def get_values(self) -> list[Any]:
        return next(self.unpack())[1]

    def merge(self, context: Any) -> Any:
        return context.unflatten(*next(self.unpack()))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Updated:
    """A result, and the objects of the arguments as the step left them."""

    result: Tree
    arguments: _Split


class _Snapshot:
    """A value may be a list that a step changes in place, so this looks at its leaves."""

    def __init__(self, value: Any) -> None:
        self._leaves, self._structure = jax.tree.flatten(value)

    def matches(self, value: Any) -> bool:
        leaves, structure = jax.tree.flatten(value)
        return structure == self._structure and all(  # type: ignore[operator]
            new is old for new, old in zip(leaves, self._leaves, strict=True)
        )

    def pair(self, value: Any) -> list[tuple[Any, Any]]:
        return list(zip(self._leaves, jax.tree.leaves(value), strict=False))


def _get_kinds(*names: str) -> Any:
    """Returns NNX's classes of these names; by default, those of its objects."""
    return get_classes(_MODULE, *(names or ("Pytree", "Variable")))


def has_objects(tree: Tree, within_states: bool) -> bool:
    return bool(find(tree, _get_kinds(), () if within_states else _get_kinds("State")))


def _get_value(leaf: Any) -> Any:
    return leaf.get_raw_value() if isinstance(leaf, _get_kinds("Variable")) else leaf


def _find_loose_variables(tree: Tree) -> list[Any]:
    """Returns those that are in no module."""
    return find(tree, _get_kinds("Variable"), _get_kinds("Pytree"))


def _find_replaced(candidates: list[Any], own: list[Any], result: Tree) -> set[int]:
    """Returns the ids of those `candidates` whose buffer a new variable of `result` can take."""

    def describe(variable: Any) -> tuple[Any, ...]:
        return tuple((a.shape, a.dtype) for a in map(jax.typeof, jax.tree.leaves(variable)))

    old = set(map(id, own))
    spare = Counter(describe(v) for v in _find_loose_variables(result) if id(v) not in old)
    replaced = set()
    for variable in candidates:
        if spare[kind := describe(variable)]:
            spare[kind] -= 1
            replaced.add(id(variable))
    return replaced


def _look_up(prefix: Any, path: tuple[Any, ...], leaf: Any) -> Any:
    """Returns a value's sharding. `prefix` is one, a `StateSharding`, or an object of shardings."""
    if isinstance(prefix, _get_kinds("StateSharding")):
        return prefix.map_prefix(path, leaf)
    for key in path:
        if isinstance(prefix, Mapping):
            prefix = prefix.get(key)
        elif isinstance(prefix, _get_kinds()) or not jax.tree_util.all_leaves([prefix]):
            prefix = getattr(prefix, str(key), None) if isinstance(key, str) else prefix[key]
        if prefix is None:
            break
    shardings = set(jax.tree.leaves(prefix))
    if len(shardings) > 1:
        raise ValueError(f"the NNX variable at {path} is given several shardings")
    return shardings.pop() if shardings else None


def _pair(prefix: Tree, tree: Tree, kind: Any, opaque: Any = ()) -> list[tuple[Any, Any]]:
    """Returns each node of this kind in `tree`, with the part of `prefix` that covers it."""
    pairs: list[tuple[Any, Any]] = []
    jax.tree.map(
        lambda part, subtree: pairs.extend((node, part) for node in find(subtree, kind, opaque)),
        prefix,
        tree,
        is_leaf=lambda part: part is None or isinstance(part, (_get_kinds(), opaque)),
    )
    return pairs


def _list_values(objects: list[Any]) -> Iterator[tuple[tuple[int, Any], Any]]:
    """Yields each value, under the number of its object and its path."""
    with sys.modules[_MODULE].split_context() as context:
        states = [context.flatten(node)[1] for node in objects]
    for index, state in enumerate(states):
        for path, leaf in zip(state.paths, state.leaves, strict=True):
            yield (index, path), _get_value(leaf)


class Graphs:
    """Takes objects into and out of a function that has these options of `jax.jit`.

    A call *as a graph* is one whose arguments go through `split_arguments`. In any other call, only
    the objects that the function makes are split, and states stay as they are.
    """

    def __init__(self, jit_options: dict[str, Any]) -> None:
        self._options = jit_options
        given, self._out = jit_options.get("in_shardings"), jit_options.get("out_shardings")
        self._in = tuple(given) if isinstance(given, list) else given
        shardings: list[Any] = [None]
        for leaf in jax.tree.leaves((self._in, self._out)):
            shardings += leaf.shardings if isinstance(leaf, _get_kinds("StateSharding")) else [leaf]
        self._groups = {sharding: i for i, sharding in enumerate(dict.fromkeys(shardings))}

    def get_jit_options(self, as_graph: bool) -> dict[str, Any]:
        options, split = dict(self._options), _Split(None, tuple(self._groups))
        kinds = _get_kinds("Pytree", "Variable", "StateSharding")
        for name in {"in_shardings", "out_shardings"} & options.keys():
            opaque = () if as_graph else _get_kinds("State")
            options[name] = replace(lambda _: split, options[name], kinds, opaque)
        if as_graph and len(self._groups) > 1:
            options["out_shardings"] = _Updated(options.get("out_shardings"), split)
        return options

    def _split(
        self,
        context: Any,
        pairs: list[tuple[Any, Any]],
        find_old: Callable[[int, Any, Any], int | None] = lambda *_: None,
    ) -> _Split:
        """`find_old` tells, by object, path and value, which old value can stand for a value."""
        groups: tuple[list[Any], ...] = tuple([] for _ in self._groups)
        objects = []
        for index, (node, prefix) in enumerate(pairs):
            graphdef, state = context.flatten(node)
            places = []
            for path, leaf in zip(state.paths, state.leaves, strict=True):
                if (old := find_old(index, path, value := _get_value(leaf))) is not None:
                    places.append(~old)
                else:
                    places.append(self._groups[_look_up(prefix, path, leaf)])
                    groups[places[-1]].append(value)
            objects.append((graphdef, tuple(places)))
        return _Split(_Layout(tuple(objects)), groups)

    def _split_each(self, context: Any, tree: Tree, prefix: Tree, opaque: Any = ()) -> Tree:
        def split(node: Any) -> _Split:
            if len(self._groups) > 1:
                return self._split(context, [next(pairs)])
            # This is the usual case, and it is paid for at every call.
            graphdef, values = context.flatten(node, with_paths=False)
            return _Split(_Layout(((graphdef, (0,) * len(values)),)), (values,))

        pairs = iter(_pair(prefix, tree, _get_kinds(), opaque) if len(self._groups) > 1 else [])
        return replace(split, tree, _get_kinds(), opaque)

    @contextmanager
    def split_arguments(self, arguments: Arguments) -> Iterator[Arguments]:
        """Tracing, and `finish`, must happen within this."""
        nnx = sys.modules[_MODULE]
        with nnx.update_context(_TAG):
            with nnx.split_context(_TAG) as context:
                split = self._split_each(context, arguments, (self._in, None))
            yield split

    def call_as_graph(
        self,
        function: Callable[[Arguments], Tree],
        arguments: Arguments,
        donated: Tree,
        versions: list[tuple[Any, Any]] | None = None,
    ) -> Tree:
        """Runs while JAX traces. `donated` is a part of `arguments`.

        `versions` gets each array of the objects, paired with what the step leaves in its place.
        """
        nnx = sys.modules[_MODULE]
        splits = _pair((self._in, None), arguments, _Split)
        with nnx.merge_context(_TAG, True) as context:
            nodes = {id(split): split.merge(context) for split, _ in splits}
        objects = list(nodes.values())
        before = {}
        with nnx.split_context() as context:
            for index, (split, _) in enumerate(splits):
                paths = context.flatten(objects[index])[1].paths
                for place, (path, value) in enumerate(zip(paths, split.get_values(), strict=True)):
                    before[index, path] = place, _Snapshot(value)
        given_up = {id(nodes[id(split)]) for split in find(donated, _Split)}
        of_states = [nodes[id(split)] for split in find(find(donated, nnx.State), _Split)]
        # A state shares its variables with the module that it was taken from.
        in_modules = {id(n) for o in find(objects, nnx.Pytree) for _, n in nnx.iter_graph(o)}
        of_states = [variable for variable in of_states if id(variable) not in in_modules]

        result = function(replace(lambda split: nodes[id(split)], arguments, _Split))
        if versions is not None:
            for key, value in _list_values(objects):
                versions += before[key][1].pair(value) if key in before else []
        # A donated buffer is gone after the call, so its value must come back even if it is as
        # before, unless the step returns a state to take its place.
        given_up -= _find_replaced(of_states, objects, result)

        def find_old(index: int, path: Any, value: Any) -> int | None:
            if (index, path) not in before or id(objects[index]) in given_up:
                return None
            place, snapshot = before[index, path]
            return place if snapshot.matches(value) else None

        with nnx.split_context(_TAG) as context:
            # The result is first, so that `out_shardings` hold for an argument that is returned.
            result = self._split_each(context, result, self._out)
            pairs = [(nodes[id(split)], prefix) for split, prefix in splits]
            return _Updated(result, self._split(context, pairs, find_old))

    def call_as_tree(
        self, function: Callable[[Arguments], Tree], arguments: Arguments, donated: Tree
    ) -> Tree:
        """As `call_as_graph`, for arguments whose only objects are the variables of states."""
        variables = _find_loose_variables(arguments)
        before = list(map(_Snapshot, variables))
        given_up = _find_loose_variables(donated)
        result = function(arguments)

        if variables:
            returned = set(map(id, jax.tree.leaves(_find_loose_variables(result))))
            changed = [v for v, old in zip(variables, before, strict=True) if not old.matches(v)]
            changed, given_up = (
                [v for v in some if not returned.issuperset(map(id, jax.tree.leaves(v)))]
                for some in (changed, given_up)
            )
            if changed or len(_find_replaced(given_up, variables, result)) < len(given_up):
                raise StateIsUpdated
        if not has_objects(result, within_states=False):
            return result
        with sys.modules[_MODULE].split_context() as context:
            return self._split_each(context, result, self._out, _get_kinds("State"))


def needs_finishing(result: Tree) -> bool:
    return _MODULE in sys.modules and bool(find(result, _Split))


def merge_result(result: Tree) -> Tree:
    """Returns the result with objects that are all new, and updates nothing."""
    if not needs_finishing(result):
        return result
    result = result.result if isinstance(result, _Updated) else result
    with sys.modules[_MODULE].merge_context() as context:
        return replace(lambda split: split.merge(context), result, _Split)


def finish(result: Tree, arguments: Arguments) -> Tree:
    """Returns the result, and updates the caller's objects. `arguments` are the split ones."""
    if not isinstance(result, _Updated):
        return merge_result(result)
    old = [split.get_values() for split in find(arguments, _Split)]
    with sys.modules[_MODULE].merge_context(_TAG, False) as context:
        merged = replace(lambda split: split.merge(context), result.result, _Split)
        for graphdef, values in result.arguments.unpack(old):
            context.unflatten(graphdef, values)
    return merged
