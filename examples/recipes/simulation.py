"""Finds the speed of sound in a plate from its echoes, under `jax.jit` and under `ebb.jit`.

The gradient goes through 1,000 steps of the wave equation, and `jax.jit` keeps a field for each.
"""

from typing import Any

import jax
import jax.numpy as jnp
import optax

import ebb

SIZE, STEPS, TIME_STEP = 96, 1000, 0.4
OPTIMIZER = optax.adam(2e-3)


def record_echoes(speed: jax.Array) -> jax.Array:
    """Strikes the middle of one edge, and listens along the opposite one."""

    def advance(fields: Any, force: jax.Array) -> Any:
        before, now = fields
        around = jnp.pad(now, 1)
        bend = around[2:, 1:-1] + around[:-2, 1:-1] + around[1:-1, 2:] + around[1:-1, :-2] - 4 * now
        after = (2 * now - before + (TIME_STEP * speed) ** 2 * bend).at[2, SIZE // 2].add(force)
        return (now, after), after[-3]

    time = jnp.arange(STEPS) / 20 - 3
    at_rest = jnp.zeros_like(speed)
    return jax.lax.scan(advance, (at_rest, at_rest), 10 * time * jnp.exp(-(time**2)))[1]


def train_step(speed: jax.Array, state: Any, heard: jax.Array) -> Any:
    loss, grads = jax.value_and_grad(lambda s: jnp.mean((record_echoes(s) - heard) ** 2))(speed)
    updates, state = OPTIMIZER.update(grads, state)
    return optax.apply_updates(speed, updates), state, loss


def train(name: str, step: Any) -> None:
    speed = jnp.ones((SIZE, SIZE))
    heard = record_echoes(speed.at[30:60, 40:70].set(0.9))
    state, losses = OPTIMIZER.init(speed), []
    memory = step.lower(speed, state, heard).compile().memory_analysis()
    for _ in range(5):
        speed, state, loss = step(speed, state, heard)
        losses.append(f"{loss:.5f}")
    print(f"{name}: temporaries {memory.temp_size_in_bytes / 2**20:.1f} MiB, losses", *losses)


if __name__ == "__main__":
    train("jax.jit", jax.jit(train_step, donate_argnums=(0, 1)))
    train("ebb.jit", ebb.jit(train_step, budget="6MiB", donate_argnums=(0, 1)))
