"""One transformer in each of four libraries, written as their guides do.

Each function returns a training step and its arguments. With few features and many tokens the
attention scores hold most of the memory; with `WIDE`, the hidden layer of the MLP does.
"""

import os
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

LAYERS, HEADS, WIDTH, VOCABULARY = 3, 4, 32, 64


class Size(NamedTuple):
    batch: int
    tokens: int
    hidden: int


LONG, WIDE = Size(2, 512, 64), Size(64, 16, 4096)


def _tokens(size):
    return jax.ShapeDtypeStruct((size.batch, size.tokens), jnp.int32)


def _loss(logits, tokens):
    return optax.softmax_cross_entropy_with_integer_labels(logits, tokens).mean()


def linen(size):
    import flax.linen as nn
    from flax.training.train_state import TrainState

    class Block(nn.Module):
        @nn.compact
        def __call__(self, x):
            x += nn.MultiHeadDotProductAttention(HEADS, name="attention")(nn.LayerNorm()(x))
            hidden = nn.Dense(size.hidden, name="up")(nn.LayerNorm()(x))
            return x + nn.Dense(WIDTH, name="down")(nn.gelu(hidden))

    class Transformer(nn.Module):
        @nn.compact
        def __call__(self, tokens):
            x = nn.Embed(VOCABULARY, WIDTH)(tokens)
            for _ in range(LAYERS):
                x = Block()(x)
            return nn.Dense(VOCABULARY, name="head")(x)

    def create(tokens):
        variables = Transformer().init(jax.random.key(0), tokens)
        return TrainState.create(apply_fn=Transformer().apply, params=variables, tx=optax.adam(0.1))

    def step(state, tokens):
        grads = jax.grad(lambda params: _loss(state.apply_fn(params, tokens), tokens))(state.params)
        return state.apply_gradients(grads=grads)

    return step, (jax.eval_shape(create, _tokens(size)), _tokens(size))


def nnx(size):
    from flax import nnx

    class Block(nnx.Module):
        def __init__(self, rngs):
            self.norm1, self.norm2 = (nnx.LayerNorm(WIDTH, rngs=rngs) for _ in range(2))
            self.attention = nnx.MultiHeadAttention(HEADS, WIDTH, decode=False, rngs=rngs)
            self.up = nnx.Linear(WIDTH, size.hidden, rngs=rngs)
            self.down = nnx.Linear(size.hidden, WIDTH, rngs=rngs)

        def __call__(self, x):
            x += self.attention(self.norm1(x))
            hidden = self.up(self.norm2(x))
            return x + self.down(nnx.gelu(hidden))

    class Transformer(nnx.Module):
        def __init__(self, rngs):
            self.embed = nnx.Embed(VOCABULARY, WIDTH, rngs=rngs)
            self.blocks = nnx.List(Block(rngs) for _ in range(LAYERS))
            self.head = nnx.Linear(WIDTH, VOCABULARY, rngs=rngs)

        def __call__(self, tokens):
            x = self.embed(tokens)
            for block in self.blocks:
                x = block(x)
            return self.head(x)

    def create():
        model = Transformer(nnx.Rngs(0))
        return model, nnx.Optimizer(model, optax.adam(0.1), wrt=nnx.Param)

    def step(model, optimizer, tokens):
        optimizer.update(model, nnx.grad(lambda model: _loss(model(tokens), tokens))(model))

    return step, (*nnx.eval_shape(create), _tokens(size))


def equinox(size):
    import equinox as eqx

    key, adam = jax.random.key(0), optax.adam(0.1)

    class Block(eqx.Module):
        norm1: eqx.nn.LayerNorm
        norm2: eqx.nn.LayerNorm
        attention: eqx.nn.MultiheadAttention
        up: eqx.nn.Linear
        down: eqx.nn.Linear

        def __init__(self):
            self.norm1, self.norm2 = eqx.nn.LayerNorm(WIDTH), eqx.nn.LayerNorm(WIDTH)
            self.attention = eqx.nn.MultiheadAttention(HEADS, WIDTH, key=key)
            self.up = eqx.nn.Linear(WIDTH, size.hidden, key=key)
            self.down = eqx.nn.Linear(size.hidden, WIDTH, key=key)

        def __call__(self, x):
            y = jax.vmap(self.norm1)(x)
            x += self.attention(y, y, y)
            hidden = jax.vmap(self.up)(jax.vmap(self.norm2)(x))
            return x + jax.vmap(self.down)(jax.nn.gelu(hidden))

    class Transformer(eqx.Module):
        embed: eqx.nn.Embedding
        blocks: list[Block]
        head: eqx.nn.Linear

        def __init__(self):
            self.embed = eqx.nn.Embedding(VOCABULARY, WIDTH, key=key)
            self.blocks = [Block() for _ in range(LAYERS)]
            self.head = eqx.nn.Linear(WIDTH, VOCABULARY, key=key)

        def __call__(self, tokens):
            x = jax.vmap(self.embed)(tokens)
            for block in self.blocks:
                x = block(x)
            return jax.vmap(self.head)(x)

    def create():
        model = Transformer()
        return model, adam.init(eqx.filter(model, eqx.is_array))

    def step(model, state, tokens):
        grads = eqx.filter_grad(lambda model: _loss(jax.vmap(model)(tokens), tokens))(model)
        updates, state = adam.update(grads, state)
        return eqx.apply_updates(model, updates), state

    return step, (*eqx.filter_eval_shape(create), _tokens(size))


def keras(size):
    os.environ["KERAS_BACKEND"] = "jax"
    import keras
    from keras import layers

    inputs = keras.Input((size.tokens,), dtype="int32")
    x = layers.Embedding(VOCABULARY, WIDTH)(inputs)
    for i in range(LAYERS):
        y = layers.LayerNormalization()(x)
        x += layers.MultiHeadAttention(HEADS, WIDTH // HEADS, name=f"attention_{i}")(y, y)
        y = layers.LayerNormalization()(x)
        hidden = layers.Dense(size.hidden, activation="gelu", name=f"up_{i}")(y)
        x += layers.Dense(WIDTH, name=f"down_{i}")(hidden)
    model = keras.Model(inputs, layers.Dense(VOCABULARY, name="head")(x), name="transformer")
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.optimizer.build(model.trainable_variables)
    model.compute_metrics(None, None, None)

    groups = (
        model.trainable_variables,
        model.non_trainable_variables,
        model.optimizer.variables,
        model.metrics_variables,
    )
    state = tuple([variable.value for variable in group] for group in groups)
    # This is the function that `model.fit` compiles.
    return model.train_step, (state, (_tokens(size), _tokens(size)))
