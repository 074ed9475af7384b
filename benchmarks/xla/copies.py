"""Plays XLA's own schedule with a card's rates, to see how much of its copies the work hides.

A kernel takes the time of its matrix flops and its bytes. A copy waits for the link, and the
kernels wait for a copy only at its `-done`.
"""

import json
import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from kernels import LAUNCHES, Instruction, count_fused_bytes, parse

CARD = Path(__file__).parents[2] / "lib/Target/Cards/h100.json"
# XLA names the copy of a slice after the op that it wraps.
COPY_START = re.compile(r"(copy|dynamic-slice|dynamic-update-slice|slice)-start")


def get_shape(instruction: Instruction) -> tuple[int, list[int]]:
    """The bits and the extents of the first array."""
    found = re.search(r"(?:pred|[a-z]+(\d+)\w*)\[([\d,]*)\]", instruction.shape)
    assert found, instruction
    return max(int(found[1] or 8), 8), [int(dim) for dim in found[2].split(",") if dim]


def find_products(
    computation: dict[str, Instruction], one: Instruction
) -> Iterator[tuple[int, int]]:
    """Gives the bits and the flops of `one` if it is a product, by XLA's own op or by cuBLAS."""
    found = re.search(r'lhs_contracting_dim\w*"?[=:][{\[]([^}\]]*)', one.rest)
    if found and one.kind in ("dot", "custom-call"):
        bits, extents = get_shape(computation[one.operands[0]])
        summed = math.prod(extents[int(dim)] for dim in re.findall(r"\d+", found[1]))
        yield bits, 2 * summed * math.prod(get_shape(one)[1])


def play(text: str) -> dict[str, float]:
    """Returns the seconds of a run, those of all its copies, and those spent waiting for them."""
    card, computations = json.loads(CARD.read_text()), parse(text)

    def find_all_products(name: str) -> Iterator[tuple[int, int]]:
        for one in computations[name].values():
            yield from find_products(computations[name], one)
            for callee in re.findall(r"calls=%([^\s,]+)", one.rest):
                yield from find_all_products(callee)

    def time_kernel(computation: dict[str, Instruction], one: Instruction) -> float:
        if callee := re.search(r"calls=%([^\s,]+)", one.rest):
            moved, products = (
                count_fused_bytes(computations[callee[1]]),
                find_all_products(callee[1]),
            )
        else:
            moved = one.size + sum(computation[name].size for name in one.operands)
            products = find_products(computation, one)
        rates = card["matrix_flops_per_second"]
        seconds = moved / card["bytes_per_second"] + card["launch_seconds"]
        return seconds + sum(flops / rates[str(bits)] for bits, flops in products)

    @cache
    def visit(name: str) -> tuple[float, float, float]:
        computation = computations[name]
        now = copying = waiting = 0.0
        free, ends = {True: 0.0, False: 0.0}, {}
        for key, one in computation.items():
            if one.kind.endswith("-start") and (found := COPY_START.match(key)):
                is_update = found[1] == "dynamic-update-slice"
                source = computation[one.operands[int(is_update)]]
                done = next(any for any in computation.values() if key in any.operands)
                seconds = (source if is_update else done).size / card["host_bytes_per_second"]
                to_host = "S(5)" in done.shape
                ends[key] = free[to_host] = max(free[to_host], now) + seconds
                copying += seconds
            elif one.operands and one.operands[0] in ends:
                wait = max(ends[one.operands[0]] - now, 0)
                now, waiting = now + wait, waiting + wait
            elif one.kind == "while":
                (body,) = re.findall(r"body=%([^\s,]+)", one.rest)
                trips = int((re.findall(r'"known_trip_count":\{"n":"(\d+)"', one.rest) or [1])[0])
                now, copying, waiting = (
                    own + trips * inner
                    for own, inner in zip((now, copying, waiting), visit(body), strict=True)
                )
            elif one.kind in LAUNCHES:
                now += time_kernel(computation, one)
        return now, copying, waiting

    return dict(zip(("seconds", "copying", "waiting"), visit(list(computations)[-1]), strict=True))
