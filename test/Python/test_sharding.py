"""Sharded steps on four CPU devices. The budget is that of each."""

import re
from contextlib import nullcontext
from functools import partial

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax.sharding import AxisType, Mesh, NamedSharding

import ebb
from sharded_steps import (
    BATCH,
    LAYERS,
    MESH,
    SPECS,
    STEPS,
    WIDTH,
    local_layer,
    loss_outside,
    make_args,
    shard,
)
from steps import assert_close, descend, peak


def check(step, make_args):
    plain = jax.jit(step, donate_argnums=0)
    budget = int(0.7 * peak(plain, *make_args()))
    fitted = ebb.jit(step, budget=budget, donate_argnums=0)
    actual, expected = fitted(*make_args()), plain(*make_args())
    assert peak(fitted, *make_args()) <= budget
    assert_close(actual, expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert a.sharding.is_equivalent_to(b.sharding, a.ndim)


@pytest.mark.parametrize("is_set", [False, True])
def test_a_scan_on_explicit_axes(is_set):
    mesh = jax.make_mesh((4,), ("data",), (AxisType.Explicit,))

    def loss(weights, x):
        h = lax.scan(lambda h, w: (h + jax.nn.gelu(h @ w), None), x, weights)[0]
        return jnp.mean(h**2)

    def make_arguments():
        weights = 0.1 * jax.random.normal(jax.random.key(0), (16, 16, 16))
        x = jax.random.normal(jax.random.key(1), (1024, 16))
        specs = jax.P(), jax.P("data")
        return jax.device_put((weights, x), tuple(NamedSharding(mesh, spec) for spec in specs))

    plain, fitted = jax.jit(jax.grad(loss)), ebb.jit(jax.grad(loss), budget="30%", split=False)
    # With the mesh set, the counter of the loop has constraints too.
    with jax.set_mesh(mesh) if is_set else nullcontext():
        assert_close(fitted(*make_arguments()), plain(*make_arguments()))
        assert peak(fitted, *make_arguments()) <= 0.3 * peak(plain, *make_arguments())


QUICK = "loss outside", "step in a region", "automatic"


@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.thorough) for name in STEPS],
)
def test_shrinks_with_the_same_results(name):
    check(STEPS[name], make_args)


@pytest.mark.thorough
def test_explicit_axes():
    mesh = Mesh(MESH.devices, MESH.axis_names, (AxisType.Explicit,) * 2)
    with jax.set_mesh(mesh):
        check(descend(partial(loss_outside, mesh=mesh)), partial(make_args, mesh))


def test_weights_are_gathered_again_unless_forbidden():
    def measure(**options):
        step = ebb.jit(STEPS["gradient of a region"], budget="min", donate_argnums=0, **options)
        args = make_args(batch=8, width=128)
        text = step.lower(*args).as_text()
        assert not re.search(r"ebb.(local|edge|pure|around)", text)
        return peak(step, *args), text.count("all_gather_dim")

    (high, once), (low, more) = measure(repeat_collectives=False), measure()
    assert once == 2 * LAYERS < more
    assert low < 0.9 * high


@pytest.mark.thorough
def test_prints_in_a_region_run_once_on_each_device():
    seen = []

    def loss(weights, x):
        jax.debug.callback(lambda: seen.append("start"))
        for w in weights:
            x = local_layer(w, x)
            jax.debug.callback(lambda _: seen.append("layer"), x.mean())
        return lax.pmean(jnp.mean(x**2), "data")

    jax.block_until_ready(ebb.jit(descend(shard(loss)), budget="75%")(*make_args()))
    jax.effects_barrier()
    assert (seen.count("start"), seen.count("layer")) == (4, 4 * LAYERS)


def test_given_shardings_and_the_report():
    shardings = jax.tree.map(partial(NamedSharding, MESH), SPECS)
    step = ebb.jit(
        STEPS["automatic"], budget="80%", in_shardings=shardings, out_shardings=(shardings[0], None)
    )
    args = jax.device_get(make_args())
    assert step(*args)[0][0][1].sharding == shardings[0][0][1]
    report = ebb.report(step, *args)
    assert report.arguments["x"] == BATCH * WIDTH * 4 // 2
    assert "on each of 4" in str(report)
