"""The rows that compare the time to answer with that of another checkout of ebb."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from bench import HERE, Bench, say
from jitting import measure
from row import Row, Rows

ROUNDS = 3
# Under the arguments, between those and the least peak, and just under that.
UNREACHABLE = "30GiB", "42GiB", "43.5GiB"


def rows(bench: Bench, checkout: Path) -> Rows:
    sides = (bench.ebb_opt, HERE.parent), (checkout / "build/bin/ebb-opt", checkout)

    def compare(title: str, run: Callable[[Path, Path], float], rounds: int, limit: float) -> Row:
        """The two take turns, and each counts with its best round."""
        times = [[run(*side) for side in sides] for _ in range(rounds)]
        ours, theirs = map(min, zip(*times, strict=True))
        figure = f"{ours / theirs:.2f} ({ours:.1f} s ÷ {theirs:.1f} s)"
        return Row(
            f"{title} ÷ the baseline's", "llama", figure, f"≤ {limit:.2f}", ours <= limit * theirs
        )

    def time_tradeoff(ebb_opt: Path, _: Path) -> float:
        say("tradeoff", ebb_opt)
        command = [str(ebb_opt), str(bench.file("llama")), "--ebb-tradeoff"]
        start = time.monotonic()
        subprocess.run(command, capture_output=True, check=True)
        return time.monotonic() - start

    yield compare("Time of `--ebb-tradeoff`", time_tradeoff, ROUNDS, 2 / 3)
    for budget in UNREACHABLE:

        def time_refusal(ebb_opt: Path, root: Path, budget: str = budget) -> float:
            return measure(ebb_opt, "refuse", "llama", budget, package=root / "python")["seconds"]

        yield compare(f"Time for `ebb.jit` to refuse {budget}", time_refusal, 1, 1 / 3)
