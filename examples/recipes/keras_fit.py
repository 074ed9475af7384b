"""Trains a Keras 3 transformer through `model.fit`, as it is and with one added line."""

import logging
import os

os.environ["KERAS_BACKEND"] = "jax"

from typing import Any

import keras
import numpy as np
from keras import layers

import ebb

LAYERS, BATCH, LENGTH, WIDTH, VOCABULARY = 3, 8, 256, 32, 64


def make_model() -> Any:
    keras.utils.set_random_seed(0)
    tokens = keras.Input((LENGTH,), dtype="int32")
    x = layers.Embedding(VOCABULARY, WIDTH)(tokens)
    for _ in range(LAYERS):
        h = layers.LayerNormalization()(x)
        x += layers.MultiHeadAttention(4, WIDTH // 4)(h, h, use_causal_mask=True)
        h = layers.Dense(4 * WIDTH, activation="gelu")(layers.LayerNormalization()(x))
        x += layers.Dropout(0.1)(layers.Dense(WIDTH)(h))
    model = keras.Model(tokens, layers.Dense(VOCABULARY)(x))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer=keras.optimizers.Adam(1e-2), loss=loss)
    return model


def train(name: str, model: Any) -> None:
    tokens = np.arange(BATCH * (LENGTH + 1)).reshape(BATCH, -1) * 7 % VOCABULARY
    history = model.fit(tokens[:, :-1], tokens[:, 1:], BATCH, epochs=5, shuffle=False, verbose=0)
    print(f"{name}: losses", *(f"{loss:.5f}" for loss in history.history["loss"]))


if __name__ == "__main__":
    # ebb then tells XLA's figures for the step, as written and fitted.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ebb").setLevel(logging.INFO)

    train("jax.jit", make_model())

    model = make_model()
    ebb.jit_keras(model, budget="30%")  # The added line.
    train("ebb.jit", model)
