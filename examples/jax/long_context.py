"""Trains a transformer, written as in a textbook, on sequences whose attention does not fit.

`python long_context.py [TOKENS]`. With the default of 32,768 tokens, the scores of one layer take
16 GiB, and `jax.jit` asks for several times that. A step takes a minute or two on a few CPU cores.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import optax

import ebb

LAYERS, HEADS, WIDTH, VOCABULARY = 2, 4, 32, 64
OPTIMIZER = optax.adam(1e-2)


def initialize(key: jax.Array) -> Any:
    keys = iter(jax.random.split(key, 1 + 4 * LAYERS))

    def matrix(rows: int, columns: int) -> jax.Array:
        return jax.random.normal(next(keys), (rows, columns)) / rows**0.5

    sizes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    return matrix(VOCABULARY, WIDTH), [[matrix(*size) for size in sizes] for _ in range(LAYERS)]


def attend(x: jax.Array) -> jax.Array:
    q, k, v = x.reshape(len(x), 3, HEADS, -1).swapaxes(0, 1)
    scores = jnp.einsum("qhd,khd->hqk", q, k) / q.shape[-1] ** 0.5
    scores = jnp.where(jnp.tri(len(x), dtype=bool), scores, -jnp.inf)
    return jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores), v).reshape(len(x), -1)


def find_loss(params: Any, tokens: jax.Array) -> jax.Array:
    embedding, blocks = params
    x = embedding[tokens]
    for qkv, out, up, down in blocks:
        x += attend(jax.nn.standardize(x) @ qkv) @ out
        x += jax.nn.gelu(jax.nn.standardize(x) @ up) @ down
    logits = x @ embedding.T
    return optax.softmax_cross_entropy_with_integer_labels(logits[:-1], tokens[1:]).mean()


def train_step(params: Any, state: Any, tokens: jax.Array) -> Any:
    loss, grads = jax.value_and_grad(find_loss)(params, tokens)
    updates, state = OPTIMIZER.update(grads, state)
    return optax.apply_updates(params, updates), state, loss


def main(length: int) -> None:
    params = initialize(jax.random.key(0))
    state, tokens = OPTIMIZER.init(params), jnp.arange(length) ** 2 % 61
    step = ebb.jit(train_step, budget=length * 16 * 1024, donate_argnums=(0, 1))
    for name, function in ("jax.jit", train_step), ("ebb.jit", step):
        peak = ebb.report(function, params, state, tokens).peak_bytes
        print(f"{name} needs {peak / 2**20:.1f} MiB", flush=True)
    for _ in range(3):
        params, state, loss = step(params, state, tokens)
        print(f"loss {loss:.5f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 32768)
