"""The examples, and the modules of Equinox. `test_nnx.py` has those of Flax."""

import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ebb
from steps import assert_close, normal

pytestmark = pytest.mark.libraries

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "name",
    [pytest.param("flax_transformer", marks=pytest.mark.flax), "equinox_mixer", "diffrax_ode"],
)
def test_an_example_trains_alike_in_less_memory(name):
    command = [sys.executable, "-B", ROOT / f"examples/jax/{name}.py"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    (before, *expected), (after, *losses) = (
        list(map(float, re.findall(r"\d+\.\d+", line))) for line in lines
    )
    assert after < 0.75 * before
    assert losses[-1] < losses[0]
    np.testing.assert_allclose(losses, expected, rtol=1e-4)


def test_equinox_modules_keep_their_other_leaves():
    import equinox as eqx

    def make_model(key):
        return eqx.nn.Sequential([eqx.nn.MLP(4, 4, 8, 1, jnp.tanh, key=key), eqx.nn.Dropout(0.5)])

    def forward(model, x, key):
        return model, model(x, key=key)

    key, x = jax.random.key(0), normal(4)
    make, step = ebb.jit(make_model, budget="1MiB"), ebb.jit(forward, budget="1MiB")
    for model in make(key), make(key), eqx.nn.inference_mode(make_model(key)):
        for call in step, step.lower(model, x, key).compile():
            returned, y = call(model, x, key)
            assert eqx.tree_equal(returned, model)
            assert_close(y, model(x, key=key))
    report = ebb.report(forward, eqx.filter_eval_shape(make_model, key), x, key)
    assert report.arguments["model"] == 4 * (2 * 4 * 8 + 8 + 4)
