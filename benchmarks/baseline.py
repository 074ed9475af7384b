"""The rows that compare the time to answer with that of another checkout of ebb."""

import subprocess
import time
from pathlib import Path

from bench import HERE, Bench, say
from jitting import measure
from row import Row, Rows

# Under the arguments, and between those and the least peak.
UNREACHABLE = "30GiB", "38GiB"


def time_tradeoff(ebb_opt: Path, module: Path) -> float:
    say("tradeoff", ebb_opt)
    start = time.monotonic()
    subprocess.run([ebb_opt, module, "--ebb-tradeoff"], capture_output=True, check=True)
    return time.monotonic() - start


def compare(title: str, ours: float, theirs: float, limit: float) -> Row:
    figure = f"{ours / theirs:.2f} ({ours:.1f} s ÷ {theirs:.1f} s)"
    met = ours <= limit * theirs
    return Row(f"{title} ÷ the baseline's", "llama", figure, f"≤ {limit:.2f}", met)


def rows(bench: Bench, checkout: Path) -> Rows:
    sides = (bench.ebb_opt, HERE.parent), (checkout / "build/bin/ebb-opt", checkout)
    # The two take turns, and each counts with its best round.
    rounds = [[time_tradeoff(tool, bench.file("llama")) for tool, _ in sides] for _ in range(3)]
    ours, theirs = (min(times) for times in zip(*rounds, strict=True))
    yield compare("Time of `--ebb-tradeoff`", ours, theirs, 2 / 3)

    for budget in UNREACHABLE:
        new, old = (
            measure(tool, "refuse", "llama", budget, package=root / "python")
            for tool, root in sides
        )
        title = f"Time for `ebb.jit` to refuse {budget}"
        yield compare(title, new["seconds"], old["seconds"], 1 / 3)
        ours, theirs = (side["seconds"] - side["tracing"] for side in (new, old))
        yield compare(f"{title}, after JAX's tracing", ours, theirs, 1 / 3)
