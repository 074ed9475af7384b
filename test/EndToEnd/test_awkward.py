"""Programs with callbacks, sharding, branches, float8 and odd scans, run through JAX."""

import re

import numpy as np
import pytest

import judge
from awkward import PROGRAMS, text_of
from ebb_opt import Refused
from jax_runner import difference, run


def collectives_in(text):
    return re.findall(r"stablehlo\.(all_gather|all_reduce|reduce_scatter)\b", text)


@pytest.mark.parametrize("name", sorted(PROGRAMS.keys() - {"host_offload", "symbolic_batch"}))
def test_results_stay(ebb, name):
    lowered = PROGRAMS[name]()
    text = text_of(lowered)
    fitted = ebb.fit_lower(text, "min", effort="fast")
    assert difference(run(lowered, text), run(lowered, fitted)) <= judge.TOLERANCE
    assert "ebb.recomputed" in fitted
    assert collectives_in(fitted) == collectives_in(text)


def test_host_offload(ebb):
    """It is lowered for a GPU, so JAX will not compile it here, but XLA:CPU takes the text."""
    text = text_of(PROGRAMS["host_offload"]())
    fitted = ebb.fit_lower(text, "min")
    assert judge.difference(text, fitted) <= judge.TOLERANCE
    assert ebb.report(fitted)["host_peak_bytes"] == ebb.report(text)["host_peak_bytes"] > 0


def test_callbacks_run_once_and_in_order(ebb, capsys, monkeypatch):
    sine = np.sin

    def noisy_sine(x):
        print(f"sine of {np.asarray(x).std():.4f}")
        return sine(x)

    with monkeypatch.context() as patch:
        patch.setattr(np, "sin", noisy_sine)
        lowered = PROGRAMS["callbacks"]()

    def printed(text):
        run(lowered, text)
        lines = capsys.readouterr().out.splitlines()
        # Only the prints that hold a token have an order at run time.
        return [line for line in lines if line.startswith("mean")], sorted(lines)

    text = text_of(lowered)
    ordered, everything = printed(text)
    assert (len(set(ordered)), len(everything)) == (4, 12)
    assert printed(ebb.fit_lower(text, "min")) == (ordered, everything)


def test_symbolic_batch_is_refused(ebb):
    with pytest.raises(Refused, match=r"error: .*dynamic"):
        ebb.fit(text_of(PROGRAMS["symbolic_batch"]()), "min")


def test_the_given_text_is_what_runs():
    lowered = PROGRAMS["auto_sharding"]()
    text = text_of(lowered)
    wrong = text.replace("stablehlo.tanh", "stablehlo.sine", 1)
    assert difference(run(lowered, text), run(lowered, wrong)) > judge.TOLERANCE
