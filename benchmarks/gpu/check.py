#!/usr/bin/env python3
"""Runs the checks in this folder, and prints a table. Exits with 1 on a miss, and 77 without a GPU.

It needs Python's standard library, the CUDA driver, cuBLAS 13 and cuDNN 9. Use an idle GPU.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
NO_GPU = 77
TOLERANCE = 1e-4
# The driver hands memory out in pages of this size.
PAGE = 2 << 20
ROUNDS = 3

Outcome = tuple[str, bool]


class Failure(Exception):
    pass


def call(*command: str | Path, folder: Path = HERE) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    if done.returncode:
        raise Failure(f"exit {done.returncode}: {(done.stdout + done.stderr).strip()}")
    return done.stdout + done.stderr


def launch(program: Path, *flags: str) -> dict[str, Any]:
    """Returns the summary, and what was printed."""
    with tempfile.TemporaryDirectory() as folder:
        summary = Path(folder) / "summary.json"
        output = call(program / "run", f"--summary={summary}", *flags, folder=program)
        return json.loads(summary.read_text()) | {"output": output}


def check_results(program: Path) -> Outcome:
    count = len(json.loads((program / "program.json").read_text())["results"])
    expected = [f"--expected=expected/{index}.npy" for index in range(count)]
    output = launch(program, f"--tolerance={TOLERANCE}", *expected)["output"]
    # Such as cuDNN declining a convolution.
    warnings = [line for line in output.splitlines() if line.startswith("warning")]
    return "; ".join([f"{count} results agree within {TOLERANCE}", *warnings]), not warnings


def check_peak(program: Path) -> Outcome:
    predicted = json.loads((program / "report.json").read_text())["peak_bytes"]
    summary = launch(program, "--steps=3")
    arena, first = summary["taken_by_arena"], summary["taken_after_first_step"]
    growth = summary["taken_after_last_step"] - first
    figure = (
        f"{arena} B against {predicted} B; code and libraries take {first - arena} B more, "
        f"and later steps {growth} B"
    )
    return figure, abs(arena - predicted) < PAGE and growth <= 0


def check_overhead(program: Path, steps: int) -> Outcome:
    def time_step(*flags: str) -> float:
        """A mean, since only some steps read the pool of events. The first loads the kernels."""
        return sum(launch(program, f"--steps={steps + 1}", *flags)["step_seconds"][1:]) / steps

    modes = [[], ["--profile=/dev/null"], ["--profile=/dev/null", "--profile-blocking"]]
    rounds = [[time_step(*flags) for flags in modes] for _ in range(ROUNDS)]
    plain, ours, blocking = (1e6 * min(row[mode] for row in rounds) for mode in range(len(modes)))
    figure = f"{ours - plain:+.0f} us against {blocking - plain:+.0f} us, on {plain:.0f} us"
    return figure, ours - plain <= (blocking - plain) / 3


def check_overlap(program: Path) -> Outcome:
    """The first step loads the kernels, so only the last one counts."""
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        launch(program, "--steps=2", f"--trace={trace}")
        spans = [one for one in json.loads(trace.read_text())["traceEvents"] if one["ph"] == "X"]
    start = max(one["ts"] for one in spans if one["name"] == "@main")
    spans = [one for one in spans if one["ts"] >= start]
    products = [one for one in spans if one["name"] == "stablehlo.dot_general"]

    def find_overlap(direction: str) -> float:
        return sum(
            max(min(a["ts"] + a["dur"], b["ts"] + b["dur"]) - max(a["ts"], b["ts"]), 0)
            for a in spans
            if a["name"] == f"copy to {direction}"
            for b in products
        )

    out, back = find_overlap("host"), find_overlap("device")
    return f"{out:.0f} us to the host and {back:.0f} us from it", min(out, back) > 0


def check_rnn(folder: Path) -> Outcome:
    lines = call(folder / "RnnGpuCheck", folder / "rnn-vectors.json").splitlines()
    return f"{len(lines)} cases agree", True


def find_gpu(program: Path) -> bool:
    try:
        launch(program)
    except Failure as failure:
        if "no CUDA driver" in str(failure) or "driver sees 0 GPUs" in str(failure):
            print(str(failure).split(": ", 1)[1], file=sys.stderr)
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50, help="how many steps a timing has")
    steps = max(parser.parse_args().steps, 1)
    results, measured = (sorted(HERE.glob(f"{part}/*")) for part in ("results", "measured"))
    if not results:
        parser.error(f"{HERE} holds no programs; scripts/gpu-check writes them")
    if not find_gpu(results[0]):
        return NO_GPU

    checks: list[tuple[str, list[Path], Callable[[Path], Outcome]]] = [
        ("Results against the CPU's", results, check_results),
        ("Peak against the predicted", measured, check_peak),
        ("Profiling adds a third of blocking", measured, lambda path: check_overhead(path, steps)),
        ("Copies overlap with products", sorted(HERE.glob("copies/*")), check_overlap),
        ("Recorded vectors", [HERE / "rnn"], check_rnn),
    ]
    misses = 0
    print("| Check | Program | Figure | Met |\n|---|---|---|---|")
    for title, folders, check in checks:
        for folder in folders:
            try:
                figure, is_met = check(folder)
            except Failure as failure:
                figure, is_met = "; ".join(str(failure).splitlines()), False
            misses += not is_met
            print(
                f"| {title} | {folder.name} | {figure} | {'yes' if is_met else 'NO'} |", flush=True
            )
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
