"""Sharded steps on four CPU devices. The budget is that of each."""

import os
import re
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax.experimental.custom_partitioning import custom_partitioning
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
from steps import assert_close, descend, make_step, normal, peak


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


def test_fsdp_gathers_again_unless_forbidden():
    rows = NamedSharding(MESH, jax.P(("data", "model")))
    step = make_step(lambda w, x: lax.with_sharding_constraint(x + jnp.tanh(x @ w), rows))
    # Once gathered, the weights take more memory than the activations.
    args = [normal(128, 128, seed=i) / 4 for i in range(12)], normal(128, 128)
    args, plain = jax.device_put(args, rows), jax.jit(step)
    steps = [
        ebb.jit(step, budget="min", split=False, repeat_collectives=may) for may in (True, False)
    ]
    assert peak(steps[0], *args) < 0.7 * peak(steps[1], *args)
    assert_close(steps[0](*args), plain(*args))
    assert not re.search(r"ebb.(cut|reshard|pure|local)", steps[0].lower(*args).as_text())


def test_the_report_counts_shards():
    step, args = STEPS["automatic"], make_args()
    report = ebb.report(step, *args)
    assert "counts whole" not in str(report)
    assert f"{BATCH // 2}x{2 * WIDTH}xf32" in str(report)
    assert f"{BATCH}x" not in str(report)


@pytest.mark.parametrize("pure", [(), "CustomSPMDPartitioning"])
def test_xla_still_partitions_a_custom_op(pure):
    local_shapes = set()

    def partition(mesh, arguments, _):
        def on_shard(x):
            local_shapes.add(x.shape)
            return jnp.sin(x)

        return mesh, on_shard, arguments[0].sharding, (arguments[0].sharding,)

    sine = custom_partitioning(lambda x: jnp.sin(x))
    sine.def_partition(partition, sharding_rule="i j -> i j")

    @jax.custom_jvp
    def activation(x):
        return sine(x)

    activation.defjvp(lambda x, dx: (activation(*x), sine(x[0] + jnp.pi / 2) * dx[0]))
    step = make_step(lambda w, x: x + activation(x @ w))
    args = [normal(32, 32, seed=i) for i in range(8)], normal(2048, 32)
    args = jax.device_put(args, (NamedSharding(MESH, jax.P()), NamedSharding(MESH, jax.P("data"))))
    fitted = ebb.jit(step, budget="min", pure=pure, effort="fast")
    assert_close(fitted(*args), jax.jit(step)(*args))
    assert local_shapes == {(1024, 32)}
    text = fitted.lower(*args).as_text()
    assert "ebb.partitioned" in text
    assert (text.count("CustomSPMDPartitioning") > 16) == bool(pure)


WORKLOAD = """
import sys, jax, numpy as np, ebb, sharded, steps

step, shapes, options = sharded.build(sharded.shrink(sharded.MODELS[sys.argv[1]]))
random = np.random.default_rng(0)
params, state, *batch = jax.tree.map(
    lambda s: random.normal(0, 0.2, s.shape).astype(s.dtype) if s.dtype.kind == "f"
    else random.integers(0, 64, s.shape).astype(s.dtype), shapes)
args = params, jax.tree.map(abs, state), *batch
plain = jax.jit(step, **options)
fitted = ebb.jit(step, budget="min", effort="fast", **options)
assert steps.peak(fitted, *args) < 0.75 * steps.peak(plain, *args)
actual, expected = fitted(*args), plain(*args)
steps.assert_close(actual, expected)
assert jax.tree.all(jax.tree.map(lambda a, b: a.sharding == b.sharding, actual, expected))
"""


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["fsdp", "fsdp_scan", "tensor_parallel"])
def test_a_transformer_on_eight_devices(name):
    pytest.importorskip("optax", reason="the workloads need it")
    root = Path(__file__).parents[2]
    path = ":".join(str(root / any) for any in ("python", "test/Python", "benchmarks/workloads"))
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "8", "PYTHONPATH": path}
    subprocess.run([sys.executable, "-B", "-c", WORKLOAD, name], env=environment, check=True)


def test_a_scan_with_tensor_parallelism_and_no_constraint():
    """Around the calls in its body, Shardy would reshard whole stacks."""

    def loss(weights, x):
        return jnp.mean(lax.scan(lambda h, w: (jnp.sin(jnp.tanh(h @ w)), None), x, weights)[0] ** 2)

    specs = jax.P(None, "data", "model"), jax.P("data")
    shardings = tuple(NamedSharding(MESH, spec) for spec in specs)
    check(descend(loss), lambda: jax.device_put((normal(16, 32, 32), normal(1024, 32)), shardings))


def test_rows_that_the_mesh_does_not_divide():
    def make_arguments():
        shardings = NamedSharding(MESH, jax.P()), NamedSharding(MESH, jax.P(("data", "model")))
        weights = [normal(32, 32, seed=i) for i in range(10)]
        return jax.device_put((weights, normal(4096, 32)), shardings)

    check(lambda weights, x: make_step()(weights, x[1:]), make_arguments)
