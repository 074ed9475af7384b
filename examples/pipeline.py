"""Writes pipeline.mlir: a training step in three stages, each on a device of its own."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

LAYERS, MICROBATCHES, BATCH, WIDTH = 4, 2, 1024, 64
# The first stage stays with the entry function, on cpu:0.
DEVICES = {"middle": "cpu:1", "middle_gradient": "cpu:1", "last": "cpu:2"}


def stage(weights: Array, x: Array) -> Array:
    for layer in range(LAYERS):
        x = x + jnp.tanh(x @ weights[layer])
    return x


@jax.jit
def first(weights: Array, x: Array) -> Array:
    return stage(weights, x)


@jax.jit
def first_gradient(weights: Array, x: Array, gradient: Array) -> Array:
    return jax.vjp(stage, weights, x)[1](gradient)[0]


@jax.jit
def middle(weights: Array, x: Array) -> Array:
    return stage(weights, x)


@jax.jit
def middle_gradient(weights: Array, x: Array, gradient: Array) -> tuple[Array, Array]:
    return jax.vjp(stage, weights, x)[1](gradient)


@jax.jit
def last(weights: Array, x: Array, y: Array) -> tuple[Array, tuple[Array, Array]]:
    def loss(weights: Array, x: Array) -> Array:
        return jnp.mean((stage(weights, x) - y) ** 2)

    return jax.value_and_grad(loss, argnums=(0, 1))(weights, x)


def step(weights: list[Array], xs: list[Array], ys: list[Array]) -> tuple[list[Array], Array]:
    """A stage takes the next microbatch while the following one works on this."""
    inputs, hidden = [], []
    for x in xs:
        inputs.append(first(weights[0], x))
        hidden.append(middle(weights[1], inputs[-1]))
    ends = [last(weights[2], x, y) for x, y in zip(hidden, ys, strict=True)]
    middles = [middle_gradient(weights[1], x, e[1][1]) for x, e in zip(inputs, ends, strict=True)]
    firsts = [first_gradient(weights[0], x, m[1]) for x, m in zip(xs, middles, strict=True)]
    gradients = firsts, [m[0] for m in middles], [e[1][0] for e in ends]
    updated = [w - 0.01 * sum(g[1:], g[0]) for w, g in zip(weights, gradients, strict=True)]
    return updated, sum((e[0] for e in ends[1:]), ends[0][0]) / MICROBATCHES


def main() -> None:
    weights = [jax.ShapeDtypeStruct((LAYERS, WIDTH, WIDTH), jnp.float32)] * 3
    batches = [jax.ShapeDtypeStruct((BATCH, WIDTH), jnp.float32)] * MICROBATCHES
    text = jax.jit(step, donate_argnums=0).lower(weights, batches, batches).as_text()
    for name, device in DEVICES.items():
        text = re.sub(rf"\bcall @{name}\(", f'ebb.remote_call @{name} on "{device}" (', text)
    Path(__file__).with_suffix(".mlir").write_text(text)


if __name__ == "__main__":
    main()
