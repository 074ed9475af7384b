"""Optax's losses and optimizers, on models in plain JAX."""

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.scipy.linalg import solve_triangular

from .common import (
    Program,
    Tree,
    checkpoint_if,
    floats,
    ints,
    mean_square,
    mlp,
    mlp_shapes,
    training,
)


def gaussian_process(by_hand: bool) -> Program:
    """Four independent outputs, each with its own length scales."""

    def evidence(scales: Array, x: Array, y: Array) -> Array:
        x *= jnp.exp(scales)
        norms = jnp.sum(x**2, 1)
        kernel = jnp.exp(x @ x.T - (norms[:, None] + norms) / 2)
        factor = jnp.linalg.cholesky(kernel + 0.1 * jnp.eye(len(x)))
        white = solve_triangular(factor, y, lower=True)
        return white @ white / 2 + jnp.log(jnp.diag(factor)).sum()

    def loss(scales: Array, x: Array, y: Array) -> Tree:
        return sum(checkpoint_if(by_hand, evidence)(scales[i], x, y[i]) for i in range(4))

    return training(loss, floats(4, 16), floats(8192, 16), floats(4, 8192))


def meta_learning(by_hand: bool) -> Program:
    inner = optax.sgd(0.01, momentum=0.9)

    def task(params: Tree, x: Array, y: Array) -> Array:
        def error(params: Tree) -> Array:
            return mean_square(mlp(params, x) - y)

        def adapt(params: Tree, state: Tree) -> Tree:
            updates, state = inner.update(jax.grad(error)(params), state)
            return optax.apply_updates(params, updates), state

        state = inner.init(params)
        for _ in range(4):
            params, state = checkpoint_if(by_hand, adapt)(params, state)
        return error(params)

    def loss(params: Tree, x: Array, y: Array) -> Array:
        return jax.vmap(task, (None, 0, 0))(params, x, y).mean()

    return training(loss, mlp_shapes(16, 256, 256, 8), floats(64, 2048, 16), floats(64, 2048, 8))


def ctc(by_hand: bool) -> Program:
    def loss(params: Tree, x: Array, labels: Array) -> Array:
        for layer in params:
            x += checkpoint_if(by_hand, mlp)(layer, x)
        padding = jnp.zeros(x.shape[:2]), jnp.zeros(labels.shape)
        return optax.ctc_loss(x, padding[0], labels, padding[1]).mean()

    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.lion(1e-4))
    params = [mlp_shapes(256, 1024, 256)] * 4
    return training(loss, params, floats(128, 1024, 256), ints(128, 128), optimizer=optimizer)


PROGRAMS = {
    "optax_gaussian_process": gaussian_process,
    "optax_meta_learning": meta_learning,
    "optax_ctc": ctc,
}
