"""The rows on the solver: against published results, and on very large and awkward inputs."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench import HERE, JUDGE, Bench, say
from row import Row, Rows, at_most

# The least extra cost in percent of Checkmate (Jain et al., MLSys 2020), Moccasin (Bartan et
# al., ICML 2023) and FastSA (Imanishi et al., NeurIPS 2023), by graph and budget. FastSA, which
# alone has figures at 70%, got layered100 no lower than 77.3%.
PUBLISHED: dict[str, dict[int, float | None]] = {
    "layered100": {90: 0.0, 80: 0.3, 70: None},
    "layered250": {90: 0.0, 80: 0.0, 70: 2.6},
    "layered1000": {90: 0.4, 80: 2.5, 70: 7.4},
    "resnet50": {90: 0.1, 80: 0.3, 70: 0.8},
}
FASTSA_SECONDS = {"layered100": 12, "layered250": 15, "layered1000": 36, "resnet50": 11}


@dataclass(frozen=True)
class Graph:
    sizes: list[int]
    costs: list[int]
    inputs: list[list[int]]

    @staticmethod
    def read(file: Path) -> "Graph":
        nodes = json.loads(file.read_text())["nodes"]
        return Graph(*([node[key] for node in nodes] for key in ("size", "cost", "inputs")))

    def measure(self, schedule: list[int]) -> tuple[int, int]:
        """The peak and the cost by the published rule, so that ebb does not judge itself."""
        if set(schedule) != set(range(len(self.sizes))):
            raise SystemExit("the schedule leaves a node out")
        peak, live = 0, set[int]()
        for node in reversed(schedule):
            live |= {node, *self.inputs[node]}
            peak = max(peak, sum(self.sizes[held] for held in live))
            live.remove(node)
        if live:
            raise SystemExit("the schedule reads a node before it runs")
        return peak, sum(self.costs[node] for node in schedule)


def graph_rows(bench: Bench, folder: Path) -> Rows:
    for name, results in PUBLISHED.items():
        file = folder / f"{name}.json"
        graph = Graph.read(file)
        listed_peak, listed_cost = graph.measure(list(range(len(graph.sizes))))
        slowest, rate = 0.0, 0.0
        for percent, published in results.items():
            say("plan", name, percent)
            command = [str(bench.ebb_opt.with_name("ebb-plan")), str(file), f"--budget={percent}%"]
            start = time.monotonic()
            done = subprocess.run(
                [*command, "--best-effort", "--time-search"], capture_output=True, check=True
            )
            if (seconds := time.monotonic() - start) > slowest:
                ((moves, searching),) = re.findall(rb"(\d+) moves in (\S+) s", done.stderr)
                slowest, rate = seconds, int(moves) / float(searching)
            peak, cost = graph.measure(json.loads(done.stdout)["schedule"])
            extra = 100 * (cost / listed_cost - 1)
            figure = f"{extra:.2f}%, at a peak of {peak / listed_peak:.1%}"
            if published is None:
                target, met = "a peak under 77.3%", peak < 0.773 * listed_peak
            else:
                fits = peak <= listed_peak * percent // 100
                target, met = f"≤ {published}%", fits and round(extra, 1) <= published
            yield Row(f"Extra cost at {percent}%", name, figure, target, met)
        figure = f"{slowest:.1f} s, at {rate / 1e6:.1f} million moves/s"
        target = f"< 5 s (FastSA: {FASTSA_SECONDS[name]} s)"
        yield Row("Time of the slowest solve", name, figure, target, slowest < 5)


def depth_rows(bench: Bench, names: list[str]) -> Rows:
    deep = bench.out / "llama320.mlir"
    if not deep.exists():
        say("export", deep.name)
        code = (
            "import export, functools, models;"
            "print(export.stablehlo(functools.partial(models.llama, layers=320), False))"
        )
        environment = os.environ | {"JAX_PLATFORMS": "cpu"}
        command = [str(JUDGE.resolve()), "python", "-c", code]
        deep.write_bytes(subprocess.check_output(command, cwd=HERE / "workloads", env=environment))
    say("fit", deep.name)
    small, large = (
        bench.run(file, "--ebb-fit=budget=30%", bench.out / "deep.mlir")
        for file in (bench.file("llama"), deep)
    )
    ratio = large.seconds / small.seconds
    figure = f"{ratio:.1f} ({large.seconds:.1f} s ÷ {small.seconds:.1f} s)"
    yield Row("Time to fit 320 layers ÷ 32, at 30%", "llama", figure, "≤ 15", ratio <= 15)
    ratio = large.resident_bytes / small.resident_bytes
    yield at_most("Memory to fit 320 layers ÷ 32, at 30%", "llama", ratio, 12)


TYPE = "tensor<256x256xf32>"


def write_module(file: Path, operands: list[tuple[int, int]]) -> Path:
    """Writes one matrix product for each pair. `%0` is the argument."""
    lines = [
        f"  %{index} = stablehlo.dot_general %{lhs}, %{rhs}, contracting_dims = [1] x [0]"
        f" : ({TYPE}, {TYPE}) -> {TYPE}"
        for index, (lhs, rhs) in enumerate(operands, 1)
    ]
    head, tail = f"func.func @main(%0: {TYPE}) -> {TYPE} {{", f"  return %{len(lines)} : {TYPE}\n}}"
    file.write_text("\n".join([head, *lines, tail]))
    return file


def read_backwards(forward: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Adds a chain that reads each value again, last first, as a gradient does."""
    count = len(forward)
    return forward + [(count + step, count - 1 - step) for step in range(count - 1)]


def extreme_rows(bench: Bench, names: list[str]) -> Rows:
    # Recomputing the end of these naively takes 2^50 steps.
    tops = range(0, 150, 3)
    diamonds = [pair for top in tops for pair in ((top, top), (0, top), (top + 1, top + 2))]
    cases = {"50 diamonds": diamonds, "100,000 ops": [(index, 0) for index in range(50_000)]}
    for name, forward in cases.items():
        say("fit", name)
        file = write_module(bench.out / "extreme.mlir", read_backwards(forward))
        fit = bench.run(file, "--ebb-fit=budget=600KiB best-effort=true", bench.out / "least.mlir")
        measure = "Time to give up on a budget out of reach"
        yield Row(measure, name, f"{fit.seconds:.1f} s", "seconds", fit.seconds < 30)
        growth = fit.file.read_text().count("dot_general") / file.read_text().count("dot_general")
        yield at_most("Products after ÷ before, at the least peak found", name, growth, 4)
