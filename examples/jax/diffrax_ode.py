"""Trains a neural ODE written with Diffrax, under `jax.jit` and under `ebb.jit`."""

from itertools import pairwise
from typing import Any

import diffrax
import jax
import jax.numpy as jnp
import optax

import ebb

BATCH, WIDTHS = 1024, (2, *[64] * 8, 2)
TIMES = jnp.linspace(0, 1, 5)
OPTIMIZER = optax.adam(3e-3)


def field(time: Any, y: jax.Array, weights: list[jax.Array]) -> jax.Array:
    for w in weights[:-1]:
        y = jax.nn.silu(y @ w)
    return y @ weights[-1]


def loss(weights: list[jax.Array], paths: jax.Array) -> jax.Array:
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(field),
        diffrax.Tsit5(),
        t0=0,
        t1=1,
        dt0=0.25,
        y0=paths[0],
        args=weights,
        saveat=diffrax.SaveAt(ts=TIMES),
        max_steps=16,
    )
    return jnp.mean((solution.ys - paths) ** 2)


def train_step(weights: list[jax.Array], state: Any, paths: jax.Array) -> Any:
    value, grads = jax.value_and_grad(loss)(weights, paths)
    updates, state = OPTIMIZER.update(grads, state)
    return optax.apply_updates(weights, updates), state, value


def train(name: str, step: Any) -> None:
    start, *keys = jax.random.split(jax.random.key(0), len(WIDTHS))
    shapes = pairwise(WIDTHS)
    weights = [jax.nn.initializers.he_normal()(k, s) for k, s in zip(keys, shapes, strict=True)]
    state = OPTIMIZER.init(weights)
    # Points that circle the origin.
    points = jax.random.normal(start, (BATCH,), jnp.complex64) * jnp.exp(1j * TIMES[:, None])
    paths = jnp.stack([points.real, points.imag], -1)
    memory = step.lower(weights, state, paths).compile().memory_analysis()
    losses = []
    for _ in range(5):
        weights, state, value = step(weights, state, paths)
        losses.append(f"{value:.5f}")
    print(f"{name}: temporaries {memory.temp_size_in_bytes / 2**20:.1f} MiB, losses", *losses)


if __name__ == "__main__":
    train("jax.jit", jax.jit(train_step, donate_argnums=(0, 1)))
    train("ebb.jit", ebb.jit(train_step, budget="60%", donate_argnums=(0, 1)))
