"""Writes transformer.mlir: one training step of a small language model, as JAX exports it."""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

LAYERS, BATCH, LENGTH, WIDTH, HEADS, VOCABULARY = 4, 16, 1024, 512, 8, 256

Params = tuple[Array, list[dict[str, Array]]]


def norm(x: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-5)


def block(p: dict[str, Array], x: Array) -> Array:
    q, k, v = jnp.split((norm(x) @ p["qkv"]).reshape(BATCH, LENGTH, HEADS, -1), 3, -1)
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) * (WIDTH // HEADS) ** -0.5
    weights = jax.nn.softmax(jnp.where(jnp.tri(LENGTH, dtype=bool), scores, -1e9))
    x = x + jnp.einsum("bhqk,bkhd->bqhd", weights, v).reshape(x.shape) @ p["out"]
    return x + jax.nn.relu(norm(x) @ p["up"]) @ p["down"]


def loss(params: Params, tokens: Array, labels: Array) -> Array:
    embedding, blocks = params
    x = embedding[tokens]
    for p in blocks:
        x = block(p, x)
    log_probs = jax.nn.log_softmax(norm(x) @ embedding.T)
    return -jnp.take_along_axis(log_probs, labels[..., None], -1).mean()


def step(params: Params, tokens: Array, labels: Array) -> tuple[Params, Array]:
    value, grads = jax.value_and_grad(loss)(params, tokens, labels)
    return jax.tree.map(lambda p, g: p - 0.01 * g, params, grads), value


def main() -> None:
    def matrix(rows: int, columns: int) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((rows, columns), jnp.float32)

    one = {
        "qkv": matrix(WIDTH, 3 * WIDTH),
        "out": matrix(WIDTH, WIDTH),
        "up": matrix(WIDTH, 4 * WIDTH),
        "down": matrix(4 * WIDTH, WIDTH),
    }
    params = matrix(VOCABULARY, WIDTH), [one] * LAYERS
    tokens = jax.ShapeDtypeStruct((BATCH, LENGTH), jnp.int32)
    # Locations name a source file without its folder.
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    lowered = jax.jit(step, donate_argnums=0).lower(params, tokens, tokens)
    Path(__file__).with_suffix(".mlir").write_text(lowered.as_text(debug_info=True))


if __name__ == "__main__":
    main()
