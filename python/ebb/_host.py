"""Lets a step take arguments in the host's pinned memory as if they were on the device.

JAX refuses arithmetic on mixed memory spaces. So each such leaf is copied to the device on entry,
and its new version is copied back on exit; `ebb-opt` moves the copies to where they are needed.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import jax
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec

from ebb import _internals
from ebb._selection import Arguments
from ebb._trees import Tree
from ebb._updates import find_updates

_DEVICE, _HOST = jax.memory.Space.Device, jax.memory.Space.Host
_ARRAYS = jax.Array, jax.ShapeDtypeStruct, np.ndarray, np.generic, int, float, complex

# By leaf of the arguments, its sharding if it is on the host. Empty if none is.
Places = tuple[Any, ...]
# Pairs of an argument's leaf and its new version, where a library knows them.
Pairs = list[tuple[Any, Any]]

# These say for themselves which memory they work in.
_PLACING_OPS = ("device_put", "compute_on")
# These take a part of their first operand, in whatever memory it is.
_SLICING_OPS = ("slice", "dynamic_slice", "squeeze", "reshape")


def _get_host_sharding(holder: Any) -> Any:
    """`holder` is an array, a `Format` or a sharding."""
    sharding = getattr(holder, "sharding", holder)
    return sharding if getattr(sharding, "memory_kind", None) == "pinned_host" else None


def _spread(prefix: Tree, tree: Tree) -> list[Any]:
    """Returns the part of `prefix` for each leaf. JAX reports a prefix that does not match."""
    parts: list[Any] = []
    with suppress(ValueError):
        jax.tree.map(
            lambda part, subtree: parts.extend([part] * len(jax.tree.leaves(subtree))),
            prefix,
            tree,
            is_leaf=lambda part: part is None,
        )
        return parts
    return [None] * len(jax.tree.leaves(tree))


def _is_committed(leaf: Any) -> bool:
    return getattr(leaf, "committed", getattr(leaf, "sharding", None) is not None)


def find_places(arguments: Arguments, in_shardings: Tree) -> Places:
    leaves = jax.tree.leaves(arguments)
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        return ()
    places = list(map(_get_host_sharding, leaves))
    if any(map(_get_host_sharding, jax.tree.leaves(in_shardings))):
        prefix = tuple(in_shardings) if isinstance(in_shardings, list) else in_shardings
        for index, asked in enumerate(_spread(prefix, arguments[0])):
            if not _is_committed(leaves[index]):
                places[index] = _get_host_sharding(asked)
    if not any(places):
        return ()
    # A reference is updated where it is.
    return tuple(
        None if place and isinstance(leaf, jax.Ref) else place
        for leaf, place in zip(leaves, places, strict=True)
    )


def normalize(places: Places) -> Places:
    """A result can spell its sharding in another way than the argument did."""

    def respell(place: Any) -> Any:
        if not isinstance(place, NamedSharding):
            return place
        axes = [
            tuple(name for name in jax.tree.leaves(names) if place.mesh.shape[name] > 1) or None
            for names in place.spec
        ]
        while axes and not axes[-1]:
            axes.pop()
        return NamedSharding(place.mesh, PartitionSpec(*axes))

    return tuple(map(respell, places))


def make_stand_ins(arguments: Arguments, places: Places) -> Arguments:
    """Returns what to trace with, so that a step's results, as its next arguments, trace alike.

    On one device, JAX's type tells of the host for some arrays and not for others. And an argument
    on the host is committed, so all results are.
    """
    leaves, tree = jax.tree.flatten(arguments)
    first = next(filter(None, places))
    is_single = not isinstance(first, NamedSharding) and first.num_devices == 1
    device = first.with_memory_kind("device") if is_single else None

    def stand_in(leaf: Any, place: Any) -> Any:
        if place:
            return _internals.make_stand_in(leaf, place, _HOST)
        if device and isinstance(leaf, _ARRAYS) and not _is_committed(leaf):
            return _internals.make_stand_in(leaf, device, _DEVICE)
        return leaf

    return jax.tree.unflatten(tree, map(stand_in, leaves, places))


def fetch(arguments: Arguments) -> Arguments:
    """For a call that runs op by op."""

    def copy(leaf: Any) -> Any:
        is_on_host = isinstance(leaf, jax.Array) and _get_host_sharding(leaf)
        return jax.device_put(leaf, _DEVICE) if is_on_host else leaf

    return jax.tree.map(copy, arguments)


def _find_placed(jaxpr: Any) -> list[bool]:
    """Returns, for each argument, whether all that reads it places it by itself."""
    verdicts: dict[int, list[bool]] = defaultdict(list)

    def is_placed(value: Any) -> bool:
        return bool(verdicts[id(value)]) and all(verdicts[id(value)])

    for op in reversed(jaxpr.eqns):
        placed = [op.primitive.name in _PLACING_OPS] * len(op.invars)
        if op.primitive.name in _SLICING_OPS:
            placed[0] = is_placed(op.outvars[0])
        elif not any(placed):
            for body in _internals.get_bodies(op):
                # The operands of a body are the last of its op's.
                for back, inner in enumerate(_find_placed(body)[::-1][: len(placed)]):
                    placed[~back] |= inner
        for operand, verdict in zip(op.invars, placed, strict=True):
            verdicts[id(operand)].append(verdict)
    return list(map(is_placed, jaxpr.invars))


def _send_back(value: Any, place: Any) -> Any:
    # XLA could choose another sharding. Over explicit axes, the type has it already.
    if isinstance(place, NamedSharding) and place.mesh.size > 1 and place.mesh.are_all_axes_auto:
        value = jax.lax.with_sharding_constraint(value, place)
    return jax.device_put(value, _HOST)


class _Trace:
    """The step, traced with the leaves at `brought` on the device."""

    def __init__(
        self, function: Callable[[Arguments, Pairs], Tree], arguments: Arguments, brought: set[int]
    ) -> None:
        leaves, tree = jax.tree.flatten(arguments)
        self.brought = brought
        self.known: dict[int, int] = {}

        def step(given: list[Any]) -> Tree:
            pairs: Pairs = []
            result = function(jax.tree.unflatten(tree, given), pairs)
            indices = {id(leaf): index for index, leaf in enumerate(given)}
            olds = {id(new): indices[id(old)] for old, new in pairs if id(old) in indices}
            news = enumerate(jax.tree.leaves(result))
            self.known = {index: olds[id(new)] for index, new in news if id(new) in olds}
            return result

        self._leaves = leaves
        # By types, so that a trace which is not used leaves no copies behind.
        types = self._bring(lambda leaf: jax.typeof(leaf).update(memory_space=_DEVICE))
        self._closed, self._shapes = jax.make_jaxpr(step, return_shape=True)(types)
        self.jaxpr = self._closed.jaxpr

    def _bring(self, copy: Callable[[Any], Any]) -> list[Any]:
        return [copy(leaf) if i in self.brought else leaf for i, leaf in enumerate(self._leaves)]

    def call(self) -> Tree:
        """Unlike a nested `jax.jit`, this keeps the source line and the names of each op."""
        operands = self._bring(lambda leaf: jax.device_put(leaf, _DEVICE))
        results = jax.core.eval_jaxpr(self.jaxpr, self._closed.consts, *operands)
        return jax.tree.unflatten(jax.tree.structure(self._shapes), results)


def _trace(
    function: Callable[[Arguments, Pairs], Tree], arguments: Arguments, on_host: set[int]
) -> _Trace:
    """Leaves on the host what the step moves by itself, or computes on there."""
    try:
        trace = _Trace(function, arguments, on_host)
    except (TypeError, ValueError) as error:
        # The step mixes an argument with a value of its own on the host.
        if "<host>" not in str(error):
            raise
        return _Trace(function, arguments, set())
    own = {index for index, is_placed in enumerate(_find_placed(trace.jaxpr)) if is_placed}
    return _Trace(function, arguments, on_host - own) if on_host & own else trace


def call(
    function: Callable[[Arguments, Pairs], Tree],
    arguments: Arguments,
    places: Places,
    donated: Tree,
    out_shardings: Tree,
) -> Tree:
    """Runs while JAX traces. `places` are normalized, and `donated` is a part of `arguments`."""
    leaves = jax.tree.leaves(arguments)
    trace = _trace(function, arguments, {index for index, place in enumerate(places) if place})
    result = trace.call()
    results, structure = jax.tree.flatten(result)

    args, kwargs = arguments
    given_up = set(map(id, jax.tree.leaves(donated)))
    updates = find_updates(
        trace.jaxpr,
        [jax.tree.structure(part) for part in (*args, *(kwargs[key] for key in sorted(kwargs)))],
        structure,
        {index for index, leaf in enumerate(leaves) if id(leaf) in given_up},
        trace.known,
    )
    placed = {
        id(value)
        for op in trace.jaxpr.eqns
        if op.primitive.name in _PLACING_OPS
        for value in op.outvars
    }
    asked = _spread(out_shardings, result)
    for new, old in updates.items():
        value = trace.jaxpr.outvars[new]
        is_elsewhere = asked[new] is not None and not _get_host_sharding(asked[new])
        if old not in trace.brought or id(value) in placed or is_elsewhere:
            continue
        if value is trace.jaxpr.invars[old]:
            results[new] = leaves[old]
        elif asked[new] is None and value.aval.memory_space != _HOST:
            results[new] = _send_back(results[new], places[old])
    return jax.tree.unflatten(structure, results)
