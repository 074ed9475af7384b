"""What XLA:GPU allocates for full-size steps on an H100. Slow; select with `-m gpu_memory`."""

import subprocess
from pathlib import Path

import pytest

import splits
import table
from bench import JUDGE, Bench

pytestmark = pytest.mark.gpu_memory


@pytest.fixture(scope="module")
def bench(paths, tmp_path_factory):
    judge = subprocess.run([JUDGE, "python", "-c", ""], capture_output=True, text=True)
    if judge.returncode:
        pytest.skip(f"the judge cannot be installed: {judge.stderr.strip()}")
    return Bench(Path(paths["ebb-opt"]), None, tmp_path_factory.mktemp("gpu_memory"))


def missed(rows):
    return [row for row in rows if row.met is False]


def test_quickly(bench):
    """`scripts/test` runs this one without `--all`."""
    assert not missed(table.budget_rows(bench, ["mlp", "wave"]))


@pytest.mark.parametrize("name", ["mlp", "gpt2", "unet"])
def test_xla_follows_the_plan(bench, name):
    assert not missed([*table.model_rows(bench, [name]), *table.budget_rows(bench, [name])])


def test_xla_follows_a_split(bench):
    assert not missed(splits.half_rows(bench, ["long_lm", "private_sgd"]))


def test_cudnn(bench):
    assert not missed(table.cudnn_rows(bench, table.CUDNN))
