"""What the programs share. Each `with_*` module has PROGRAMS, and may have PLAIN_ONLY."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

Tree = Any
Function = Callable[..., Any]
Program = tuple[Function, tuple[Tree, ...]]


def floats(*shape: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, jnp.float32)


def ints(*shape: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, jnp.int32)


KEY = jax.ShapeDtypeStruct((2,), jnp.uint32)


def checkpoint_if(by_hand: bool, block: Function) -> Function:
    return jax.checkpoint(block) if by_hand else block


def mean_square(x: jax.Array) -> jax.Array:
    return jnp.mean(jnp.square(x))


def cross_entropy(logits: jax.Array, labels: jax.Array) -> jax.Array:
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def gradient(loss: Function, *args: Tree) -> Program:
    return jax.value_and_grad(loss), args


def training(loss: Function, params: Tree, *batch: Tree, optimizer: Any = None) -> Program:
    optimizer = optimizer or optax.adamw(1e-3)

    def step(params: Tree, state: Tree, *batch: Tree) -> Tree:
        value, grads = jax.value_and_grad(loss)(params, *batch)
        updates, state = optimizer.update(grads, state, params)
        return optax.apply_updates(params, updates), state, value

    return step, (params, jax.eval_shape(optimizer.init, params), *batch)


def mlp_shapes(*widths: int) -> Tree:
    return [(floats(widths[i], width), floats(width)) for i, width in enumerate(widths[1:])]


def mlp(params: Tree, x: jax.Array) -> jax.Array:
    for weight, bias in params[:-1]:
        x = jnp.tanh(x @ weight + bias)
    weight, bias = params[-1]
    return x @ weight + bias
