"""Results are placed and typed as under jax.jit, both on the first call and on later ones."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.layout import Format, Layout
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import ebb
from steps import assert_close, make_args, make_step

STEP = make_step(lambda w, x: x + jnp.tanh(jnp.sin(x @ w)))
MESH = Mesh(np.array(jax.devices()), "data")
ROWS, SECOND = NamedSharding(MESH, P("data")), jax.device_put(0, jax.devices()[1]).sharding
ON_HOST = ROWS.with_memory_kind("pinned_host")
BY_COLUMNS = Format(Layout((1, 0)), SECOND)


def function(weights, x, key, scale):
    weights, loss = STEP(
        weights, jax.device_put(x, jax.memory.Space.Device) if is_on_host(x) else x
    )
    return x, weights[0], loss, jax.random.split(key), 2 * scale, 1, np.ones(2, np.float32)


def is_on_host(x):
    return jax.typeof(x).memory_space == jax.memory.Space.Host


def describe(array):
    layout = None if jnp.issubdtype(array.dtype, jax.dtypes.prng_key) else array.format.layout
    return jax.typeof(array), array.sharding, array.sharding.memory_kind, array.committed, layout


# Where `x` is, and where its copy in the result is asked for.
CASES = {
    "uncommitted": (None, None),
    "committed": (SECOND, None),
    "sharded": (ROWS, None),
    "to a mesh": (None, ROWS),
    "from the host": (ON_HOST, None),
    "to the host": (ROWS, ON_HOST),
    "from a layout": (BY_COLUMNS, None),
    "to a layout": (SECOND, BY_COLUMNS),
}


@pytest.mark.parametrize("name", CASES)
def test_results_are_those_of_jit(name):
    source, target = CASES[name]
    weights, x = make_args()
    args = weights, jax.device_put(x, source), jax.random.key(0), 3.0
    options = {"out_shardings": (target, *[None] * 6)} if target else {}
    step = ebb.jit(function, budget="min", **options)
    expected = jax.jit(function, **options)(*args)
    lowered = step.lower(*args)
    assert "optimization_barrier" in lowered.as_text()
    for call in step, step, lowered.compile():
        actual = call(*args)
        assert list(map(describe, actual)) == list(map(describe, expected))
        assert_close(actual[:3], expected[:3])


def test_each_call_goes_where_jit_would_send_it():
    def add(x):
        jax.debug.callback(lambda: None)  # Such a step is dispatched in Python.
        return x + 1

    def call(step):
        results = [step(np.ones(4)), step(jnp.ones(4)), step(jax.device_put(jnp.ones(4), SECOND))]
        with jax.default_device(jax.devices()[2]):
            results.append(step(np.ones(4)))
        for devices in jax.devices(), jax.devices()[::-1]:
            with jax.set_mesh(Mesh(np.array(devices), "data")):
                results.append(step(np.ones(4)))
        return list(map(describe, results))

    for each in add, jnp.negative:
        assert call(ebb.jit(each, budget="1MB")) == call(jax.jit(each))
