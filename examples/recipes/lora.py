"""Fine-tunes a pretrained GPT-2 with LoRA, under `jax.jit` and under `ebb.jit`.

`python lora.py [CHECKPOINT [TEXT_FILE]]`. The checkpoint is a folder, or a GPT-2 of any size on the
Hugging Face hub; the default is distilbert/distilgpt2, of 350 MB. The default text is the licence.
"""

import json
import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import optax
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import ebb

LENGTH, RANK, STEPS = 512, 8, 3
OPTIMIZER = optax.adam(2e-3)


def fetch(checkpoint: str, name: str) -> str:
    folder = Path(checkpoint)
    return str(folder / name) if folder.is_dir() else hf_hub_download(checkpoint, name)


def find_loss(adapters: Any, frozen: Any, tokens: jax.Array, heads: int) -> jax.Array:
    def normalize(name: str, x: jax.Array) -> jax.Array:
        return jax.nn.standardize(x) * frozen[f"{name}.weight"] + frozen[f"{name}.bias"]

    def project(name: str, x: jax.Array) -> jax.Array:
        return x @ frozen[f"{name}.weight"] + frozen[f"{name}.bias"]

    inputs = tokens[:-1]
    x = frozen["wte.weight"][inputs] + frozen["wpe.weight"][: len(inputs)]
    for layer, (down, up) in enumerate(adapters):
        h = normalize(f"h.{layer}.ln_1", x)
        qkv = project(f"h.{layer}.attn.c_attn", h) + h @ down @ up
        q, k, v = qkv.reshape(len(x), 3, heads, -1).swapaxes(0, 1)
        h = jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
        x += project(f"h.{layer}.attn.c_proj", h)
        h = project(f"h.{layer}.mlp.c_fc", normalize(f"h.{layer}.ln_2", x))
        x += project(f"h.{layer}.mlp.c_proj", jax.nn.gelu(h))
    logits = normalize("ln_f", x) @ frozen["wte.weight"].T
    return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[1:]).mean()


def train_step(adapters: Any, state: Any, frozen: Any, tokens: jax.Array, heads: int) -> Any:
    loss, grads = jax.value_and_grad(find_loss)(adapters, frozen, tokens, heads)
    updates, state = OPTIMIZER.update(grads, state)
    return optax.apply_updates(adapters, updates), state, loss


def train(name: str, step: Any, config: Any, frozen: Any, tokens: jax.Array) -> None:
    width, heads = config["n_embd"], config["n_head"]
    adapters = [
        (jax.random.normal(key, (width, RANK)) / width**0.5, jnp.zeros((RANK, 3 * width)))
        for key in jax.random.split(jax.random.key(0), config["n_layer"])
    ]
    state, losses = OPTIMIZER.init(adapters), []
    memory = step.lower(adapters, state, frozen, tokens, heads).compile().memory_analysis()
    for _ in range(STEPS):
        adapters, state, loss = step(adapters, state, frozen, tokens, heads)
        losses.append(f"{loss:.5f}")
    print(f"{name}: temporaries {memory.temp_size_in_bytes / 2**20:.1f} MiB, losses", *losses)


def main(checkpoint: str = "distilbert/distilgpt2", text: str | None = None) -> None:
    config = json.loads(Path(fetch(checkpoint, "config.json")).read_text())
    weights = load_file(fetch(checkpoint, "model.safetensors"))
    # The frozen weights are an argument, since a closure would make them constants of the program.
    frozen = {name.removeprefix("transformer."): jnp.array(w) for name, w in weights.items()}
    words = Path(text or Path(__file__).parents[2] / "LICENSE").read_text().split()
    tokenizer = Tokenizer.from_file(fetch(checkpoint, "tokenizer.json")).compile()
    tokens = jnp.array(tokenizer.encode(" ".join(words)).ids[: LENGTH + 1])

    options: dict[str, Any] = {"donate_argnums": (0, 1), "static_argnames": "heads"}
    train("jax.jit", jax.jit(train_step, **options), config, frozen, tokens)
    train("ebb.jit", ebb.jit(train_step, budget="65%", **options), config, frozen, tokens)


if __name__ == "__main__":
    main(*sys.argv[1:])
