"""Stock mlir-opt fits generic-form StableHLO with the plugin, and without ebb's reader."""

from pathlib import Path

import pytest
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context

import export
import judge
from ebb_opt import EbbOpt
from models import MODELS
from random_stablehlo import generate


@pytest.fixture(scope="module")
def fit(paths):
    plugin = Path(paths["plugin"])
    if b"__asan_init" in plugin.read_bytes():
        pytest.skip("mlir-opt cannot load a library that needs a sanitizer's runtime")
    host = EbbOpt(paths["mlir-opt"])
    return lambda text: host.run(
        text,
        "--allow-unregistered-dialect",
        f"--load-dialect-plugin={plugin}",
        "--pass-pipeline=builtin.module(ebb-fit{budget=min})",
    )


def generic(text):
    """Reads and prints with jaxlib's StableHLO, which is the real one."""
    with make_ir_context():
        return ir.Module.parse(text).operation.get_asm(print_generic_op_form=True)


def test_same_as_with_the_reader(ebb, fit, seeds, subtests):
    recomputed = 0
    for seed in seeds[::3]:
        with subtests.test(seed=seed):
            text = generic(generate(seed))
            fitted = generic(fit(text))
            recomputed += "ebb.recomputed" in fitted
            assert fitted == generic(ebb.fit(text, "min"))
    assert recomputed


def test_scan_shrinks_and_keeps_its_results(ebb, fit):
    text = generic(export.stablehlo(MODELS["lstm"], tiny=True))
    fitted = fit(text)
    assert generic(fitted) == generic(ebb.fit(text, "min"))
    assert ebb.peak(fitted) < ebb.peak(text)
    assert judge.difference(text, fitted) <= judge.TOLERANCE
