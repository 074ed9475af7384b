"""Random training steps that are full of discrete decisions: maxima, masks, routing and sorts."""

import random

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

ROWS, WIDTH, DEPTH = 64, 8, 3


def column(values):
    return values[:, None]


def hard_maximum(y, _):
    return y * (y == y.max(-1, keepdims=True))


def scaled_maximum(y, _):
    return y * (0.3 * y >= 0.3 * y.max(-1, keepdims=True))


def label_rank(y, _):
    """The label's score is looked up by a one-hot product."""
    label = np.eye(WIDTH, dtype=y.dtype)[np.arange(ROWS) % WIDTH]
    return y * (y >= column(jnp.einsum("ij,ij->i", y, label)))


def added_maximum(y, _):
    return y * (y + -y.max(-1, keepdims=True) >= 0)


def top_two(y, _):
    return jnp.where(y >= lax.top_k(y, 2)[0][:, 1:], y, 0)


def above_median(y, _):
    return jnp.where(y >= lax.stop_gradient(jnp.sort(y)[:, 3:4]), y, 0.1 * y)


def routed(y, u):
    gates, experts = lax.top_k(y, 2)
    return column((jnp.take_along_axis(u, experts, -1) * gates).sum(-1)) + u


def steep_softmax(y, u):
    return u * jax.nn.softmax(lax.stop_gradient(1e9 * y + u))


def distance_from_least(y, u):
    return u * jnp.sqrt(lax.stop_gradient(y - y.min(-1, keepdims=True)))


def clipped_objective(y, u):
    """Where nothing is clipped, the two sides differ by rounding alone, as in PPO's value loss."""
    return 0.2 * jnp.maximum(y**2, (u + jnp.clip(y - u, -0.7, 0.7)) ** 2)


def segment_maximum(y, _):
    segments = np.arange(ROWS) % 12
    return jax.ops.segment_max(y, segments, 12)[segments] - y


def peaks(y, _):
    return y * (
        y == lax.reduce_window(lax.stop_gradient(y), -jnp.inf, lax.max, (3, 1), (1, 1), "SAME")
    )


def in_branch(y, u):
    """The maximum is taken outside, and tested inside."""
    top = y.max(-1, keepdims=True)
    return lax.cond(u[0, 0] > -9, lambda y, top: y * (y == top), lambda y, top: y + top, y, top)


def from_loop(y, _):
    """The maximum is taken inside, and tested outside."""
    top, _ = lax.scan(lambda top, row: (jnp.maximum(top, row), None), y[0], y[:4])
    return y.at[:4].multiply(1.0 + (y[:4] == top))


DECISIONS = [
    lambda y, u: column(y.max(-1)) + u,
    lambda y, u: y.min(0) * u,
    lambda y, _: y / column(jnp.abs(y).max(-1)),
    lambda y, _: jnp.maximum(y, 0),
    lambda y, u: jnp.minimum(y, 0.5 * u),
    lambda y, _: jnp.clip(y, -0.5, 0.5),
    lambda y, u: jnp.clip(y, u.min(), u.max()),
    lambda y, _: lax.cummax(y, axis=1),
    lambda y, _: jnp.sort(y),
    lambda y, u: jnp.take_along_axis(u, column(y.argmax(-1)), -1) + y,
    hard_maximum,
    scaled_maximum,
    label_rank,
    added_maximum,
    top_two,
    above_median,
    routed,
    steep_softmax,
    distance_from_least,
    clipped_objective,
    segment_maximum,
    peaks,
    in_branch,
    from_loop,
]


def in_python(layer, x, weights):
    extras = []
    for one in zip(*weights, strict=True):
        x, extra = layer(x, one)
        extras.append(extra)
    return x, jnp.stack(extras)


def in_branches(layer, x, weights):
    def taken(x, one):
        return lax.cond(x[0, 0] < 99, layer, lambda x, _: (x, x[:, 0]), x, one)

    return in_python(taken, x, weights)


def in_scan(layer, x, weights):
    return lax.scan(layer, x, weights)


def in_checkpointed_scan(layer, x, weights):
    return lax.scan(jax.checkpoint(layer), x, weights)


def make(seed):
    """Returns a gradient and its arguments. Consecutive seeds go through all of `DECISIONS`."""
    choose = random.Random(seed).choice
    first, second = DECISIONS[seed % len(DECISIONS)], choose(DECISIONS)
    repeat = choose([in_python, in_python, in_branches, in_scan, in_scan, in_checkpointed_scan])
    smooth = choose([jnp.tanh, jnp.sin, jax.nn.gelu])
    sums_by_scatter = choose([False, False, True])

    def layer(x, weights):
        w, gain = weights
        u = smooth(x @ w) * gain
        y = x.at[np.arange(ROWS) // 2].add(u) if sums_by_scatter else u + x
        z = first(y, u)
        return 0.4 * (u @ w.T + z @ w + x), second(z * gain + y, u)[:, :2].sum(-1)

    def loss(weights, x):
        x, extras = repeat(layer, x, weights)
        return jnp.sin(extras).mean() + (x**2).mean()

    normal = np.random.default_rng(seed).normal
    weights = normal(size=(DEPTH, WIDTH, WIDTH)) / 3, 1 + 0.1 * normal(size=(DEPTH, WIDTH))
    return jax.grad(loss), jax.tree.map(np.float32, (weights, normal(size=(ROWS, WIDTH))))
