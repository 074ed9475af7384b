"""Counts the kernels of a compiled HLO module and the bytes that they move, trip by trip."""

import math
import re
from dataclasses import dataclass
from functools import cache

INSTRUCTION = re.compile(r"\s+(?:ROOT )?%(\S+) = (\(.*?\)|\S+) ([\w-]+)\((.*?)\)(.*)")
COLLECTIVE = re.compile(
    r"(all-(?:gather|reduce|to-all)|reduce-scatter|collective-permute)(-start)?"
)
LAUNCHES = {"fusion", "custom-call", "copy", "sort"}


@dataclass(frozen=True)
class Instruction:
    kind: str
    size: int
    operands: list[str]
    rest: str
    shape: str


def count_bytes(shape: str) -> int:
    return sum(
        math.prod(int(dim) for dim in dims.split(",") if dim) * max(int(bits or 8), 8) // 8
        for bits, dims in re.findall(r"(?:pred|[a-z]+(\d+)\w*)\[([\d,]*)\]", shape)
    )


def parse(text: str) -> dict[str, dict[str, Instruction]]:
    """Returns the instructions of each computation; the entry is last."""
    computations: dict[str, dict[str, Instruction]] = {}
    present: dict[str, Instruction] = {}
    for line in text.splitlines():
        if head := re.match(r"(?:ENTRY )?%(\S+) \(", line):
            present = computations[head[1]] = {}
        elif found := INSTRUCTION.match(line):
            name, shape, kind, operands, rest = found.groups()
            names = re.findall(r"%([^\s,]+)", operands)
            present[name] = Instruction(kind, count_bytes(shape), names, rest, shape)
    return computations


def count_fused_bytes(fusion: dict[str, Instruction]) -> int:
    """A slice reads only what it gives, and an update in place only writes its update."""
    total, root = 0, list(fusion.values())[-1]
    for name, parameter in fusion.items():
        if parameter.kind != "parameter":
            continue
        readers = [any for any in fusion.values() if name in any.operands]
        if all(any.kind in ("dynamic-slice", "slice", "gather") for any in readers):
            total += min(parameter.size, sum(any.size for any in readers))
        elif not all(
            any.kind == "dynamic-update-slice" and any.operands[0] == name for any in readers
        ):
            total += parameter.size
    for result in map(fusion.__getitem__, root.operands) if root.kind == "tuple" else [root]:
        is_update = result.kind == "dynamic-update-slice"
        total += fusion[result.operands[1]].size if is_update else result.size
    return total


def count(text: str) -> dict[str, int]:
    computations = parse(text)

    @cache
    def visit(name: str) -> tuple[int, int]:
        kernels = moved = 0
        for one in computations[name].values():
            callee = re.search(r"(?:calls|body)=%([^\s,]+)", one.rest)
            if one.kind == "while" and callee:
                (trips,) = re.findall(r'"known_trip_count":\{"n":"(\d+)"', one.rest)
                inner = visit(callee[1])
                kernels, moved = kernels + int(trips) * inner[0], moved + int(trips) * inner[1]
            elif one.kind in LAUNCHES:
                kernels += 1
                if one.kind == "fusion" and callee:
                    moved += count_fused_bytes(computations[callee[1]])
                else:
                    moved += one.size + sum(computations[name][any].size for any in one.operands)
        return kernels, moved

    kernels, moved = visit(list(computations)[-1])
    return dict(kernels=kernels, moved_bytes=moved)


def count_collectives(text: str) -> dict[str, int]:
    """Each counts with the larger of what it reads and what it gives."""
    computations = parse(text)

    @cache
    def visit(name: str) -> tuple[int, int]:
        number = total = 0
        present = computations[name]
        for one in present.values():
            trips = re.search(r'"known_trip_count":\{"n":"(\d+)"', one.rest)
            for callee in re.findall(r"(?:calls|body)=%([^\s,]+)", one.rest):
                inner, times = visit(callee), int(trips[1]) if trips else 1
                number, total = number + times * inner[0], total + times * inner[1]
            if found := COLLECTIVE.fullmatch(one.kind):
                read = sum(present[any].size for any in one.operands)
                # The start of a gather gives its operands too.
                given = one.size - read if one.kind == "all-gather-start" else one.size
                number, total = number + 1, total + (given if found[1] == "all-gather" else read)
        return number, total

    number, total = visit(list(computations)[-1])
    return dict(collectives=number, collective_bytes=total)
