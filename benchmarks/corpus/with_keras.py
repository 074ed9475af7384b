"""Keras 3, which needs KERAS_BACKEND=jax."""

from functools import partial
from typing import Any

import jax
import keras
from jax import Array
from keras import layers

from .common import Function, Program, Tree, cross_entropy, floats, ints


def classify(build: Function, batch: int) -> Program:
    # The scope keeps Keras from allocating the weights.
    with keras.StatelessScope(initialize_variables=False):
        model = build()

    def loss(params: Tree, state: Tree, x: Array, labels: Array) -> Tree:
        logits, state = model.stateless_call(params, state, x, training=True)
        return cross_entropy(logits, labels), state

    params, state = (
        [jax.ShapeDtypeStruct(v.shape, v.dtype) for v in variables]
        for variables in (model.trainable_variables, model.non_trainable_variables)
    )
    x = floats(batch, *model.input_shape[1:])
    return jax.value_and_grad(loss, has_aux=True), (params, state, x, ints(batch))


def application(name: str, by_hand: bool) -> Program:
    build = getattr(keras.applications, name)
    options = dict(weights=None, input_shape=(224, 224, 3), classifier_activation=None)
    return classify(partial(build, **options), 64)


def residual(by_hand: bool, branch: Function, shape: tuple[int, ...], batch: int) -> Program:
    def build() -> Any:
        x = inputs = keras.Input(shape)
        for _ in range(4):
            block = keras.Sequential([keras.Input(shape), *branch()])
            if by_hand:
                block.call = keras.remat(partial(block.call, training=True))
            x = x + block(x)
        pooled = keras.ops.mean(x, tuple(range(1, len(shape))))
        return keras.Model(inputs, layers.Dense(100)(pooled))

    return classify(build, batch)


def separable(by_hand: bool) -> Program:
    def branch() -> list[Any]:
        mix = [layers.DepthwiseConv2D(7, padding="same"), layers.LayerNormalization()]
        return [*mix, layers.Dense(384, "gelu"), layers.Dense(96)]

    return residual(by_hand, branch, (56, 56, 96), 64)


def bidirectional_gru(by_hand: bool) -> Program:
    def branch() -> list[Any]:
        return [layers.Bidirectional(layers.GRU(128, return_sequences=True, use_cudnn=False))]

    return residual(by_hand, branch, (256, 256), 256)


APPLICATIONS = {
    f"keras_{name.lower()}": partial(application, name)
    for name in ("DenseNet121", "ResNet50", "MobileNetV2", "EfficientNetB0", "ConvNeXtTiny")
}
PROGRAMS = {
    "keras_separable": separable,
    "keras_bidirectional_gru": bidirectional_gru,
    **APPLICATIONS,
}
PLAIN_ONLY = set(APPLICATIONS)
