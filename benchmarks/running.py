"""The rows on ebb-run: whether its results are right, and what memory and time it takes."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import conformance
from bench import HERE, JUDGE, Bench, Figures, say
from row import Row, Rows, at_most

WORKLOADS = ["mlp", "gpt2", "gpt2_scan", "llama", "resnet50", "unet", "lstm", "wave"]


def against_xla(bench: Bench, command: str, *files: Path) -> Figures:
    say("run", files[-1].name)
    script = HERE / "xla/against_ebb_run.py"
    words = map(str, [JUDGE, "python", script, command, bench.ebb_run, *files])
    return json.loads(subprocess.run(list(words), stdout=subprocess.PIPE, check=True).stdout)


def planned_peak(bench: Bench, file: Path) -> int:
    report = bench.out / "report.json"
    bench.run(file, f"--ebb-report=target=ebb json={report}", Path(os.devnull))
    return json.loads(report.read_text())["peak_bytes"]


def tiny_rows(bench: Bench, names: list[str]) -> Rows:
    for name in names:
        plain, fitted = bench.file(f"{name}.tiny"), bench.out / f"{name}.tiny.ebb.mlir"
        bench.run(plain, "--ebb-fit=budget=min target=ebb", fitted)
        for form, file in ("plain", plain), ("fitted", fitted):
            figures, workload = against_xla(bench, "results", plain, file), f"{name}.tiny, {form}"
            error, peak, planned = (
                figures["error"],
                figures["peak_bytes"],
                planned_peak(bench, file),
            )
            yield Row("Difference from XLA:CPU", workload, f"{error:.1e}", "≤ 2e-4", error <= 2e-4)
            yield Row("Measured peak, bytes", workload, str(peak), f"= {planned}", peak == planned)
            yield at_most("Arena ÷ live bytes", workload, peak / figures["live_bytes"], 1.03)


def time_rows(bench: Bench, names: list[str]) -> Rows:
    for name in (f"{name}.medium" for name in names):
        times = against_xla(bench, "time", bench.file(name))
        ratio = times["ebb"] / times["xla"]
        figure = f"{ratio:.2f} ({times['ebb']:.3f} s ÷ {times['xla']:.3f} s)"
        yield Row("Time of a step ÷ XLA:CPU's", name, figure, "≤ 3", ratio <= 3)


def vocabulary(file: Path) -> set[str]:
    """The ops and the element types of a module."""
    text = file.read_text()
    ops = re.findall(r"(?<![#!\w])(?:stablehlo|chlo)\.\w+", text)
    return {*ops, *re.findall(r"tensor<(?:\d+x)*([^>]+)>", text)} - {"stablehlo.custom_call"}


def conformance_rows(bench: Bench, folder: Path) -> Rows:
    outcomes = conformance.run_folder(bench.ebb_run, folder)
    counts, total = Counter(outcome.kind for outcome in outcomes), len(outcomes)
    share, bad = counts["passed"] / total, counts["wrong"] + counts["crashed"]
    figure = f"{share:.1%} ({counts['passed']} of {total})"
    yield Row("Conformance: passed", "all", figure, "≥ 75%", share >= 0.75)
    yield Row("Conformance: refused", "all", str(counts["refused"]))
    yield Row("Conformance: listed misses by rounding", "all", str(counts["rounding"]))
    yield Row("Conformance: wrong or crashed", "all", str(bad), "0", bad == 0)

    files = (bench.file(name + form) for name in WORKLOADS for form in ("", ".tiny"))
    known = set().union(*map(vocabulary, files))
    needed = Counter(outcome.kind for outcome in outcomes if vocabulary(outcome.file) <= known)
    figure = f"{needed['passed']} of {needed.total()}, and {needed['rounding']} listed"
    met = needed["passed"] + needed["rounding"] == needed.total()
    yield Row("Conformance: passed", "the workloads' ops and types", figure, "all", met)
