"""What holds a peak, by the names and the source lines of the user's model."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ebb._arguments import Argument, list_arguments
from ebb._core.budget import format_bytes
from ebb._core.opt import run_opt
from ebb._core.search import Trial
from ebb._program import Program

_SHOWN, _TIMES_SHOWN = 8, 4
MEASURED_FILE = "measured.json"


@dataclass(frozen=True)
class Layer:
    """What one name and source line take, summed over `count` repeated layers.

    Attributes:
      name: A path such as "blocks/*/attention", with a star where the layers differ.
      line: The "file:line" of the user's own code, if there is one.
      phases: The amount by "forward", "backward", "recomputed" and "other", which is all that is
        outside a gradient.
    """

    name: str
    count: int
    line: str
    phases: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.phases.values())


def _read_layer(row: Mapping[str, Any]) -> Layer:
    # An op without a location gets a line of the file that `ebb-opt` read.
    line = "" if row["source"].startswith("step.mlir:") else row["source"]
    return Layer(row["name"], row["count"], line, row.get("phases", {}))


def _label(name: str, count: int, line: str = "") -> str:
    folded = f"{name} \N{MULTIPLICATION SIGN} {count}" if count > 1 else name
    return " at ".join(filter(None, (folded, line))) or "(no name)"


def _describe_phases(phases: Mapping[str, int], format_amount: Callable[[int], str]) -> str:
    used = [phase for phase, amount in phases.items() if amount]
    if len(used) > 1:
        used = [f"{phase} {format_amount(phases[phase])}" for phase in used]
    return f" ({', '.join(used)})" if used and used != ["other"] else ""


def _describe_layer(layer: Layer, format_amount: Callable[[int], str]) -> str:
    label = _label(layer.name, layer.count, layer.line)
    return label + _describe_phases(layer.phases, format_amount)


def _tabulate(rows: Sequence[tuple[int, str]], total: int) -> list[str]:
    rows = rows[:_SHOWN]
    if rest := total - sum(size for size, _ in rows):
        rows = [*rows, (rest, "in the rest")]
    return [f"{format_bytes(size):>12}  {text}" for size, text in rows]


def _shorten(text: str) -> str:
    return text.replace("stablehlo.", "")


class Causes:
    """XLA's figures for a trial, and the account that ebb's model gives of them."""

    def __init__(self, program: Program, trial: Trial) -> None:
        self.arguments: list[Argument] = list_arguments(program, trial.compiled.executable)
        self.measured: dict[str, Any] = {
            "title": f"{program.name} on {program.devices.name}",
            "peak_bytes": trial.peak,
            "result_bytes": trial.compiled.result_bytes,
            "constant_bytes": trial.plan.constant_bytes,
            "arguments": [
                {"path": one.path, "name": one.name, "root": one.root, "bytes": one.bytes}
                for one in self.arguments
            ],
        }
        files = run_opt(
            trial.plan.module,
            f"--ebb-report=top=0 json=report.json measured={MEASURED_FILE} {program.card.option}",
            card=program.card.contents,
            files={MEASURED_FILE: json.dumps(self.measured).encode()},
        )
        self.report: dict[str, Any] = json.loads(files["report.json"])
        self.layers = list(map(_read_layer, self.report["names"]))
        self.times = list(map(_read_layer, self.report["times"]))

    @property
    def roots(self) -> dict[str, int]:
        sizes: Counter[str] = Counter()
        for argument in self.arguments:
            found = re.match(r"(?:kw)?args\[.*?\]|\w+", argument.name)
            sizes[found[0] if found else argument.root] += argument.bytes
        return dict(sizes.most_common())

    @property
    def call_sites(self) -> dict[str, int]:
        sizes: Counter[str] = Counter()
        for layer in self.layers:
            sizes[layer.line or layer.name or "(no line)"] += layer.total
        return dict(sizes.most_common())

    def describe_memory(self) -> list[str]:
        """The rows add up to XLA's peak."""
        report, modelled = self.report, sum(layer.total for layer in self.layers)
        beyond = report["unmodelled_bytes"]
        parts = {
            "arguments": sum(argument.bytes for argument in self.arguments),
            "results": self.measured["result_bytes"],
            "constants": self.measured["constant_bytes"],
            "temporaries": max(modelled + beyond, 0),
        }
        lines = ["  " + ", ".join(f"{k} {format_bytes(v)}" for k, v in parts.items() if v)]
        if parts["arguments"]:
            groups = [
                (g["bytes"], _label(g["name"], g["count"])) for g in report["argument_groups"]
            ]
            lines += ["arguments:", *_tabulate(groups, parts["arguments"])]
        if not modelled and not beyond:
            return lines

        innermost = report["peak_path"][-1]
        layer = _read_layer({"name": "", "count": 1} | innermost)
        line = "" if layer.name and "-packages/" in layer.line else layer.line
        note = ", where what XLA shards counts whole" if "global_shapes" in report else ""
        place = _shorten(innermost["op"]) + (layer.name and f" of {layer.name}")
        place += line and f" at {line}"
        lines.append(f"temporaries at the peak, in {place}, by ebb's model{note}:")
        rows = [
            (layer.total, f"{_describe_layer(layer, format_bytes)}: {self._describe_buffers(row)}")
            for layer, row in zip(self.layers, report["names"], strict=True)
        ]
        lines += _tabulate(rows, modelled)
        if beyond > 0:
            lines.append(f"{format_bytes(beyond):>12}  what XLA adds to ebb's model")
        elif beyond < 0:
            lines.append(f"{'-' + format_bytes(-beyond):>12}  what XLA saves against ebb's model")
        return lines

    def _describe_buffers(self, row: Mapping[str, Any]) -> str:
        largest = self.report["buffers"][row["largest"]]
        text = _shorten(f"{largest['type']} from {largest['origin']}".removeprefix(" from "))
        text += f", and {row['buffers'] - 1} more" if row["buffers"] > 1 else ""
        # What follows a semicolon says why no plan can drop it.
        return text + "".join(largest["reason"].partition(";")[1:])

    def describe_time(self) -> list[str]:
        phases: Counter[str] = Counter()
        for layer in self.times:
            phases.update(layer.phases)
        if not (total := phases.total()):
            return []

        def share(nanoseconds: int) -> str:
            return f"{nanoseconds / total:.1%}"

        lines = [f"estimated time{_describe_phases(phases, share)}:"]
        for layer in self.times[:_TIMES_SHOWN]:
            lines.append(f"{share(layer.total):>12}  {_describe_layer(layer, share)}")
        if copies := self.report["copies"]:
            waits = share(sum(row["wait_nanoseconds"] for row in copies))
            lines.append(
                f"copies to the host and back, for which the step waits {waits} of its time:"
            )
        for row in copies[:_TIMES_SHOWN]:
            size, layer = row["to_host_bytes"] + row["to_device_bytes"], _read_layer(row)
            label, wait = _describe_layer(layer, share), share(row["wait_nanoseconds"])
            lines.append(f"{format_bytes(size):>12}  {label}, {wait} not hidden")
        return lines
