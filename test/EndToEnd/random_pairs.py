"""Seeded random losses on matrices that are far larger than what they are computed from."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from splitting import normal

EXTENTS = [37, 48, 53, 60, 67, 91, 96]


def standardize(x, axis):
    return (x - x.mean(axis, keepdims=True)) * lax.rsqrt(x.var(axis, keepdims=True) + 1)


def make_pairs(rng):
    return [
        lambda a, b: a @ b.T,
        lambda a, b: jnp.exp(-((a[:, None] - b) ** 2).sum(-1) / 4),
        lambda a, b: jnp.tanh(a[:, None] * b) @ jnp.arange(1.0, 4.0),
        lambda a, b: jnp.sin(b @ a.T).T,
    ][rng.integers(4)]


def make_step(rng):
    """Returns a function from a matrix, another of its shape and the points to a new matrix."""
    axis, key = int(rng.integers(2)), jax.random.key(rng.integers(99))
    along = lambda x, dim: lax.broadcasted_iota(int, x.shape, dim)  # noqa: E731
    steps = [
        lambda x, y, a, b: jnp.tanh(x) * y + x,
        lambda x, y, a, b: jnp.maximum(x, 0.5 * y + 0.01),
        lambda x, y, a, b: 4 * jax.nn.softmax(x, axis) + y,
        lambda x, y, a, b: x - jax.nn.logsumexp(x, axis, keepdims=True) + 4,
        lambda x, y, a, b: standardize(x, axis),
        lambda x, y, a, b: standardize(x, None),
        lambda x, y, a, b: jnp.where(along(x, 0) >= along(x, 1), x, -y),
        lambda x, y, a, b: x * jax.random.bernoulli(key, 0.8, x.shape),
        lambda x, y, a, b: jnp.cumsum(x, axis) / x.shape[axis] + y,
        lambda x, y, a, b: jnp.tanh(x @ b / 8) @ b.T,
        lambda x, y, a, b: a @ jnp.tanh(a.T @ x / 8),
        lambda x, y, a, b: x * jnp.tanh(y.max(axis, keepdims=True)),
        lambda x, y, a, b: jnp.pad(jnp.sin(x[:-2, :-1]), ((0, 2), (0, 1))) + y,
        lambda x, y, a, b: jnp.roll(x, 1, axis) + y,
        lambda x, y, a, b: x.at[jnp.arange(len(x)), jnp.arange(len(x)) % 5].set(1.0),
        lambda x, y, a, b: jnp.sin(x.reshape(-1)).reshape(x.shape),
        lambda x, y, a, b: jax.checkpoint(lambda x: jnp.sin(x) * x)(x),
        lambda x, y, a, b: lax.cond(a.sum() > 0, jnp.sin, jnp.tanh, x),
        lambda x, y, a, b: lax.fori_loop(0, 3, lambda _, z: jnp.tanh(z + y), x),
    ]
    return steps[rng.integers(len(steps))]


def make_sink(rng):
    axis = int(rng.integers(2))
    sinks = [
        lambda x, a, b: jnp.sin(x @ b / 8).sum(),
        lambda x, a, b: jnp.sin(x.T @ a / 8).sum(),
        lambda x, a, b: jax.nn.logsumexp(x, axis).sum(),
        lambda x, a, b: jnp.sin(x.mean(axis)).sum(),
        lambda x, a, b: (x**2).mean(),
        lambda x, a, b: x[jnp.arange(len(x)), jnp.arange(len(x)) % 7].sum(),
        lambda x, a, b: jnp.sin(jax.ops.segment_sum(x, jnp.arange(len(x)) % 3, 3) / 8).sum(),
    ]
    return sinks[rng.integers(len(sinks))]


def make_layer(rng):
    pairs = [make_pairs(rng) for _ in range(2)]
    steps = [(make_step(rng), rng.integers(99)) for _ in range(rng.integers(1, 5))]
    sinks = [(make_sink(rng), rng.integers(99)) for _ in range(rng.integers(1, 3))]

    def layer(a, b):
        values = [pair(a, b) for pair in pairs]
        for step, other in steps:
            values.append(step(values[-1], values[other % len(values)], a, b))
        loss = sum(sink(values[-1 - which % 2], a, b) for sink, which in sinks)
        return a + jnp.tanh(values[-1] @ b / 16), loss

    return layer


def make(seed):
    """Returns the loss with its gradient, and the arguments."""
    rng = np.random.default_rng(seed)
    first, second, is_scan = make_layer(rng), make_layer(rng), rng.random() < 0.3

    def loss(a, b):
        if is_scan:
            a, losses = lax.scan(lambda a, scale: first(a, b * scale), a, jnp.array([1, 0.5, -1]))
            return losses.sum() + jnp.sin(a).sum()
        a, total = first(a, b)
        return total + (second(a, b)[1] if seed % 2 else jnp.sin(a).sum())

    rows, columns = (int(extent) for extent in rng.choice(EXTENTS, 2))
    args = normal(rows, 3, seed=seed), normal(columns, 3, seed=seed + 1)
    return jax.value_and_grad(loss, (0, 1)), args
