"""Fitted linalg modules, lowered as docs/linalg.md says and run with a counting allocator."""

import re
import shlex
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from random_linalg import generate

Run = namedtuple("Run", "printed peak")
CLEAN_UP = ["--cse", "--canonicalize"]


def documented_pipeline():
    page = (Path(__file__).parents[2] / "docs/linalg.md").read_text()
    command = re.search(r"-o lowered.mlir \\\n(.*?)```", page, re.DOTALL)[1]
    return shlex.split(command.replace("\\\n", ""))


@pytest.fixture
def run(ebb, paths):
    def lower_and_run(text, *first):
        lowered = ebb.run(text, *first, *documented_pipeline())
        lowered = lowered.replace("@malloc(", "@countingMalloc(").replace(
            "@free(", "@countingFree("
        )
        libraries = f"--shared-libs={paths['runner-utils']},{paths['allocator']}"
        command = [paths["mlir-runner"], "--entry-point-result=void", libraries]
        done = subprocess.run(command, input=lowered, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        peak, leaked = re.search(r"peak (\d+) leaked (\d+)", done.stderr).groups()
        assert leaked == "0"
        assert done.stdout
        return Run(done.stdout, int(peak))

    return lower_and_run


@pytest.mark.parametrize("first", [[], CLEAN_UP], ids=["as fitted", "after cse"])
@pytest.mark.parametrize(("budget", "share"), [("70%", 0.85), ("min", 0.6)])
def test_peak_falls(ebb, run, first, budget, share):
    """The shares leave room for the choices that One-Shot Bufferize makes by itself."""
    text = generate(0, straight=True)
    before, after = run(text, *first), run(ebb.fit(text, budget, "entry=step"), *first)
    assert after.printed == before.printed
    assert after.peak <= share * before.peak


def test_barriers_are_what_holds_the_fit(ebb, run):
    text = generate(0, straight=True)
    fitted = ebb.fit(text, "min", "entry=step")
    assert run(fitted, "--ebb-strip", *CLEAN_UP).peak > 1.5 * run(fitted, *CLEAN_UP).peak


def test_split(ebb, run):
    text = (Path(__file__).parents[1] / "Inputs/attention.linalg.mlir").read_text()
    before, after = run(text), run(ebb.fit(text, "20%", "entry=step max-work=100"))
    assert after.printed == before.printed
    assert after.peak <= 0.4 * before.peak


def test_random_modules(ebb, run, seeds, subtests):
    chosen, recomputed = seeds[::4], 0
    for seed in chosen:
        with subtests.test(seed=seed):
            text = generate(seed)
            fitted = ebb.fit(text, "min", "entry=step")
            recomputed += "ebb.recomputed" in fitted
            assert run(fitted, *CLEAN_UP * (seed // 4 % 2)).printed == run(text).printed
    assert recomputed > len(chosen) / 2


def test_hooks_change_no_kernel_result_or_peak(ebb, run, seeds, subtests):
    bufferize = documented_pipeline()[0]

    def list_ops(text):
        """Folding leaves constants in no fixed order."""
        lines = ebb.run(text, bufferize, "--ebb-strip").splitlines()
        return [line for line in lines if "= arith.constant" not in line]

    for seed in seeds[::6]:
        with subtests.test(seed=seed):
            text = ebb.fit(generate(seed), "min", "entry=step") if seed % 4 else generate(seed)
            hooked = ebb.run(text, "--ebb-insert-profiling=entry=step")
            assert "ebb.start_timer" in ebb.run(hooked, bufferize)
            assert list_ops(hooked) == list_ops(text)
            assert run(hooked) == run(text)


@pytest.mark.parametrize("first", [[], CLEAN_UP], ids=["as fitted", "after cse"])
@pytest.mark.parametrize(("budget", "share"), [("60%", 0.7), ("min", 0.2)])
def test_scan_shrinks(ebb, run, first, budget, share):
    text = (Path(__file__).parents[1] / "Inputs/scan.mlir").read_text()
    before, after = run(text, *first), run(ebb.fit(text, budget, "entry=step"), *first)
    assert after.printed == before.printed
    assert after.peak <= share * before.peak


def test_a_wrong_value_shows(run):
    text = generate(0, straight=True)
    assert run(text.replace("arith.subi", "arith.addi", 1)).printed != run(text).printed
