"""Small training steps, and measures that do not come from ebb."""

import jax
import jax.numpy as jnp
import numpy as np

LAYERS, BATCH, WIDTH = 6, 512, 32


def dense(w, x):
    return x + jnp.tanh(x @ w)  # The line that holds the memory.


def make_step(layer=dense):
    def loss(weights, x):
        for w in weights:
            x = layer(w, x)
        return jnp.mean(x**2)

    return descend(loss)


def descend(loss):
    def step(weights, x):
        value, grads = jax.value_and_grad(loss)(weights, x)
        return jax.tree.map(lambda w, g: w - 0.1 * g, weights, grads), value

    return step


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 0.2, shape).astype(np.float32)


def make_args(batch=BATCH):
    return [normal(WIDTH, WIDTH, seed=i) for i in range(LAYERS)], normal(batch, WIDTH)


def make_shapes(batch=BATCH):
    weight, x = (jax.ShapeDtypeStruct((rows, WIDTH), jnp.float32) for rows in (WIDTH, batch))
    return [weight] * LAYERS, x


def peak(function, *args, **kwargs):
    return count_peak(function.lower(*args, **kwargs).compile())


def count_peak(compiled):
    figures = compiled.memory_analysis()
    return (
        figures.argument_size_in_bytes
        + figures.output_size_in_bytes
        - figures.alias_size_in_bytes
        + figures.temp_size_in_bytes
    )


def assert_close(actual, expected):
    assert jax.tree.structure(actual) == jax.tree.structure(expected)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)
