"""Results have the values and shardings of jax.jit's, also where a sum is put off."""

import re

import jax
import jax.numpy as jnp
import pytest
from jax.sharding import AxisType
from jax.sharding import PartitionSpec as P

import ebb
from steps import assert_close, normal


def network(weights, x):
    for w in weights:
        x = jnp.tanh(jnp.sin(x @ w))
    return x


def loss(weights, x):
    return (network(weights, x) ** 2).sum()


def make_args(weight_spec, batch_spec, batch=(1024,)):
    weights = [normal(32, 32, seed=seed) for seed in range(4)]
    return jax.device_put(weights, weight_spec), jax.device_put(normal(*batch, 32), batch_spec)


def compile_both(step, args):
    """Checks the results, and returns the executables of ebb.jit and of jax.jit."""
    lowered = ebb.jit(step, budget="min", effort="fast", split=False).lower(*args)
    assert "ebb.recomputed" in lowered.as_text()
    fitted, plain = lowered.compile(), jax.jit(step).lower(*args).compile()
    actual, expected = fitted(*args), plain(*args)
    assert_close(actual, expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert a.sharding == b.sharding
    return fitted, plain


def plain_gradient(weights, xs):
    return jax.grad(loss)(weights, xs[0])


def gradient_of_a_region(weights, xs):
    in_region = jax.shard_map(lambda *args: jax.lax.psum(loss(*args), "x"), out_specs=P())
    return jax.grad(in_region)(weights, xs[0])


def sum_in_python(weights, xs):
    return jax.tree.map(jnp.add, *(jax.grad(loss)(weights, xs[i]) for i in range(2)))


def sum_in_a_scan(weights, xs):
    def add(total, x):
        return jax.tree.map(jnp.add, total, jax.grad(loss)(weights, x)), None

    zeros = [jax.reshard(jnp.zeros(w.shape), P(unreduced={"x"})) for w in weights]
    return jax.lax.scan(add, zeros, xs)[0]


@pytest.mark.parametrize(
    "gradient", [plain_gradient, gradient_of_a_region, sum_in_python, sum_in_a_scan]
)
def test_unreduced_gradient_is_summed_once(gradient):
    def step(weights, xs):
        return jax.reshard(gradient(jax.reshard(weights, P(reduced={"x"})), xs), P())

    with jax.set_mesh(jax.make_mesh((4,), ("x",), (AxisType.Explicit,))):
        both = compile_both(step, make_args(P(), P(None, "x"), batch=(2, 1024)))
    ours, theirs = (len(re.findall(r" all-reduce\(", one.as_text())) for one in both)
    assert ours == theirs == 1


@pytest.mark.parametrize(
    ("weight_spec", "between", "after"),
    [(P(), P("x", "y"), None), (P("y"), None, P("x")), (P(None, "y"), P("x"), None)],
    ids=["constrained between", "constrained after", "replicated between"],
)
def test_partly_manual_region(weight_spec, between, after):
    def constrain(x, spec):
        return x if spec is None else jax.lax.with_sharding_constraint(x, spec)

    def objective(weights, x):
        region = jax.shard_map(network, in_specs=(P(), P("x")), out_specs=P("x"), axis_names={"x"})
        x = constrain(region(weights[2:], constrain(region(weights[:2], x), between)), after)
        return (x**2).sum(), x

    with jax.set_mesh(jax.make_mesh((2, 2), ("x", "y"), (AxisType.Auto,) * 2)):
        compile_both(jax.grad(objective, (0, 1), has_aux=True), make_args(weight_spec, P("x")))
