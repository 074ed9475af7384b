"""Runs a module on ebb-run and on XLA:CPU, with equal arguments, and prints JSON.

against_ebb_run.py results EBB_RUN PLAIN FILE   FILE's results on ebb-run against PLAIN's on XLA
against_ebb_run.py time EBB_RUN FILE            the fastest step of each
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np

import judge
from judge import Array

ROUNDS, STEPS = 3, 4


def run(
    ebb_run: str, text: str, arguments: list[Array], num_results: int, *flags: str
) -> tuple[list[Array], dict[str, Any]]:
    """Returns the results and the summary."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, argument in enumerate(arguments):
            np.save(folder / f"a{index}.npy", argument)
        command = [str(Path(ebb_run).absolute()), "-", "--summary=summary.json", *flags]
        command += [f"--inputs=a{index}.npy" for index in range(len(arguments))]
        command += [f"--outputs=r{index}.npy" for index in range(num_results)]
        done = subprocess.run(command, input=text, capture_output=True, text=True, cwd=folder)
        if done.returncode:
            raise RuntimeError(f"ebb-run exits with {done.returncode}:\n{done.stderr}")
        results = [np.load(folder / f"r{index}.npy") for index in range(num_results)]
        return results, json.loads((folder / "summary.json").read_text())


def compare_results(ebb_run: str, plain: str, text: str) -> dict[str, Any]:
    with jax.enable_x64():
        arguments, expected = judge.execute(plain)
    results, summary = run(ebb_run, text, arguments, len(expected))
    return summary | {"error": judge.relative_error(arguments, expected, results)}


def compare_times(ebb_run: str, text: str) -> dict[str, float]:
    """The two take turns, so that both meet the same noise."""
    arguments, _ = judge.execute(text)
    compiled = judge.compile_for(jax.devices()[0], text)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours += run(ebb_run, text, arguments, 0, f"--steps={STEPS}")[1]["step_seconds"]
        for _ in range(STEPS):
            donated = jax.block_until_ready([jax.numpy.array(array) for array in arguments])
            start = time.perf_counter()
            jax.block_until_ready(compiled.execute(donated))
            theirs.append(time.perf_counter() - start)
    return {"ebb": min(ours), "xla": min(theirs)}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["results", tool, plain, file]:
            print(
                json.dumps(compare_results(tool, Path(plain).read_text(), Path(file).read_text()))
            )
        case ["time", tool, file]:
            print(json.dumps(compare_times(tool, Path(file).read_text())))
        case _:
            sys.exit(__doc__)
