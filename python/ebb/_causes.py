"""What holds a peak, by argument name and by the user's source line."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import jax

from ebb import _internals
from ebb._core import opt
from ebb._core.budget import format_bytes
from ebb._core.search import Trial
from ebb._program import Program

_SHOWN = 8
_FILE_LOCATION = re.compile(r'^(#loc\d* = loc\()"([^"\n]*)":\d[\d: to]*\)$', re.MULTILINE)
_PACKAGE = re.compile(r"/(?:site|dist)-packages/([^/]+)|/lib/python3[.\dt]*/(?!site-|dist-)")


@dataclass(frozen=True)
class Causes:
    """The four parts add up to XLA's peak. The rest is the model's account of it."""

    argument_bytes: int
    result_bytes: int
    constant_bytes: int
    temporary_bytes: int
    arguments: dict[str, int]
    call_sites: dict[str, int]
    # For each call site, its largest buffer.
    examples: dict[str, str]
    place: str
    is_sharded: bool

    def __str__(self) -> str:
        parts = {
            "arguments": self.argument_bytes,
            "results": self.result_bytes,
            "constants": self.constant_bytes,
            "temporaries": self.temporary_bytes,
        }
        lines = ["  " + ", ".join(f"{k} {format_bytes(v)}" for k, v in parts.items() if v)]
        if self.arguments:
            lines += ["arguments:", *_tabulate(self.arguments, {})]
        if self.call_sites:
            note = ", where what XLA shards counts whole" if self.is_sharded else ""
            lines += [f"temporaries at the peak, in {self.place}, by ebb's model{note}:"]
            lines += _tabulate(self.call_sites, self.examples)
        return "\n".join(lines)


def _tabulate(sizes: dict[str, int], notes: dict[str, str]) -> list[str]:
    rows = [(size, f"{name}  {notes.get(name, '')}".rstrip()) for name, size in sizes.items()]
    if rest := rows[_SHOWN:]:
        rows[_SHOWN:] = [(sum(size for size, _ in rest), f"in {len(rest)} more")]
    return [f"{format_bytes(size):>12}  {text}" for size, text in rows]


def _is_library(program: Program, file: str) -> bool:
    """Whether `file` is of an installed package, other than that of the function itself."""
    own, package = map(_PACKAGE.search, (program.traced.jaxpr.debug_info.func_src_info, file))
    return package is not None and package[0] != (own and own[0])


def hide_libraries(program: Program, module: str) -> str:
    """Drops the frames of libraries, so that each op's line is the user's own."""
    return _FILE_LOCATION.sub(
        lambda found: found[1] + "unknown)" if _is_library(program, found[2]) else found[0], module
    )


def _find_user_line(program: Program, place: dict[str, Any]) -> str:
    """An op without a location has a line of the file that `ebb-opt` read."""
    frames = place.get("frames", [place["source"]])
    lines = (line for line in frames if not line.startswith("step.mlir:"))
    return next((line for line in lines if not _is_library(program, line)), "")


def _measure_arguments(program: Program, executable: Any) -> dict[str, int]:
    """Returns what one device holds of each argument of the function."""
    infos = jax.tree.leaves(program.lowered.args_info)
    if executable:
        shardings = executable.in_tree.flatten_up_to(executable.input_shardings)
        # JAX leaves out an argument that is not used.
        shapes = [
            s.shard_shape(i.shape) if s else None for s, i in zip(shardings, infos, strict=True)
        ]
    else:
        # XLA has refused the module, so they count whole.
        shapes = [info.shape for info in infos]
    names = program.traced.jaxpr.debug_info.safe_arg_names(len(infos))
    sizes: Counter[str] = Counter()
    for name, info, shape in zip(names, infos, shapes, strict=True):
        if shape is not None:
            root = re.match(r"(?:kw)?args\[.*?\]|\w*", name)
            size = math.prod(shape) * info.dtype.itemsize
            sizes[(root and root[0]) or "(no name)"] += size
    if executable and (captured := _internals.count_captured_bytes(executable)):
        sizes["(captured arrays)"] = captured
    return dict(sizes.most_common())


def _is_temporary(buffer: dict[str, Any]) -> bool:
    residents = ("arguments stay", "constants stay", "donated, ", "result ")
    return not buffer["reason"].startswith(residents)


def find_causes(program: Program, trial: Trial, report: dict[str, Any] | None = None) -> Causes:
    """`report` is that of `ebb-opt` on the module of `trial`, if it is at hand."""
    report = report or opt.report(hide_libraries(program, trial.plan.module))
    sites: dict[str, list[dict[str, Any]]] = {}
    for buffer in filter(_is_temporary, report["buffers"]):
        line = _find_user_line(program, buffer)
        sites.setdefault(line or "(no line)", []).append(buffer)
    sizes = Counter({site: sum(b["bytes"] for b in buffers) for site, buffers in sites.items()})
    innermost = report["peak_path"][-1]
    line = _find_user_line(program, innermost)
    return Causes(
        trial.compiled.argument_bytes,
        trial.compiled.result_bytes,
        trial.plan.constant_bytes,
        trial.temporaries,
        _measure_arguments(program, trial.compiled.executable),
        dict(sizes.most_common()),
        {site: _describe(buffers) for site, buffers in sites.items()},
        _shorten(innermost["op"]) + (line and f" at {line}"),
        "global_shapes" in report,
    )


def _shorten(text: str) -> str:
    return text.replace("stablehlo.", "")


def _describe(buffers: list[dict[str, Any]]) -> str:
    largest = buffers[0]
    text = _shorten(f"{largest['type']} from {largest['origin']}".removeprefix(" from "))
    text += f", and {len(buffers) - 1} more" if len(buffers) > 1 else ""
    # What follows a semicolon says why no plan can drop it.
    return text + "".join(largest["reason"].partition(";")[1:])
