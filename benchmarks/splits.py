"""The rows for splitting. "Expert" is the step with the loops and checkpoints of oversized.py."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from statistics import mean

from bench import OVERSIZED, Bench, Refused, judge
from row import Row, Rows, at_most

GIB = 2**30


def reports_refusal(rows: Callable[[Bench, str], Rows]) -> Callable[[Bench, list[str]], Rows]:
    @wraps(rows)
    def for_each(bench: Bench, names: list[str]) -> Rows:
        for name in names:
            try:
                yield from rows(bench, name)
            except Refused as refusal:
                yield Row("A fit with splitting", name, f"refused: {refusal}", "a fit", False)

    return for_each


def get_expert(bench: Bench, name: str) -> Path:
    return bench.file(f"{name}.expert" if name in OVERSIZED else f"{name}.by-hand")


def overshoot(title: str, name: str, fitted: Path, budget: int) -> Row:
    memory = judge("memory", fitted)
    over = (memory["peak"] - budget) / (budget - (memory["peak"] - memory["temp"]))
    return Row(f"XLA's peak over {title}", name, f"{over:+.1%}", "≤ +10%", over <= 0.1)


def expert_rows(bench: Bench, names: list[str]) -> Rows:
    shares = []

    @reports_refusal
    def rows(bench: Bench, name: str) -> Rows:
        expert = get_expert(bench, name)
        budget = int(judge("memory", expert)["peak"])
        fit = bench.fit(name, budget)
        ours, theirs = (judge("work", any) | judge("kernels", any) for any in (fit.file, expert))
        shares.append(ours["flops"] / theirs["flops"])
        yield overshoot("the expert's peak", name, fit.file, budget)
        yield at_most("Flops ÷ the expert's", name, shares[-1], 1.05)
        yield at_most("Bytes ÷ the expert's", name, ours["bytes"] / theirs["bytes"], 1.1)
        for title, key in ("XLA:GPU's kernels", "kernels"), ("Their bytes", "moved_bytes"):
            yield Row(f"{title} ÷ the expert's", name, f"{ours[key] / theirs[key]:.3f}")
        yield at_most("Seconds to fit into the expert's peak", name, fit.seconds, 30)

    yield from rows(bench, names)
    if len(shares) == len(OVERSIZED):
        yield at_most("Flops ÷ the expert's", "mean", mean(shares), 0.9)


@reports_refusal
def half_rows(bench: Bench, name: str) -> Rows:
    memory = judge("memory", get_expert(bench, name))
    budget = int(memory["peak"] - memory["temp"] // 2)
    fit = bench.fit(name, budget)
    yield overshoot("half of the expert's temporaries", name, fit.file, budget)
    yield at_most("Seconds to fit into half of the expert's temporaries", name, fit.seconds, 30)


@reports_refusal
def length_rows(bench: Bench, name: str) -> Rows:
    yield overshoot("59 GiB", "131,072 tokens", bench.fit(f"{name}_131072", "59GiB").file, 59 * GIB)

    # The budget for ten times the tokens has ten times the room for temporaries.
    memory = judge("memory", get_expert(bench, name))
    short = bench.fit(name, int(memory["peak"])).seconds
    long = bench.fit(f"{name}_327680", int(memory["peak"] + 9 * memory["temp"])).seconds
    xla = judge("memory", bench.file(name), fresh=True)["compile_seconds"]
    figure = f"{short / xla:.2f} ({short:.1f} s ÷ {xla:.1f} s)"
    yield Row("Time to split ÷ XLA's time to compile", name, figure, "≤ 0.5", short <= xla / 2)
    yield Row("Time to split ten times the tokens", name, f"{long:.1f} s against {short:.1f} s")


def no_slower_rows(bench: Bench, names: list[str]) -> Rows:
    """At ten budgets from the least peak without splitting up to the plain one."""
    for name in names:
        least = bench.estimate(name, "min", "split=false")["peak_bytes"]
        step = (bench.peak(bench.file(name)) - least) / 100
        ratios = []
        for budget in (int(least + step * tenth**2) for tenth in range(10)):
            split, whole = (bench.estimate(name, budget, f"split={on}") for on in ("true", "false"))
            ratios.append(split["estimated_nanoseconds"] / whole["estimated_nanoseconds"])
        figure = f"{min(ratios):.3f} to {max(ratios):.3f}"
        yield Row("Estimated time ÷ that without splitting", name, figure, "≤ 1", max(ratios) <= 1)
