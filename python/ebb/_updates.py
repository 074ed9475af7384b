"""Finds the results of a step that are new versions of its arguments.

A part of the result is a new version of a part of the arguments that has the same structure, shapes
and dtypes, and that it is computed from. The largest parts are paired first. Among parts that look
alike, such as Adam's two moments, the shortest chain of ops decides, and then the order. A gradient
looks like its weights and is no version of them, so no chain leads through a backward pass.
"""

import heapq
import operator
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ebb import _internals

# For a value, how many ops combine it with others on the way from each argument.
Distances = dict[int, int]
# Only the nearest are kept, so that the time is linear in the size of the step.
_NEAREST = 16


def _merge(operands: Sequence[Distances], further: int) -> Distances:
    merged: Distances = {}
    for distances in operands:
        for argument, distance in distances.items():
            merged[argument] = min(distance + further, merged.get(argument, distance + further))
    if len(merged) <= _NEAREST:
        return merged
    return dict(heapq.nsmallest(_NEAREST, merged.items(), key=operator.itemgetter(1)))


def _combines(op: Any) -> bool:
    """Scaling does not count, so that `0.9 * mean + x` is as near to `mean` as to `x`."""
    ranks = [getattr(v.aval, "ndim", 0) for v in op.invars if not hasattr(v, "val")]
    return (sum(map(bool, ranks)) or len(ranks)) > 1


def _follow(jaxpr: Any, arguments: Sequence[Distances]) -> list[Distances]:
    """Returns the distances of the results. A loop counts as one trip."""
    known = dict(zip(map(id, jaxpr.invars), arguments, strict=True))
    for op in jaxpr.eqns:
        operands = [known.get(id(operand), {}) for operand in op.invars]
        if not any(operands) or _internals.is_backward(op):
            continue
        bodies = [
            _follow(body, operands[len(operands) - len(body.invars) :])
            for body in _internals.get_bodies(op)
            if len(body.outvars) == len(op.outvars) and len(body.invars) <= len(operands)
        ]
        results = [_merge(branches, 0) for branches in zip(*bodies, strict=True)]
        results = results or [_merge(operands, _combines(op))] * len(op.outvars)
        known.update(zip(map(id, op.outvars), results, strict=True))
    return [known.get(id(result), {}) for result in jaxpr.outvars]


def _list_parts(trees: Sequence[Any], values: Sequence[Any]) -> dict[Any, list[range]]:
    """Returns the leaves of each subtree, by its structure and its types."""
    types = [(getattr(v.aval, "shape", None), getattr(v.aval, "dtype", None)) for v in values]
    parts: dict[Hashable, list[range]] = defaultdict(list)

    def visit(nodes: Sequence[Any], start: int) -> None:
        for node in nodes:
            if (end := start + node.num_leaves) > start:
                parts[node, tuple(types[start:end])].append(range(start, end))
                visit(node.children(), start)
            start = end

    visit(trees, 0)
    return parts


def find_updates(
    jaxpr: Any,
    arguments: Sequence[Any],
    result: Any,
    donated: set[int],
    known: dict[int, int],
) -> dict[int, int]:
    """Returns, by leaf of the result, the leaf of the arguments that it is the new version of.

    `arguments` and `result` are tree structures, and `known` has pairs that are certain. A donated
    argument is given up for a result, which need not be computed from it.
    """
    distances = _follow(jaxpr, [{index: 0} for index in range(len(jaxpr.invars))])
    olds, news = _list_parts(arguments, jaxpr.invars), _list_parts([result], jaxpr.outvars)
    updates, taken = dict(known), set(known.values())

    def rank(new_parts: list[range], old_parts: list[range]) -> Iterator[tuple[int, int]]:
        """Yields the first leaves of two parts, the likeliest pair first."""
        starts = {part.start for part in old_parts}
        by_distance: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for new in new_parts:
            for offset, leaf in enumerate(new):
                for argument, distance in distances[leaf].items():
                    if argument - offset in starts and new.start not in updates:
                        by_distance[distance][new.start].add(argument - offset)
        for _, choices in sorted(by_distance.items()):
            while choices:
                # The part with the least choice goes first.
                _, first = min((len(some - taken), start) for start, some in choices.items())
                yield from ((first, old) for old in sorted(choices.pop(first)))
        yield from zip(
            [new.start for new in new_parts if new.start not in updates],
            [old.start for old in old_parts if old.start in donated and old.start not in taken],
            strict=False,
        )

    for kind in sorted((k for k in news if k in olds), key=lambda kind: -kind[0].num_nodes):
        for new, old in rank(news[kind], olds[kind]):
            pairs = {new + offset: old + offset for offset in range(kind[0].num_leaves)}
            if updates.keys().isdisjoint(pairs) and taken.isdisjoint(pairs.values()):
                updates |= pairs
                taken.update(pairs.values())
    return updates
