"""The rows for the programs of `corpus`, which are built from real libraries."""

import subprocess
import sys
from pathlib import Path

import jitting
from bench import CACHE, HERE, Bench, Refused, judge, say
from row import Row, Rows, at_most


def export(folder: Path) -> None:
    """The libraries get an environment of their own, since they are large."""
    environment = CACHE.parent / "venv-corpus"
    python = environment / "bin/python"
    say("export the corpus")
    subprocess.check_call([sys.executable, "-m", "venv", environment])
    requirements = HERE / "corpus/requirements.txt"
    subprocess.check_call([python, "-m", "pip", "install", "-q", "-r", requirements])
    subprocess.check_call([python, "-B", HERE / "corpus/export.py", folder])


def by_hand_rows(bench: Bench, plain: Path, by_hand: Path) -> Rows:
    name, hand = plain.stem, judge("memory", by_hand)
    budget, fitted = int(hand["peak"]), bench.out / f"{name}.fitted.mlir"
    try:
        bench.run(plain, f"--ebb-fit=budget={budget} split=false", fitted)
        memory = judge("memory", fitted)
        over = (memory["peak"] - budget) / hand["temp"]
        yield Row("Corpus: XLA's peak over the budget of `ebb-opt`", name, f"{over:+.1%}")
        ratio = bench.peak(fitted) / memory["peak"]
        yield Row("Corpus: predicted peak ÷ XLA's", f"{name}.fitted", f"{ratio:.3f}")
    except Refused:
        yield Row("Corpus: XLA's peak over the budget of `ebb-opt`", name, "refused")

    found = jitting.measure(bench.ebb_opt, plain, budget, fitted, script="fit_text.py")
    peak = found["peak"]
    yield at_most("Corpus: XLA's peak ÷ the by-hand budget, corrected", name, peak / budget, 1)
    if peak > budget:
        return
    ours, theirs = (bench.report(file)["estimated_nanoseconds"] for file in (fitted, by_hand))
    yield at_most("Corpus: estimated time ÷ by-hand's", name, ours / theirs, 1)
    ratio = (found["flops"] + 1) / (judge("work", by_hand)["flops"] + 1)
    yield at_most("Corpus: flops ÷ by-hand's", name, ratio, 1.05)


def rows(bench: Bench, folder: Path) -> Rows:
    if not folder.exists():
        export(folder)
    ratios = []
    for file in sorted(folder.glob("*.mlir")):
        ratios.append(bench.peak(file) / judge("memory", file)["peak"])
        yield Row("Corpus: predicted peak ÷ XLA's", file.stem, f"{ratios[-1]:.3f}")
        if (by_hand := file.with_suffix(".by-hand.mlir")).exists():
            yield from by_hand_rows(bench, file, by_hand)
    close = sum(0.9 <= ratio <= 1.1 for ratio in ratios)
    figure, is_met = f"{close} of {len(ratios)}", close >= 0.9 * len(ratios)
    yield Row("Corpus: predictions within 10%", "plain and by hand", figure, "9 in 10", is_met)
