"""Following each piece of advice gives about the figure that it promised, by XLA's own count."""

import os
import pickle
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import ebb
from following import follow, get, miss, shape
from steps import make_shapes, make_step, peak

ROOT = Path(__file__).parents[2]


def momentum(rate, target, weights, velocity, x):
    def apply(weights):
        return jnp.tanh(x @ weights[0]) @ weights[1]

    grads = jax.grad(lambda weights: jnp.mean((apply(weights) - apply(target)) ** 2))(weights)
    velocity = jax.tree.map(lambda v, g: 0.9 * v + g, velocity, grads)
    return jax.tree.map(lambda w, v: w - rate * v, weights, velocity), velocity


PAIR = [shape(512, 512)] * 2
MOMENTUM = 0.1, PAIR, PAIR, PAIR, shape(8, 512)


def test_what_to_donate():
    report = ebb.report(momentum, *MOMENTUM, static_argnums=0)
    advice = get(report, "donate")
    # `target` has the right shapes too, but the step does not update it.
    assert advice.options == {"donate_argnums": (2, 3)}
    assert "donate_argnums=(2, 3)" in str(advice)

    partly = ebb.report(momentum, *MOMENTUM, static_argnums=0, donate_argnums=3)
    assert get(partly, "donate").options == advice.options
    assert not ebb.report(momentum, *MOMENTUM, static_argnums=0, **advice.options).advice


@pytest.mark.parametrize("batch", [16, 512])
def test_donating(batch):
    """XLA keeps gradients in the results of a step that donates nothing, which saves a part."""
    step = make_step(lambda w, x: jnp.tanh(x @ w))
    args = [shape(1024, 1024)] * 8, shape(batch, 1024)
    report = ebb.report(step, *args)
    advice = get(report, "donate")
    after = peak(jax.jit(step, **advice.options), *args)
    assert report.peak_bytes - after == pytest.approx(advice.bytes, rel=0.1)


def test_donating_what_has_no_position():
    def step(x, *rest, state):
        return rest[1] + x, state + x

    args = shape(), shape(3), shape(4096)
    report = ebb.report(step, *args, state=shape(2048))
    advice = get(report, "donate")
    after = peak(jax.jit(step, **advice.options), *args, state=shape(2048))
    assert after == pytest.approx(report.peak_bytes - advice.bytes, abs=64)


def test_a_miss_ends_with_advice():
    error = miss(lambda x: x + 1, shape(4096), budget=20_000)
    advice = get(pickle.loads(pickle.dumps(error)), "donate")
    assert str(error).endswith(str(advice))
    after = peak(ebb.jit(lambda x: x + 1, budget=20_000, **advice.options), shape(4096))
    assert after == error.least_bytes - advice.bytes


def test_sharding():
    mesh = Mesh(np.array(jax.devices()), "data")
    rows, whole = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in (["data"], []))

    def step(table, x):
        return (table**2).sum() + x.sum()

    args = shape(1024, 256), shape(1024, 64)
    report = ebb.report(step, *args, in_shardings=(whole, rows))
    advice = get(report, "shard")
    assert "of table is not sharded" in str(advice)
    compiled = [
        jax.jit(step, in_shardings=(one, rows)).lower(*args).compile() for one in (whole, rows)
    ]
    before, after = (one.memory_analysis().argument_size_in_bytes for one in compiled)
    assert before - after == advice.bytes


def test_more_work():
    follow(make_step(), make_shapes(), "max-work", budget=500_000, max_work=1, split=False)


def test_splitting():
    def step(x):
        return jnp.tanh(x @ x.T) @ x

    follow(step, [shape(2048, 8)], "split", budget="4MiB", split=False)


@jax.custom_vjp
def on_host(x):
    return jax.pure_callback(np.tanh, shape(*x.shape), x)


on_host.defvjp(lambda x: (on_host(x),) * 2, lambda y, g: (g * (1 - y**2),))


def test_a_pure_call():
    step = make_step(lambda w, x: on_host(x @ w))
    weights, x = make_shapes(4096)
    args = weights * 2, x
    advice = follow(step, args, "pure", budget="4.5MiB", split=False)
    assert advice.options == {"pure": "pure_callback"}
    assert get(ebb.report(step, *args), "pure").options == advice.options


def test_an_op_that_stays_whole():
    def whole(x):
        return on_host(x @ x.T).sum()

    def in_parts(x):
        return jax.lax.map(lambda rows: on_host(rows @ x.T).sum(), x.reshape(64, -1, 8)).sum()

    error = miss(whole, shape(1024, 8), budget="1MiB")
    advice = get(error, "unsplit")
    assert "does not know what the custom call" in str(advice) and __file__ in str(advice)
    saved = error.least_bytes - peak(ebb.jit(in_parts, budget="1MiB"), shape(1024, 8))
    assert saved == pytest.approx(advice.bytes, rel=0.1)


HOST = """
import jax, jax.numpy as jnp, ebb
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec
from following import follow, get, shape

def descend(weights, moments, x):
    def loss(weights):
        y = x
        for w in weights:
            y = jnp.tanh(y @ w)
        return jnp.mean(y**2)

    grads = jax.grad(loss)(weights)
    moments = [(0.9 * m + g, 0.9 * v + g**2) for (m, v), g in zip(moments, grads)]
    return [w - m / jnp.sqrt(v) for w, (m, v) in zip(weights, moments)], moments

w = shape(2048, 2048)
options = dict(device="h100", donate_argnums=(0, 1), budget="min", split=False)
report = ebb.report(descend, [w] * 12, [(w, w)] * 12, shape(256, 2048), **options)
advice = get(report, "host-state")
assert "reads moments only" in str(advice), report
mesh = AbstractMesh((1,), ("x",))
host = w.update(sharding=NamedSharding(mesh, PartitionSpec(), memory_kind="pinned_host"))
after = ebb.report(descend, [w] * 12, [(host, host)] * 12, shape(256, 2048), **options)
saved = report.peak_bytes - after.peak_bytes
assert abs(saved / advice.bytes - 1) < 0.15, (saved, advice)
assert after.host_bytes >= advice.bytes and "not hidden" in str(after), after

def simulate(w, x):
    def loss(w):
        return jax.lax.scan(lambda x, _: (jnp.tanh(x @ w), None), x, length=64)[0].sum()

    return jax.grad(loss)(w)

args = shape(4096, 4096), shape(8192, 4096)
follow(simulate, args, "host-budget", device="h100", budget="1.25GiB", max_work=1.5, split=False)
"""


@pytest.mark.gpu_memory
def test_the_host():
    paths = ROOT / "python", Path(__file__).parent
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "XLA_FLAGS": ""}
    subprocess.run(
        [ROOT / "benchmarks/xla/judge", "python", "-c", HOST], env=environment, check=True
    )
