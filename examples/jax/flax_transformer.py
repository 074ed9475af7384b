"""Trains a small language model written with Flax NNX, under `nnx.jit` and under `ebb.jit`."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import nnx

import ebb

LAYERS, BATCH, LENGTH, WIDTH, VOCABULARY = 4, 8, 128, 32, 64


class Block(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.norm1, self.norm2 = nnx.LayerNorm(WIDTH, rngs=rngs), nnx.LayerNorm(WIDTH, rngs=rngs)
        self.attention = nnx.MultiHeadAttention(4, WIDTH, decode=False, rngs=rngs)
        self.up = nnx.Linear(WIDTH, 4 * WIDTH, rngs=rngs)
        self.down = nnx.Linear(4 * WIDTH, WIDTH, rngs=rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:
        x = x + self.attention(self.norm1(x), mask=jnp.tri(LENGTH, dtype=bool))
        return x + self.dropout(self.down(nnx.gelu(self.up(self.norm2(x)))))


class Transformer(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        self.embed = nnx.Embed(VOCABULARY, WIDTH, rngs=rngs)
        self.blocks = nnx.Sequential(*(Block(rngs) for _ in range(LAYERS)))

    def __call__(self, tokens: jax.Array) -> jax.Array:
        return self.embed.attend(self.blocks(self.embed(tokens)))


def train_step(model: Transformer, optimizer: nnx.Optimizer, tokens: jax.Array) -> jax.Array:
    def loss(model: Transformer) -> jax.Array:
        logits = model(tokens[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    value, grads = nnx.value_and_grad(loss)(model)
    optimizer.update(model, grads)
    return value


def train(name: str, step: Any) -> None:
    model = Transformer(nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.adam(1e-2), wrt=nnx.Param)
    tokens = jnp.arange(BATCH * (LENGTH + 1)).reshape(BATCH, -1) * 7 % VOCABULARY
    memory = step.lower(model, optimizer, tokens).compile().memory_analysis()
    losses = [f"{step(model, optimizer, tokens):.5f}" for _ in range(5)]
    print(f"{name}: temporaries {memory.temp_size_in_bytes / 2**20:.1f} MiB, losses", *losses)


if __name__ == "__main__":
    train("nnx.jit", nnx.jit(train_step, donate_argnums=(0, 1)))
    train("ebb.jit", ebb.jit(train_step, budget="16MiB", donate_argnums=(0, 1)))
