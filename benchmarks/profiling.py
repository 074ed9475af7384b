"""The rows on profiling: whether its times are right, what it costs, and what it is good for."""

import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import HERE, Bench, say
from row import Row, Rows

Entry = dict[str, Any]
ROUNDS = 5


@dataclass(frozen=True)
class Run:
    step_seconds: list[float]
    entries: list[Entry]

    def find(self, name: str) -> Entry:
        return next(entry for entry in self.entries if entry["name"] == name)

    def rank(self) -> list[Entry]:
        """As in the table that ebb-run prints."""
        instructions = (entry for entry in self.entries if not entry["is_computation"])
        return sorted(instructions, key=lambda entry: -entry["self_ns"])


def run(bench: Bench, file: Path, steps: int, profile: bool) -> Run:
    say("profile" if profile else "run", file.name)
    stats, output = bench.out / "stats.json", bench.out / f"{file.stem}.profile.json"
    command = [str(bench.ebb_run), str(file), f"--steps={steps}", f"--summary={stats}"]
    command += [f"--profile={output}"] * profile
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    entries = json.loads(output.read_text())["entries"] if profile else []
    return Run(json.loads(stats.read_text())["step_seconds"], entries)


def race(*runs: Callable[[], Run]) -> list[float]:
    """Returns the fastest step of each. They take turns, so that all meet the same noise."""
    rounds = [[min(start().step_seconds) for start in runs] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def write_loop(bench: Bench, trips: int, side: int) -> Path:
    text = (HERE / "workloads/loop.mlir").read_text()
    text = text.replace("256x256", f"{side}x{side}").replace("constant 10 ", f"constant {trips} ")
    file = bench.out / f"loop.{trips}.mlir"
    file.write_text(text)
    return file


def loop_rows(bench: Bench, names: list[str]) -> Rows:
    profile = run(bench, write_loop(bench, 10, 256), 1, True)
    counts = [profile.find(name)["count"] for name in ("linalg.matmul", "linalg.add")]
    figure = "{} and {}".format(*counts)
    yield Row("Runs of the matmul and the add", "loop", figure, "10 each", counts == [10, 10])
    loop, body = profile.find("scf.for"), profile.find("the body of 'scf.for'")
    figure = f"{loop['self_ns'] / 1e3:.1f} of {loop['total_ns'] / 1e3:.0f} µs"
    met = loop["self_ns"] == loop["total_ns"] - body["total_ns"]
    yield Row("Self time of the loop", "loop", figure, "without its body", met)

    # With next to no work in them, the hooks are all that differs.
    file = write_loop(bench, 100_000, 1)
    hooks = sum(entry["count"] for entry in run(bench, file, 1, True).entries)
    plain, profiled = race(lambda: run(bench, file, 10, False), lambda: run(bench, file, 10, True))
    each = (profiled - plain) / hooks * 1e9
    measure = "Time of a hook, its start and stop together"
    yield Row(measure, "loop", f"{each:.0f} ns", "< 100 ns", each < 100)


PRODUCT = re.compile(
    r"(%\w+) = stablehlo.dot_general (%\w+), (%\w+), "
    r"(.*contracting_dims = \[(\d+).*?\] x \[(\d+).*) : \((tensor<\w+>), (tensor<\w+>)\)(.*)"
)


def make_heavier(line: str) -> list[str]:
    """Returns a matrix product that contracts over ten times as much, after its operands."""
    match = PRODUCT.search(line)
    assert match
    lines, types = [], []
    for name, operand, axis, type_ in (
        ("%lhs", *match.group(2, 5, 7)),
        ("%rhs", *match.group(3, 6, 8)),
    ):
        sizes = type_.removeprefix("tensor<").split("x")
        sizes[int(axis)] = str(10 * int(sizes[int(axis)]))
        types.append("tensor<" + "x".join(sizes))
        lines.append(
            f"{name} = stablehlo.concatenate {', '.join([operand] * 10)}, dim = {axis}"
            f" : ({', '.join([type_] * 10)}) -> {types[-1]}"
        )
    signature = f"({', '.join(types)}){match[9]}"
    return [*lines, f"{match[1]} = stablehlo.dot_general %lhs, %rhs, {match[4]} : {signature}"]


def heavier_row(bench: Bench, name: str, before: Run) -> Row:
    """Takes the cheapest product that ten times the work must put well above all others."""
    ranked = before.rank()
    place, chosen = [
        (place, entry)
        for place, entry in enumerate(ranked, 1)
        if entry["matrix_flops"] and 5 * entry["self_ns"] >= ranked[0]["self_ns"]
    ][-1]
    number = int(chosen["line"].rsplit(":", 1)[1])
    lines = bench.file(name).read_text().splitlines()
    lines[number - 1 : number] = make_heavier(lines[number - 1])
    file = bench.out / f"{name}.heavier.mlir"
    file.write_text("\n".join(lines))
    after = [entry["line"] for entry in run(bench, file, 5, True).rank()]
    now = after.index(f"{file}:{number + 2}") + 1
    return Row("Rank of an op made ten times heavier", name, f"{place} → {now}", "1", now == 1)


def step_rows(bench: Bench, name: str) -> Rows:
    file = bench.file(name)
    profile = run(bench, file, 5, True)
    # Leaving out the computations shows that the instructions hold the time.
    ratio = sum(entry["self_ns"] for entry in profile.rank()) * 1e-9 / sum(profile.step_seconds)
    measure = "Self times of the instructions ÷ the time of the steps"
    yield Row(measure, name, f"{ratio:.4f}", "0.95 to 1.05", abs(ratio - 1) <= 0.05)
    yield heavier_row(bench, name, profile)

    plain, profiled = race(lambda: run(bench, file, 5, False), lambda: run(bench, file, 5, True))
    hooks = sum(entry["count"] for entry in profile.entries) // len(profile.step_seconds)
    figure = f"{profiled / plain - 1:+.1%} of {plain * 1e3:.0f} ms, with {hooks} hooks"
    yield Row("Time that profiling adds to a step", name, figure, "< 2%", profiled < 1.02 * plain)


def profile_rows(bench: Bench, names: list[str]) -> Rows:
    for name in names:
        yield from step_rows(bench, f"{name}.medium")


def plan_rows(bench: Bench, names: list[str]) -> Rows:
    file = HERE / "workloads/choice.mlir"
    run(bench, file, 5, True)
    estimated, measured = bench.out / "choice.estimated.mlir", bench.out / "choice.measured.mlir"
    flag = "--ebb-fit=budget=87% target=ebb"
    bench.run(file, flag, estimated)
    bench.run(file, f"{flag} profile={bench.out / 'choice.profile.json'}", measured)
    before, after = race(
        lambda: run(bench, estimated, 3, False), lambda: run(bench, measured, 3, False)
    )
    figure = f"{after / before:.2f} ({after * 1e3:.0f} ms ÷ {before * 1e3:.0f} ms)"
    measure = "Time of a step planned with its profile ÷ without"
    yield Row(measure, "choice", figure, "< 1", after < before)
