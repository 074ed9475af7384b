"""The fitted modules that are kept on disk."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import ebb
from ebb import _program
from ebb._core import cache
from ebb._core.search import Fit, Trial
from steps import make_shapes, make_step, peak

HERE = Path(__file__).parent
STEP = make_step()
BUDGET = 680_000

PARTITIONED = """
import jax, jax.numpy as jnp, numpy as np, ebb, steps
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

def make_scaling(factor):
    scale = custom_partitioning(lambda x: factor * x)
    scale.def_partition(
        partition=lambda mesh, args, result: (
            mesh, lambda x: factor * x, result.sharding, (args[0].sharding,)
        ),
        sharding_rule="i j -> i j",
    )
    return scale

def step(weights, x):
    return steps.make_step()(weights, make_scaling(2)(x) + make_scaling(3)(x * x))

weights, x = steps.make_args(2048)
x = jax.device_put(x, NamedSharding(Mesh(np.array(jax.devices()), "data"), P("data")))
fits, fit = [], ebb._program.Program.search
ebb._program.Program.search = lambda *args: fits.append(None) or fit(*args)
fitted = ebb.jit(step, budget="80%")
steps.assert_close(fitted(weights, x), steps.make_step()(weights, 2 * x + 3 * x * x))
assert "ebb.recomputed" in fitted.lower(weights, x).as_text()
print(len(fits))
"""


def test_a_fit_is_reused_unless_it_is_damaged(compiles, monkeypatch, tmp_path):
    fits, fit = [], _program.Program.search
    monkeypatch.setattr(_program.Program, "search", lambda *args: fits.append(None) or fit(*args))

    def spoil(file):
        entry = json.loads(gzip.decompress(file.read_bytes()))
        entry["plan"]["module"] = plain
        file.write_bytes(gzip.compress(json.dumps(entry).encode()))

    def truncate(file):
        file.write_bytes(file.read_bytes()[:100])

    plain, counts = jax.jit(STEP).lower(*make_shapes()).as_text(), []
    for damage in None, None, spoil, truncate:
        if damage:
            damage(*(tmp_path / "cache").iterdir())
        fits.clear(), compiles.clear()
        assert peak(ebb.jit(STEP, budget=BUDGET), *make_shapes()) <= BUDGET
        counts.append((len(fits), len(compiles)))
    assert counts[1] == (0, 1)
    assert all(fits > 0 for fits, _ in [counts[0], *counts[2:]])


def put(sample, folder):
    folder.mkdir()
    packed = gzip.compress((HERE / "Inputs" / sample).read_bytes())
    (folder / "old.fit.gz").write_bytes(packed)
    return len(packed)


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_version_is_not_read(tmp_path, version):
    """The plans of version 1 can give wrong gradients."""
    put(f"cache-v{version}.json", tmp_path / "cache")
    assert cache.load("old") is None


def test_version_3_is_read_and_the_oldest_is_evicted(monkeypatch, tmp_path):
    size = put("cache-v3.json", tmp_path / "cache")
    plan, budget, answers, _ = found = cache.load("old")
    assert (plan.temporary_bytes, budget, answers[0]["id"]) == (4000, 8192, 0)

    monkeypatch.setattr(cache, "_MAX_BYTES", 1.5 * size)
    os.utime(tmp_path / "cache/old.fit.gz", (0, 0))
    cache.store("new", Fit(Trial(plan, 0, 0), budget, answers))
    assert (cache.load("old"), cache.load("new")) == (None, found)


def test_an_unwritable_cache_is_no_error(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.warns(UserWarning, match="cannot write its cache"):
        assert ebb.jit(jnp.sin, budget="1MiB")(0.0) == 0


@pytest.mark.parametrize("variable", ["EBB_CACHE_DIR", "XDG_CACHE_HOME"])
def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path, variable):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EBB_CACHE_DIR")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv(variable, "~/mine")
    ebb.jit(jnp.sin, budget="1MiB").lower(0.0)
    (entry,) = tmp_path.rglob("*.fit.gz")
    assert entry.is_relative_to(tmp_path / "home/mine")


def test_a_step_with_custom_partitioning_is_reused_by_another_process():
    command = [sys.executable, "-B", "-c", PARTITIONED]
    environment = os.environ | {"PYTHONPATH": f"{HERE}:{HERE.parents[1] / 'python'}"}
    first, second = (int(subprocess.check_output(command, env=environment)) for _ in range(2))
    assert first > second == 0
