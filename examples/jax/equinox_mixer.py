"""Trains an MLP-Mixer written with Equinox, under `eqx.filter_jit` and under `ebb.jit`."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax

import ebb

LAYERS, BATCH, PATCHES, WIDTH, CLASSES = 6, 32, 64, 32, 10
OPTIMIZER = optax.adam(3e-3)


class Block(eqx.Module):
    norm: eqx.nn.LayerNorm
    across: eqx.nn.MLP
    within: eqx.nn.MLP

    def __init__(self, key: jax.Array) -> None:
        first, second = jax.random.split(key)
        self.norm = eqx.nn.LayerNorm(WIDTH)
        self.across = eqx.nn.MLP(PATCHES, PATCHES, 2 * PATCHES, 1, jax.nn.gelu, key=first)
        self.within = eqx.nn.MLP(WIDTH, WIDTH, 4 * WIDTH, 1, jax.nn.gelu, key=second)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x + jax.vmap(self.across, 1, 1)(jax.vmap(self.norm)(x))
        return x + jax.vmap(self.within)(x)


class Mixer(eqx.Module):
    blocks: list[Block]
    head: eqx.nn.Linear

    def __init__(self, key: jax.Array) -> None:
        last, *keys = jax.random.split(key, LAYERS + 1)
        self.blocks = [Block(key) for key in keys]
        self.head = eqx.nn.Linear(WIDTH, CLASSES, key=last)

    def __call__(self, x: jax.Array) -> jax.Array:
        for block in self.blocks:
            x = block(x)
        return self.head(x.mean(0))


def train_step(model: Mixer, state: Any, images: jax.Array, labels: jax.Array) -> Any:
    def loss(model: Mixer) -> jax.Array:
        logits = jax.vmap(model)(images)
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    value, grads = eqx.filter_value_and_grad(loss)(model)
    updates, state = OPTIMIZER.update(grads, state)
    return eqx.apply_updates(model, updates), state, value


def train(name: str, step: Any) -> None:
    model = Mixer(jax.random.key(0))
    state = OPTIMIZER.init(eqx.filter(model, eqx.is_array))
    images = jax.random.normal(jax.random.key(1), (BATCH, PATCHES, WIDTH))
    labels = jnp.arange(BATCH) % CLASSES
    compiled = step.lower(model, state, images, labels).compile()
    # Equinox wraps JAX's object.
    memory = getattr(compiled, "compiled", compiled).memory_analysis()
    losses = []
    for _ in range(5):
        model, state, loss = step(model, state, images, labels)
        losses.append(f"{loss:.5f}")
    print(f"{name}: temporaries {memory.temp_size_in_bytes / 2**20:.1f} MiB, losses", *losses)


if __name__ == "__main__":
    train("eqx.filter_jit", eqx.filter_jit(train_step))
    train("ebb.jit", ebb.jit(train_step, budget="50%"))
