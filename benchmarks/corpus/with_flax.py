"""Flax: linen and NNX."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array

from .common import (
    KEY,
    Function,
    Program,
    Tree,
    cross_entropy,
    floats,
    gradient,
    ints,
    mean_square,
    training,
)


class Layer(nn.Module):
    """A module made of a function that creates its submodules inline."""

    body: Function

    @nn.compact
    def __call__(self, *args: Tree) -> Tree:
        return self.body(*args)


def block(by_hand: bool, body: Function) -> Any:
    return (nn.remat(Layer) if by_hand else Layer)(body)


def train(loss: Function, *batch: Tree) -> Program:
    model = Layer(loss)
    return training(model.apply, jax.eval_shape(model.init, KEY, *batch), *batch)


def feed_forward(x: Array, dtype: Any = None) -> Array:
    width = x.shape[-1]
    return nn.Dense(width, dtype=dtype)(nn.gelu(nn.Dense(4 * width, dtype=dtype)(x)))


def encoder(x: Array, mask: Array | None = None) -> Array:
    attend = nn.MultiHeadDotProductAttention(8, dtype=x.dtype)
    x += attend(nn.LayerNorm(dtype=x.dtype)(x), mask=mask)
    return x + feed_forward(nn.LayerNorm(dtype=x.dtype)(x), x.dtype)


def decoder(x: Array) -> Array:
    return encoder(x, nn.make_causal_mask(x[:1, :, 0]))


def densenet(by_hand: bool) -> Program:
    def layer(*features: Array) -> Array:
        x = nn.relu(nn.GroupNorm(8)(jnp.concatenate(features, -1)))
        return nn.Conv(32, (3, 3))(nn.relu(nn.Conv(128, (1, 1))(x)))

    def loss(x: Array, labels: Array) -> Array:
        features = [nn.Conv(64, (3, 3))(x)]
        for _ in range(8):
            features.append(block(by_hand, layer)(*features))
        return cross_entropy(nn.Dense(100)(jnp.concatenate(features, -1).mean((1, 2))), labels)

    return train(loss, floats(128, 56, 56, 3), ints(128))


def transformer(by_hand: bool) -> Program:
    def loss(tokens: Array, labels: Array) -> Array:
        embed = nn.Embed(8192, 512)
        x = embed(tokens)
        for _ in range(4):
            x = block(by_hand, decoder)(x)
        return cross_entropy(embed.attend(nn.LayerNorm()(x)), labels)

    return train(loss, ints(16, 1024), ints(16, 1024))


def scanned_transformer(by_hand: bool) -> Program:
    def loss(tokens: Array, labels: Array) -> Array:
        stack = nn.scan(
            nn.remat(Layer, prevent_cse=False) if by_hand else Layer,
            variable_axes={"params": 0},
            split_rngs={"params": True},
            length=12,
        )
        x = nn.Embed(8192, 512, dtype=jnp.bfloat16)(tokens)
        x, _ = stack(lambda x, _: (decoder(x), None))(x, None)
        return cross_entropy(nn.Dense(8192)(x), labels)

    return train(loss, ints(16, 512), ints(16, 512))


def vit(by_hand: bool) -> Program:
    def loss(images: Array, labels: Array) -> Array:
        x = nn.Conv(384, (16, 16), 16)(images).reshape(len(images), -1, 384)
        x += nn.Embed(196, 384)(jnp.arange(196))
        for _ in range(4):
            x = block(by_hand, encoder)(x)
        return cross_entropy(nn.Dense(1000)(nn.LayerNorm()(x).mean(1)), labels)

    return train(loss, floats(128, 224, 224, 3), ints(128))


def mixture_of_experts(by_hand: bool) -> Program:
    experts, capacity = 8, 160

    def layer(x: Array) -> Array:
        h = nn.RMSNorm()(x)
        gates, chosen = jax.lax.top_k(nn.softmax(nn.Dense(experts)(h)), 2)
        chosen = nn.one_hot(chosen, experts)
        routed = chosen.sum(2)
        # A token beyond its expert's capacity gets no slot, and is dropped.
        slots = nn.one_hot(routed.cumsum(1).astype(int) - 1, capacity) * routed[..., None]
        each = nn.vmap(Layer, variable_axes={"params": 0}, split_rngs={"params": True})
        h = each(feed_forward)(jnp.einsum("bsec,bsd->ebcd", slots, h))
        weights = (gates[..., None] * chosen).sum(2)
        return x + jnp.einsum("bsec,ebcd->bsd", slots * weights[..., None], h)

    def loss(x: Array) -> Array:
        for _ in range(4):
            x = block(by_hand, layer)(x)
        return mean_square(x)

    return train(loss, floats(64, 512, 256))


def unet(by_hand: bool) -> Program:
    def conv(x: Array, width: int) -> Array:
        return nn.silu(nn.GroupNorm(8)(nn.Conv(width, (3, 3))(x)))

    def up(x: Array, skip: Array) -> Array:
        width = skip.shape[-1]
        return conv(jnp.concatenate([nn.ConvTranspose(width, (2, 2), (2, 2))(x), skip], -1), width)

    def loss(x: Array, labels: Array) -> Array:
        skips = []
        for width in (32, 64, 128):
            skips.append(block(by_hand, lambda x, width=width: conv(x, width))(x))
            x = nn.max_pool(skips[-1], (2, 2), (2, 2))
        for skip in reversed(skips):
            x = block(by_hand, up)(x, skip)
        return cross_entropy(nn.Conv(8, (1, 1))(x), labels)

    return train(loss, floats(32, 256, 256, 3), ints(32, 256, 256))


def lstm(by_hand: bool) -> Program:
    def loss(tokens: Array, labels: Array) -> Array:
        x = nn.Embed(256, 512)(tokens)
        for _ in range(4):
            x = block(by_hand, lambda x: nn.RNN(nn.OptimizedLSTMCell(512))(x))(x)
        return cross_entropy(nn.Dense(256)(x), labels)

    return train(loss, ints(128, 256), ints(128, 256))


def vae(by_hand: bool) -> Program:
    def down(x: Array) -> Array:
        return nn.gelu(nn.Conv(64, (3, 3), 2)(x))

    def up(x: Array) -> Array:
        return nn.gelu(nn.ConvTranspose(64, (4, 4), (2, 2))(x))

    def loss(images: Array, key: Array) -> Array:
        x = images
        for _ in range(3):
            x = block(by_hand, down)(x)
        mean, log_variance = jnp.split(nn.Conv(16, (1, 1))(x), 2, -1)
        x = mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape)
        for _ in range(3):
            x = block(by_hand, up)(x)
        divergence = jnp.mean(mean**2 + jnp.exp(log_variance) - log_variance - 1) / 2
        return mean_square(nn.Conv(3, (3, 3))(x) - images) + divergence

    return train(loss, floats(128, 128, 128, 3), KEY)


def state_space(by_hand: bool) -> Program:
    def combine(a: Tree, b: Tree) -> Tree:
        return a[0] * b[0], b[0] * a[1] + b[1]

    def layer(x: Array) -> Array:
        decay, drive, gate = jnp.split(nn.Dense(3 * 512)(nn.RMSNorm()(x)), 3, -1)
        _, states = jax.lax.associative_scan(combine, (nn.sigmoid(decay), drive), axis=1)
        return x + nn.Dense(256)(states * nn.silu(gate))

    def loss(x: Array) -> Array:
        for _ in range(4):
            x = block(by_hand, layer)(x)
        return mean_square(x)

    return train(loss, floats(512, 64, 256))


def nnx_gradient(build: Function, loss: Function, *batch: Tree) -> Program:
    graph, state = nnx.split(nnx.eval_shape(lambda: build(nnx.Rngs(0))))
    return gradient(lambda state, *batch: loss(nnx.merge(graph, state), *batch), state, *batch)


def nnx_gated_mlp(by_hand: bool) -> Program:
    def build(rngs: Any) -> Any:
        def make() -> Any:
            sizes = (512, 2048), (512, 2048), (2048, 512)
            linears = [nnx.Linear(*size, dtype=jnp.bfloat16, rngs=rngs) for size in sizes]
            return nnx.List([nnx.RMSNorm(512, rngs=rngs), *linears])

        return nnx.List([make() for _ in range(6)])

    def layer(parts: Any, x: Array) -> Array:
        norm, gate, up, down = parts
        h = norm(x)
        return x + down(nnx.silu(gate(h)) * up(h))

    def loss(model: Any, x: Array) -> Array:
        for parts in model:
            x = (nnx.remat(layer) if by_hand else layer)(parts, x)
        return mean_square(x)

    return nnx_gradient(build, loss, floats(64, 1024, 512))


def nnx_chunked_loss(by_hand: bool) -> Program:
    def build(rngs: Any) -> Any:
        return nnx.List([nnx.Embed(32768, 512, rngs=rngs), nnx.Linear(512, 32768, rngs=rngs)])

    def chunk(head: Any, x: Array, labels: Array) -> Array:
        return cross_entropy(head(x), labels)

    def loss(model: Any, tokens: Array, labels: Array) -> Array:
        embed, head = model
        part = nnx.remat(chunk) if by_hand else chunk
        chunks = zip(jnp.split(embed(tokens), 8, 1), jnp.split(labels, 8, 1), strict=True)
        return sum(part(head, *each) for each in chunks) / jnp.float32(8)

    return nnx_gradient(build, loss, ints(16, 2048), ints(16, 2048))


PROGRAMS = {
    "flax_densenet": densenet,
    "flax_transformer": transformer,
    "flax_scanned_transformer": scanned_transformer,
    "flax_vit": vit,
    "flax_mixture_of_experts": mixture_of_experts,
    "flax_unet": unet,
    "flax_lstm": lstm,
    "flax_vae": vae,
    "flax_state_space": state_space,
    "nnx_gated_mlp": nnx_gated_mlp,
    "nnx_chunked_loss": nnx_chunked_loss,
}
