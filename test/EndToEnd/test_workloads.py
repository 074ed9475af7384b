"""Real training steps, at a size that a CPU can run."""

import functools

import pytest

import export
import judge
from models import MODELS


@functools.cache
def tiny(name):
    return export.stablehlo(MODELS[name], tiny=True)


@pytest.mark.parametrize("name", MODELS)
def test_results_stay(ebb, name):
    text = tiny(name)
    least = ebb.fit_lower(text, "min")
    assert judge.difference(text, least) <= judge.TOLERANCE

    budget = ebb.halfway(text, least)
    halfway = ebb.fit(text, budget)
    assert ebb.peak(halfway) <= budget
    assert judge.difference(text, halfway) <= judge.TOLERANCE


@pytest.mark.parametrize("name", MODELS)
def test_peak_falls(ebb, name):
    before, after = ebb.report(tiny(name)), ebb.report(ebb.fit(tiny(name), "min", "split=false"))
    arguments = before["argument_bytes"]
    assert after["peak_bytes"] - arguments <= 0.75 * (before["peak_bytes"] - arguments)


def test_judge_sees_a_wrong_result():
    text = tiny("mlp")
    wrong = text.replace("stablehlo.tanh", "stablehlo.sine", 1)
    assert judge.difference(text, wrong) > judge.TOLERANCE
