"""ebb-run gives the results of XLA and of an interpreter, in the memory that ebb-opt reports."""

import re
import subprocess

import numpy as np
import pytest
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context

import export
import interpreter
import judge
import random_linalg
import random_stablehlo
from against_ebb_run import compare_results, run
from models import MODELS
from test_linalg import documented_pipeline

TARGET = "target=ebb"


@pytest.mark.parametrize("name", MODELS)
def test_workload(ebb, paths, name):
    plain = export.stablehlo(MODELS[name], tiny=True)
    for text in plain, ebb.fit_lower(plain, "min", TARGET):
        figures = compare_results(paths["ebb-run"], plain, text)
        assert figures["error"] <= judge.TOLERANCE
        assert figures["peak_bytes"] == ebb.peak(text, TARGET)
        assert figures["peak_bytes"] <= 1.03 * figures["live_bytes"]


def test_arena_fits_the_budget(ebb, paths):
    plain = export.stablehlo(MODELS["mlp"], tiny=True)
    budget = ebb.halfway(plain, ebb.fit(plain, "min", TARGET), TARGET)
    fitted = ebb.fit(plain, budget, TARGET)
    assert run(paths["ebb-run"], fitted, [], 0)[1]["peak_bytes"] <= budget < ebb.peak(plain, TARGET)


def test_random_stablehlo(ebb, paths, seeds, subtests):
    recomputed = 0
    for seed in seeds[::2]:
        with subtests.test(seed=seed):
            plain, selector = random_stablehlo.generate(seed, runnable=True), seed % 3
            with make_ir_context():
                module = ir.Module.parse(plain)
                main = interpreter.functions_of(module)["main"]
                arguments = interpreter.arguments_for(main, selector)
                expected = interpreter.run(module, selector).results
            for text in plain, ebb.shrink(plain, TARGET):
                recomputed += "ebb.recomputed" in text
                results, summary = run(paths["ebb-run"], text, arguments, len(expected))
                np.testing.assert_equal(results, expected)
                assert summary["peak_bytes"] == ebb.peak(text, TARGET)
    assert recomputed


def test_random_linalg(ebb, paths, seeds, subtests):
    """The reference is MLIR's own bufferization, which prints the checksum last."""
    recomputed = 0
    for seed in seeds[::4]:
        with subtests.test(seed=seed):
            printing = random_linalg.generate(seed)
            command = [paths["mlir-runner"], "--entry-point-result=void"]
            printed = subprocess.check_output(
                [*command, f"--shared-libs={paths['runner-utils']}"],
                input=ebb.run(printing, *documented_pipeline()),
                text=True,
            )
            total = re.findall(r"tensor.extract (%\w+)\[\]", printing)[-1]
            plain = re.sub(r"vector.print .*\n", "", printing)
            plain = plain.replace("@main()", "@main() -> tensor<i32>")
            plain = plain.replace("\nreturn\n", f"\nreturn {total} : tensor<i32>\n")
            for text in plain, ebb.shrink(plain):
                recomputed += "ebb.recomputed" in text
                (checksum,), summary = run(paths["ebb-run"], text, [], 1)
                assert checksum == int(printed.split()[-1])
                assert summary["peak_bytes"] == ebb.peak(text)
    assert recomputed
