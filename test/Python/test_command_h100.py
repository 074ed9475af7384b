"""`python -m ebb --device h100`, in the judge's Python, which has XLA:GPU."""

import json
import os
import re
import subprocess
from pathlib import Path

import jax
import pytest

import sharded_steps
import steps

pytestmark = pytest.mark.gpu_memory

ROOT = Path(__file__).parents[2]


def judge(*words):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python"), "XLA_FLAGS": ""}
    del environment["JAX_PLATFORMS"]
    command = [ROOT / "benchmarks/xla/judge", *words]
    return subprocess.check_output(command, env=environment, text=True)


def run(*words):
    text = judge("python", "-m", "ebb", *words, "--device", "h100")
    return int(re.search(r"\((\d+) bytes\)", text)[1])


def test_the_judge_agrees(tmp_path):
    file, fitted = tmp_path / "step.hlo", tmp_path / "fitted.mlir"
    file.write_text(jax.jit(steps.make_step()).lower(*steps.make_shapes(2**16)).as_text("hlo"))
    budget = 80 * 2**20
    assert run("report", file) > budget
    peak = run("fit", file, "--budget", str(budget), "-o", fitted)
    assert json.loads(judge("memory", fitted))["peak"] <= peak <= budget


def test_a_sharded_file(tmp_path):
    file, fitted = tmp_path / "step.mlir", tmp_path / "fitted.mlir"
    args = sharded_steps.make_args(batch=2**14)
    file.write_text(jax.jit(sharded_steps.STEPS["automatic"]).lower(*args).as_text())
    plain = run("report", file)
    assert run("fit", file, "--budget", "70%", "-o", fitted) == run("report", fitted) <= 0.7 * plain
