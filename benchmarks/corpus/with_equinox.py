"""Equinox."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from .common import KEY, Function, Program, Tree, floats, mean_square, training


def block(by_hand: bool, body: Function) -> Function:
    return eqx.filter_checkpoint(body) if by_hand else body


def train(make: Function, depth: int, loss: Function, *batch: Tree) -> Program:
    """The model is `depth` results of `make(key)`, and `loss` takes it and one example."""
    model = eqx.filter_eval_shape(lambda key: [make(k) for k in jax.random.split(key, depth)], KEY)
    params, static = eqx.partition(model, lambda x: isinstance(x, jax.ShapeDtypeStruct))

    def batched(params: Tree, *batch: Array) -> Array:
        return jax.vmap(lambda *one: loss(eqx.combine(params, static), *one))(*batch).mean()

    return training(batched, params, *batch)


def stack(make: Function, depth: int, layer: Function, batch: Tree) -> Program:
    def loss(model: Tree, x: Array) -> Array:
        for parts in model:
            x = layer(parts, x)
        return mean_square(x)

    return train(make, depth, loss, batch)


def mixer(by_hand: bool) -> Program:
    def make(key: Array) -> Tree:
        mlps = [eqx.nn.MLP(n, n, 4 * n, 1, jax.nn.gelu, key=key) for n in (196, 384)]
        return *mlps, eqx.nn.LayerNorm(384), eqx.nn.LayerNorm(384)

    def layer(parts: Tree, x: Array) -> Array:
        tokens, channels, first, second = parts
        x += jax.vmap(tokens, 1, 1)(jax.vmap(first)(x))
        return x + jax.vmap(channels)(jax.vmap(second)(x))

    return stack(make, 4, block(by_hand, layer), floats(256, 196, 384))


def rotary_attention(by_hand: bool) -> Program:
    def make(key: Array) -> Tree:
        return eqx.nn.RMSNorm(512), eqx.nn.MultiheadAttention(8, 512, key=key)

    def rotate(x: Array) -> Array:
        angles = jnp.arange(len(x))[:, None, None] * 1e4 ** -(jnp.arange(32) / 32)
        (a, b), cos, sin = jnp.split(x, 2, -1), jnp.cos(angles), jnp.sin(angles)
        return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], -1)

    def layer(parts: Tree, x: Array) -> Array:
        norm, attend = parts
        h = jax.vmap(norm)(x)
        return x + attend(h, h, h, process_heads=lambda q, k, v: (rotate(q), rotate(k), v))

    return stack(make, 4, block(by_hand, layer), floats(4, 2048, 512))


def gru(by_hand: bool) -> Program:
    def layer(cell: Tree, xs: Array) -> Array:
        step = block(by_hand, lambda h, x: (cell(x, h),) * 2)
        return jax.lax.scan(step, jnp.zeros(256), xs)[1]

    return stack(lambda key: eqx.nn.GRUCell(256, 256, key=key), 4, layer, floats(256, 512, 256))


def fourier_operator(by_hand: bool) -> Program:
    width, modes = 32, 12

    def make(key: Array) -> Tree:
        spectral = jax.random.normal(key, (2, width, width, modes, modes))
        return spectral, eqx.nn.Conv2d(width, width, 1, key=key)

    def layer(parts: Tree, x: Array) -> Array:
        (real, imaginary), bypass = parts
        low = jnp.fft.rfft2(x)[:, :modes, :modes]
        mixed = jnp.einsum("ixy,ioxy->oxy", low, real + 1j * imaginary)
        return jax.nn.gelu(jnp.fft.irfft2(mixed, x.shape[1:]) + bypass(x))

    return stack(make, 6, block(by_hand, layer), floats(64, width, 128, 128))


def normalizing_flow(by_hand: bool) -> Program:
    def coupling(net: Tree, a: Array, b: Array) -> Tree:
        shift, scale = jnp.split(net(a), 2)
        scale = jnp.tanh(scale)
        return b * jnp.exp(scale) + shift, a, scale.sum()

    def loss(model: Tree, x: Array) -> Array:
        (a, b), log_determinant = jnp.split(x, 2), jnp.zeros(())
        for net in model:
            a, b, term = block(by_hand, coupling)(net, a, b)
            log_determinant += term
        return jnp.sum(a**2 + b**2) / 2 - log_determinant

    return train(lambda key: eqx.nn.MLP(32, 64, 512, 2, key=key), 8, loss, floats(131072, 64))


def pinn(by_hand: bool) -> Program:
    """The residual of Burgers' equation, which takes a second derivative of the network."""

    def loss(model: Tree, t: Array, x: Array) -> Array:
        def u(t: Array, x: Array) -> Array:
            h = jnp.sin(t * jnp.arange(256) + x * jnp.arange(256)[::-1])
            for linear in model:
                h = block(by_hand, lambda linear, h: jnp.tanh(linear(h)))(linear, h)
            return h.mean()

        value, (u_t, u_x) = jax.value_and_grad(u, (0, 1))(t, x)
        return (u_t + value * u_x - 0.01 * jax.grad(jax.grad(u, 1), 1)(t, x)) ** 2

    points = floats(131072)
    return train(lambda key: eqx.nn.Linear(256, 256, key=key), 4, loss, points, points)


def wavenet(by_hand: bool) -> Program:
    def make(key: Array) -> Tree:
        return [
            (
                eqx.nn.Conv1d(64, 128, 2, padding=((2**i, 0),), dilation=2**i, key=key),
                eqx.nn.Conv1d(64, 128, 1, key=key),
            )
            for i in range(8)
        ]

    def layer(parts: Tree, x: Array) -> Tree:
        dilated, project = parts
        signal, gate = jnp.split(dilated(x), 2)
        residual, skip = jnp.split(project(jnp.tanh(signal) * jax.nn.sigmoid(gate)), 2)
        return x + residual, skip

    def loss(model: Tree, x: Array) -> Array:
        total = jnp.zeros_like(x)
        for parts in model[0]:
            x, skip = block(by_hand, layer)(parts, x)
            total += skip
        return mean_square(total)

    return train(make, 1, loss, floats(32, 64, 16384))


PROGRAMS = {
    "equinox_mixer": mixer,
    "equinox_rotary_attention": rotary_attention,
    "equinox_gru": gru,
    "equinox_fourier_operator": fourier_operator,
    "equinox_normalizing_flow": normalizing_flow,
    "equinox_pinn": pinn,
    "equinox_wavenet": wavenet,
}
