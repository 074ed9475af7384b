"""device="h100", in the judge's Python, which has XLA:GPU."""

import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu_memory

ROOT = Path(__file__).parents[2]
PROGRAM = """
import jax, ebb, steps, sharded_steps
import judge

step, shapes = steps.make_step(), steps.make_shapes(2**16)
report = ebb.report(step, *shapes, device="h100")
assert report.peak_bytes == judge.memory(jax.jit(step).lower(*shapes).as_text())["peak"]

budget = int(0.7 * report.peak_bytes)
lowered = ebb.jit(step, budget=budget, device="h100").lower(*shapes)
assert judge.memory(lowered.as_text())["peak"] <= budget

batch = ebb.largest_batch(step, steps.make_shapes, budget=budget, device="h100", multiple_of=2**15)
assert batch >= 2**16
# With no budget, it has the card's own.
assert steps.peak(ebb.jit(step, device="h100"), *shapes) == report.peak_bytes

step, args = sharded_steps.STEPS["loss outside"], sharded_steps.make_args(batch=2**14)
plain = ebb.report(step, *args, device="h100").peak_bytes
assert steps.peak(ebb.jit(step, budget="70%", device="h100"), *args) <= 0.7 * plain
"""


def test_xla_gpu_is_asked_without_a_gpu():
    path = ":".join(str(ROOT / folder) for folder in ("python", "test/Python", "benchmarks/xla"))
    command = [ROOT / "benchmarks/xla/judge", "python", "-c", PROGRAM]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)
