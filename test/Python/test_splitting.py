"""ebb.jit on steps with values that are too large on their own."""

import re
import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from jax.ad_checkpoint import checkpoint_name

import ebb
from steps import assert_close, normal, peak

POINTS = 1024
MATRIX = POINTS * POINTS * 4


@jax.value_and_grad
def step(centres, x):
    kernel = checkpoint_name(jnp.tanh(x @ centres.T), "kernel")
    return jnp.sin(kernel @ centres / POINTS).mean()


def make_args(batch=POINTS):
    return tuple(jax.ShapeDtypeStruct((rows, 4), jnp.float32) for rows in (POINTS, batch))


def test_a_budget_under_one_value():
    args = normal(POINTS, 4), normal(POINTS, 4)[::-1]
    fitted = ebb.jit(step, budget=MATRIX // 8)
    assert peak(fitted, *args) <= MATRIX // 8
    assert_close(fitted(*args), jax.jit(step)(*args))
    with pytest.raises(ebb.BudgetError) as error:
        ebb.jit(step, budget=MATRIX // 8, split=False).lower(*args)
    assert error.value.least_bytes > MATRIX


def test_a_kept_value_is_in_one_loop():
    def twice(centres, x):
        kernel = checkpoint_name(jnp.tanh(x @ centres.T), "kernel")
        return (kernel * kernel.mean()) @ centres

    assert peak(ebb.jit(twice, budget="min"), *make_args()) < MATRIX / 4
    assert peak(ebb.jit(twice, budget="min", keep="kernel"), *make_args()) > MATRIX


@pytest.mark.thorough
def test_a_vast_batch_is_found_quickly(compiles):
    budget = 64 * 2**20
    batch = ebb.largest_batch(step, make_args, budget=budget)
    assert len(compiles) <= 36  # On a CPU, each size takes two.
    # Each row of the argument takes 16 bytes, and each of the matrix 4096.
    assert 0.9 * budget / 16 < batch < budget / 16
    assert peak(ebb.jit(step, budget=budget), *make_args(batch)) <= budget
    assert batch.limit.startswith("the arguments")
    assert (f"{batch}", repr(batch)) == (str(int(batch)), f"{batch} (limited by {batch.limit})")

    whole = ebb.largest_batch(step, make_args, budget=budget, split=False)
    assert whole < budget / 4096
    assert re.search(r"of temporaries, most of all at \S*test_splitting.py:\d+", whole.limit)


@pytest.mark.libraries
def test_the_example(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/jax/long_context.py")["main"](2048)
    plain, fitted, *losses = map(float, re.findall(r"\d+\.\d+", capsys.readouterr().out))
    assert fitted <= 32 < plain / 4
    assert losses[-1] < losses[0]
