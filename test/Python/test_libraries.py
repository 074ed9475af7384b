"""Flax, Equinox and Diffrax: the examples, and the modules of the first two."""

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


@pytest.mark.parametrize("name", ["flax_transformer", "equinox_mixer", "diffrax_ode"])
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


@pytest.mark.parametrize("donate", [(), 0])
@pytest.mark.parametrize("ahead", [False, True])
def test_nnx_modules_are_updated_in_place(donate, ahead):
    from flax import nnx

    def make_model():
        rngs = nnx.Rngs(0)
        return nnx.Sequential(
            nnx.Linear(4, 4, rngs=rngs), nnx.BatchNorm(4, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)
        )

    def forward(model, x):
        return model(x)

    def get_state(model):
        return jax.tree.leaves(nnx.state(model, nnx.Not(nnx.RngKey)))

    ours, theirs, x = make_model(), make_model(), normal(8, 4)
    step = ebb.jit(forward, budget="1MiB", donate_argnums=donate)
    step = step.lower(ours, x).compile() if ahead else step
    for _ in range(3):
        assert_close(step(ours, x), nnx.jit(forward)(theirs, x))
    assert_close(get_state(ours), get_state(theirs))


def test_a_returned_nnx_module_is_a_copy():
    from flax import nnx

    def double(model):
        model.kernel[...] *= 2
        return model

    model = nnx.Linear(2, 2, rngs=nnx.Rngs(0))
    assert_close(ebb.jit(double, budget="1MiB")(model).kernel[...], 2 * model.kernel[...])
    single = jnp.zeros(()).sharding
    with pytest.raises(ebb.Error, match="must return"):
        ebb.jit(lambda model: double(model).bias[...], budget="1MiB", out_shardings=single)(model)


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
