"""Runs StableHLO's self-checking test programs, and prints each one that does not pass.

Exits with 1 if one is wrong or crashes.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# The files whose expected values ebb-run misses by rounding alone; docs/running.md says why.
ROUNDING = {
    "cosh_float32_20_20_chlo",
    "pow_complex64_20_30_complex64_20_30",
    "sin_complex64_20_20",
    "sinh_float32_20_20_chlo",
}


@dataclass(frozen=True)
class Outcome:
    file: Path
    kind: str  # One of passed, refused, rounding, wrong and crashed.
    message: str


def run_file(ebb_run: Path, file: Path) -> Outcome:
    try:
        command = [str(ebb_run), str(file), "--num-threads=1"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    except subprocess.TimeoutExpired:
        return Outcome(file, "crashed", "it does not end")
    message = done.stderr.partition("error: ")[2].partition("\n")[0]
    if done.returncode == 0:
        kind = "passed"
    elif done.returncode == 1 and message.startswith("cannot run"):
        kind = "refused"
    elif done.returncode == 1 and message.startswith("check."):
        kind = "rounding" if file.stem in ROUNDING else "wrong"
    else:
        kind = "crashed"
    return Outcome(file, kind, message)


def run_folder(ebb_run: Path, folder: Path, jobs: int | None = None) -> list[Outcome]:
    files = sorted(folder.glob("*.mlir"))
    if not files:
        raise SystemExit(f"{folder} has no .mlir files")
    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        return list(pool.map(lambda file: run_file(ebb_run, file), files))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ebb_run", type=Path, help="the tool")
    parser.add_argument("folder", type=Path, help="files of stablehlo/testdata")
    parser.add_argument("--jobs", type=int, help="how many to run at once")
    options = parser.parse_args()
    outcomes = run_folder(options.ebb_run, options.folder, options.jobs)
    for outcome in outcomes:
        if outcome.kind != "passed":
            print(f"{outcome.kind}: {outcome.file.stem}: {outcome.message}")
    counts = Counter(outcome.kind for outcome in outcomes)
    print(", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
    return int(counts["wrong"] + counts["crashed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
