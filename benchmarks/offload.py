"""The rows for offloading. Waits are by the H100's rates, in XLA's schedule and in the plan."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import Bench, Refused, judge, say
from row import Row, Rows, at_most

GIB = 2**30
# The step of the search for the longest sequence.
TOKENS = 2**16


@dataclass(frozen=True)
class Offloaded:
    file: Path
    result: dict[str, Any]


def fit(bench: Bench, name: str, budget: int, host_budget: int) -> Offloaded:
    file, result = bench.out / f"{name}.{budget}.{host_budget}.mlir", bench.out / "fit.json"
    say("fit", name, "into", budget, "and", host_budget, "on the host")
    flag = f"--ebb-fit=budget={budget} host-budget={host_budget} json={result}"
    bench.run(bench.file(name), flag, file)
    return Offloaded(file, json.loads(result.read_text()))


def memory_rows(name: str, fitted: Offloaded) -> Rows:
    memory = judge("memory", fitted.file)
    for title, part, key in (
        ("device", "peak", "budget_bytes"),
        ("host", "host", "host_budget_bytes"),
    ):
        figure, budget = memory[part] / GIB, fitted.result[key] / GIB
        yield Row(
            f"XLA's GiB on the {title}", name, f"{figure:.2f}", f"≤ {budget:.4g}", figure <= budget
        )


def hiding_row(bench: Bench, name: str, fitted: Offloaded) -> Row:
    played = judge("copies", fitted.file)
    bench.run(fitted.file, f"--ebb-report=top=0 json={bench.out / 'report.json'}", Path(os.devnull))
    report = json.loads((bench.out / "report.json").read_text())
    planned = sum(row["wait_nanoseconds"] for row in report["copies"]) / 1e9
    hidden = [1 - waiting / played["copying"] for waiting in (played["waiting"], planned)]
    share = played["waiting"] / played["seconds"]
    figure = f"{hidden[0]:.1%} (the plan: {hidden[1]:.1%}); waits are {share:.1%} of the step"
    return Row("Share of the copies hidden in XLA's schedule", name, figure)


def long_rows(bench: Bench, names: list[str]) -> Rows:
    fitted = fit(bench, "long_lm", 19 * GIB, 32 * GIB)
    yield from memory_rows("long_lm", fitted)
    flops = (
        judge("work", fitted.file)["flops"] / judge("work", bench.file("long_lm.expert"))["flops"]
    )
    yield at_most("Flops with a host budget ÷ the expert's", "long_lm", flops, 1.05)
    yield hiding_row(bench, "long_lm", fitted)

    fitted = fit(bench, "long_lm_262144", 72 * GIB, 128 * GIB)
    yield from memory_rows("262,144 tokens", fitted)
    yield hiding_row(bench, "262,144 tokens", fitted)


def longest_rows(bench: Bench, names: list[str]) -> Rows:
    """Bisects. A length counts if XLA keeps it within both budgets."""
    low, high = 4, 16
    while high - low > 1:
        middle = (low + high) // 2
        try:
            fitted = fit(bench, f"long_lm_{middle * TOKENS}", 72 * GIB, 128 * GIB)
            fits = all(row.met for row in memory_rows("", fitted))
        except Refused:
            fits = False
        low, high = (middle, high) if fits else (low, middle)
    yield Row("Most tokens in 72 GiB and 128 GiB of the host", "long_lm", f"{low * TOKENS:,}")


def block_rows(bench: Bench, names: list[str]) -> Rows:
    """At the peak of `jax.checkpoint` on every block."""
    for name in names:
        budget = int(judge("memory", bench.file(f"{name}.by-hand"))["peak"])
        fitted = fit(bench, name, budget, 64 * GIB)
        if fitted.result["host_peak_bytes"]:
            yield from memory_rows(name, fitted)
            yield hiding_row(bench, name, fitted)


def no_slower_rows(bench: Bench, names: list[str]) -> Rows:
    """At four budgets from the least peak without a host up to the plain one."""
    for name in names:
        least = bench.estimate(name, "min", "")["peak_bytes"]
        step = (bench.peak(bench.file(name)) - least) / 25
        ratios = []
        for budget in (int(least + step * fifth**2) for fifth in range(1, 5)):
            host, alone = (bench.estimate(name, budget, any) for any in ("host-budget=64GiB", ""))
            ratios.append(host["estimated_nanoseconds"] / alone["estimated_nanoseconds"])
        figure = f"{min(ratios):.3f} to {max(ratios):.3f}"
        yield Row("Estimated time ÷ that without a host", name, figure, "≤ 1", max(ratios) <= 1)
