"""Trains a PyTorch model through torchax, under `jax.jit` and under `ebb.jit`."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
import torch
import torchax
from torch import nn

import ebb

LAYERS, BATCH, LENGTH, WIDTH, VOCABULARY = 3, 8, 256, 32, 64


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(x).reshape(BATCH, LENGTH, 12, -1).transpose(1, 2).chunk(3, dim=1)
        heads = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(heads.transpose(1, 2).reshape(x.shape))
        return x + self.mlp(x)


torch.manual_seed(0)
MODEL = nn.Sequential(
    nn.Embedding(VOCABULARY, WIDTH), *(Block() for _ in range(LAYERS)), nn.Linear(WIDTH, VOCABULARY)
)
# From here on the model is a JAX function of its weights.
WEIGHTS, apply_model = torchax.extract_jax(MODEL)
OPTIMIZER = optax.adam(1e-2)


def train_step(weights: Any, state: Any, tokens: jax.Array) -> Any:
    def find_loss(weights: Any) -> jax.Array:
        logits = apply_model(weights, (tokens[:, :-1],))
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    loss, grads = jax.value_and_grad(find_loss)(weights)
    updates, state = OPTIMIZER.update(grads, state)
    return optax.apply_updates(weights, updates), state, loss


def train(name: str, step: Any) -> None:
    weights = jax.tree.map(jnp.copy, WEIGHTS)
    state = OPTIMIZER.init(weights)
    tokens = jnp.arange(BATCH * (LENGTH + 1)).reshape(BATCH, -1) * 7 % VOCABULARY
    memory = step.lower(weights, state, tokens).compile().memory_analysis()
    losses = []
    for _ in range(5):
        weights, state, loss = step(weights, state, tokens)
        losses.append(f"{loss:.5f}")
    print(f"{name}: temporaries {memory.temp_size_in_bytes / 2**20:.1f} MiB, losses", *losses)


if __name__ == "__main__":
    train("jax.jit", jax.jit(train_step, donate_argnums=(0, 1)))
    train("ebb.jit", ebb.jit(train_step, budget="24MiB", donate_argnums=(0, 1)))
