"""The scripts in examples/recipes, and `ebb.jit_keras`."""

import os
import re
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest

import ebb
from steps import normal

pytestmark = pytest.mark.recipes

RECIPES = Path(__file__).parents[2] / "examples/recipes"
os.environ["KERAS_BACKEND"] = "jax"


@pytest.fixture
def temporaries(monkeypatch):
    """XLA's figures for the training steps that really run, in the order of their first calls."""
    from jax._src.interpreters.pxla import ExecuteReplicated

    execute, sizes = ExecuteReplicated.__call__, {}

    def watch(self, *args):
        if "train_step" in self.name:
            figures = self.xla_executable.get_compiled_memory_stats()
            sizes[self.xla_executable] = figures.temp_size_in_bytes
        return execute(self, *args)

    monkeypatch.setattr(ExecuteReplicated, "__call__", watch)
    return sizes.values()


@pytest.mark.parametrize("name", ["keras_fit", "pytorch_torchax", "lora", "simulation"])
def test_a_recipe_trains_alike_in_less_memory(name, temporaries, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(str(RECIPES / f"{name}.py"), run_name="__main__")
    expected, losses = (
        list(map(float, line.split())) for line in re.findall("losses(.*)", capsys.readouterr().out)
    )
    np.testing.assert_allclose(losses, expected, rtol=1e-4)
    assert losses[-1] < losses[0]
    if name == "lora":
        # Weights that were not pretrained, or not loaded rightly, would give about log(50257) = 11.
        assert losses[0] < 4.5
    plain, fitted = temporaries
    assert fitted < plain / 2


def make_model(**options):
    import keras

    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(32, activation="gelu") for _ in range(6)]
    model = keras.Sequential([keras.Input((32,)), *layers, keras.layers.BatchNormalization()])
    model.compile(optimizer="sgd", loss="mse", metrics=["mae"], **options)
    return model


def train(model):
    x = normal(2048, 32)
    return model.fit(x, x, 1024, epochs=2, shuffle=False, validation_data=(x, x), verbose=0).history


@pytest.mark.parametrize("case", ["compiled again", "steps_per_execution", "distributed"])
def test_keras_trains_alike(case, temporaries, tmp_path):
    import keras

    options = {case: 2} if case == "steps_per_execution" else {}
    if case == "distributed":
        keras.distribution.set_distribution(keras.distribution.DataParallel())
    try:
        expected = train(make_model())
        model = make_model(**options)
        ebb.jit_keras(model, budget="60%")
        if case == "compiled again":
            model.compile(optimizer="sgd", loss="mse", metrics=["mae"])
        history = train(model)
    finally:
        keras.distribution.set_distribution(None)
    for key, values in expected.items():
        np.testing.assert_allclose(history[key], values, rtol=1e-4)
    plain, *_, fitted = temporaries
    assert fitted < 0.6 * plain
    assert model.jit_compile
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    jax.tree.map(np.testing.assert_array_equal, loaded.get_weights(), model.get_weights())


def test_keras_gets_the_errors():
    model = make_model()
    with pytest.raises(ValueError, match="cannot read the budget"):
        ebb.jit_keras(model, budget="lots")
    with pytest.raises(TypeError, match=r"keras\.Model"):
        ebb.jit_keras(model.train_step)
    model.train_on_batch(normal(8, 32), normal(8, 32))
    ebb.jit_keras(model, budget=100)
    with pytest.raises(ebb.BudgetError):
        model.train_on_batch(normal(8, 32), normal(8, 32))
