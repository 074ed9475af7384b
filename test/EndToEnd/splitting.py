"""Fits a JAX function so that it splits, and runs the result on XLA:CPU."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

import jax_runner

# On small arrays a loop's launches take most of the time, so the usual cap would allow few chunks.
OPTIONS = "max-work=1e4 effort=fast"
COMPILER_OPTIONS = jax_runner.OPTIONS | {
    "xla_backend_optimization_level": 0,
    # YNNPACK's fusion of a product with a sum turns infinities into NaN in some runs.
    "xla_cpu_experimental_ynn_fusion_type": "",
}


def normal(*shape, seed=0):
    return np.float32(np.random.default_rng([seed, *shape]).normal(size=shape))


@dataclass
class Fitted:
    text: str
    result: dict

    @property
    def splits(self):
        return self.result["splits"]


def fit(ebb, text, budget="min", options=""):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "fit.json"
        fitted = ebb.fit(text, budget, f"{OPTIONS} json={file} {options}")
        return Fitted(fitted, json.loads(file.read_text()))


def run(lowered, text, args):
    module = jax_runner.parse(lowered, text)
    results = jax_runner.replace(lowered, module).compile(COMPILER_OPTIONS)(*args)
    jax.effects_barrier()
    return [np.asarray(leaf) for leaf in jax.tree.leaves(results)]


def find_error(expected, actual):
    """The largest error of a result, relative to its norm."""
    assert [(a.shape, a.dtype) for a in expected] == [(a.shape, a.dtype) for a in actual]
    return jax_runner.difference(
        *([a.astype(np.complex128) for a in leaves] for leaves in (expected, actual))
    )


def check(ebb, function, *args, share=0.5, tolerance=1e-4):
    """Splits `function` for the least peak, which leaves at most `share` of the temporaries."""
    lowered = jax.jit(function, keep_unused=True).lower(*args)
    text = lowered.as_text()
    fitted = fit(ebb, text)
    assert fitted.splits
    assert find_error(run(lowered, text, args), run(lowered, fitted.text, args)) <= tolerance
    whole = ebb.fit(text, "min", f"{OPTIONS} split=false")
    before, after = (ebb.report(any)["temporary_bytes"] for any in (whole, fitted.text))
    assert after <= share * before
    return fitted
