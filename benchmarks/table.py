"""Prints ebb's targets and whether it meets them, as judged by XLA. Exits with 1 on a miss.

"By hand" is the step with jax.checkpoint on each block; "extra" is over the plain step.
"""

import argparse
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import mean

import baseline
import budgets
import devices
import jitting
import libraries
import offload
import page
import profiling
import running
import sharding
import solver
import splits
from bench import HERE, OVERSIZED, Bench, Refused, judge
from row import Row, Rows, at_most

MODELS = ["mlp", "gpt2", "llama", "resnet50", "unet"]
CUDNN = ["cudnn_attention", "cudnn_lstm"]
GIB = 2**30
SCANS = ["gpt2_scan", "lstm", "wave"]
# A workload, a budget from the plain and by-hand peaks, a measure, and its limit.
LOOP_CASES: list[tuple[str, str, Callable[[float, float], float], str, float]] = [
    ("gpt2_scan", "the by-hand budget", lambda _, hand: hand, "Extra flops", 1.2),
    ("lstm", "the by-hand budget", lambda _, hand: hand, "Extra flops", 1.2),
    *((name, "the by-hand budget", lambda _, hand: hand, "Bytes", 1.1) for name in SCANS),
    ("gpt2_scan", "the midway budget", lambda plain, hand: (plain + hand) / 2, "Extra flops", 0.25),
    ("lstm", "0.6 of the by-hand budget", lambda _, hand: 0.6 * hand, "Flops", 1.01),
    ("wave", "256 MiB", lambda *_: 256 << 20, "Bytes", 1.35),
    ("wave.by-hand", "256 MiB", lambda *_: 256 << 20, "Bytes", 1.35),
    ("wave", "80 MiB", lambda *_: 80 << 20, "Bytes", 2),
]


def refused(measure: str, workload: str, refusal: Refused) -> Row:
    return Row(measure, workload, f"refused: {refusal}", "a fit", False)


def fall(measure: str, workload: str, before: Path, after: Path) -> Row:
    """XLA's `temp` is the peak above the arguments and results."""
    share = 1 - judge("memory", after)["temp"] / judge("memory", before)["temp"]
    return Row(measure, workload, f"{share:.1%}", "≥ 25%", share >= 0.25)


def budget_for(bench: Bench, name: str, kind: str) -> int:
    by_hand = int(judge("memory", bench.file(f"{name}.by-hand"))["peak"])
    if kind == "by-hand":
        return by_hand
    return (by_hand + int(judge("memory", bench.file(name))["peak"])) // 2


def extra_work(bench: Bench, name: str, kind: str) -> tuple[float, float]:
    """Extra flops as a share of by-hand's extra, and bytes as a share of by-hand's."""
    fitted = bench.fit(name, budget_for(bench, name, kind)).file
    files = bench.file(name), bench.file(f"{name}.by-hand"), fitted
    plain, by_hand, ours = (judge("work", file) for file in files)
    if ours["uncounted_loops"]:
        raise SystemExit(f"the judge cannot count the loops of {fitted}")
    flops = (ours["flops"] - plain["flops"]) / (by_hand["flops"] - plain["flops"])
    return flops, ours["bytes"] / by_hand["bytes"]


def model_rows(bench: Bench, names: list[str]) -> Rows:
    for name in (name + form for name in names for form in ("", ".by-hand")):
        measure, file = "`peak_bytes` ÷ XLA's peak", bench.file(name)
        try:
            ratio = bench.peak(file) / judge("memory", file)["peak"]
        except Refused as refusal:
            yield refused(measure, name, refusal)
            continue
        yield Row(measure, name, f"{ratio:.3f}", "0.9 to 1.1", 0.9 <= ratio <= 1.1)


def budget_rows(bench: Bench, names: list[str]) -> Rows:
    for kind in ("by-hand", "midway"):
        measure = f"XLA's peak over the {kind} budget, as a share of its room for temporaries"
        for name in names:
            try:
                over = overshoot(bench, name, kind)
            except Refused as refusal:
                yield refused(measure, name, refusal)
                continue
            yield Row(measure, name, f"{over:+.1%}", "≤ +4%", over <= 0.04)


def overshoot(bench: Bench, name: str, kind: str) -> float:
    budget, plain = budget_for(bench, name, kind), judge("memory", bench.file(name))
    peak = judge("memory", bench.fit(name, budget).file)["peak"]
    return (peak - budget) / (budget - (plain["peak"] - plain["temp"]))


def under_rows(bench: Bench, names: list[str]) -> Rows:
    cases, under = [(name, kind) for name in names for kind in ("by-hand", "midway")], 0
    for name, kind in cases:
        with suppress(Refused):
            under += overshoot(bench, name, kind) <= 0
    figure = f"{under} of {len(cases)}"
    yield Row("Fits that XLA keeps under the budget", "all", figure, "most", 2 * under > len(cases))


def work_rows(bench: Bench, names: list[str], kind: str, mean_limit: float) -> Rows:
    measure, shares = f"Extra flops ÷ by-hand's, at the {kind} budget", []
    for name in names:
        try:
            flops, touched = extra_work(bench, name, kind)
        except Refused as refusal:
            shares.append(math.inf)
            yield refused(measure, name, refusal)
            continue
        shares.append(flops)
        if kind == "by-hand":
            yield at_most(measure, name, flops, 1.2)
            yield at_most("Bytes ÷ by-hand's, at the by-hand budget", name, touched, 1.1)
        else:
            yield Row(measure, name, f"{flops:.3f}")
    if sorted(names) == sorted(MODELS):
        yield at_most(measure, "mean", mean(shares), mean_limit)


def tiny_rows(bench: Bench, names: list[str]) -> Rows:
    for name in (f"{name}.tiny" for name in names):
        plain = bench.file(name)
        try:
            least = bench.fit(name, "min").file
            halfway = bench.fit(name, (bench.peak(plain) + bench.peak(least)) // 2).file
        except Refused as refusal:
            yield refused("Difference in results", name, refusal)
            continue
        for where, file in ("at `min`", least), ("halfway", halfway):
            same = judge("same", plain, file)
            figure = f"{same['error']:.1e}"
            yield Row(
                f"Difference in results, {where}", name, figure, "≤ 2e-4", bool(same["passed"])
            )
        if name.removesuffix(".tiny") in MODELS:
            yield fall("Fall of the peak above the arguments, at `min`", name, plain, least)


def loop_rows(bench: Bench, names: list[str]) -> Rows:
    for name, label, budget_of, measure, limit in LOOP_CASES:
        model = name.removesuffix(".by-hand")
        if model not in names:
            continue
        files = bench.file(model), bench.file(f"{model}.by-hand")
        memory = judge("memory", files[0])
        budget = int(budget_of(memory["peak"], judge("memory", files[1])["peak"]))
        try:
            fitted = bench.fit(name, budget).file
        except Refused as refusal:
            yield refused(f"{measure}, at {label}", name, refusal)
            continue
        plain, by_hand, ours = (judge("work", file) for file in (*files, fitted))
        if ours["uncounted_loops"]:
            raise SystemExit(f"the judge cannot count the loops of {fitted}")
        key = "bytes" if measure == "Bytes" else "flops"
        base = plain[key] if measure == "Extra flops" else 0
        share = (ours[key] - base) / (by_hand[key] - base)
        yield at_most(f"{measure} ÷ by-hand's, at {label}", name, share, limit)
        if measure == "Bytes" or label != "the by-hand budget":
            room = budget - (memory["peak"] - memory["temp"])
            over = (judge("memory", fitted)["peak"] - budget) / room
            title = f"XLA's peak over {label}, as a share of its room for temporaries"
            yield Row(title, name, f"{over:+.1%}", "≤ +10%", over <= 0.1)


def speed_rows(bench: Bench, names: list[str]) -> Rows:
    """The target is for llama, the largest; without it, the last workload stands in."""
    name = "llama" if "llama" in names else names[-1]
    measure = "Time to fit ÷ XLA's time to compile"
    try:
        fits = [bench.fit(name, budget_for(bench, name, kind)) for kind in ("by-hand", "midway")]
    except Refused as refusal:
        yield refused(measure, name, refusal)
        return
    ours = max(fit.seconds for fit in fits)
    xla = judge("memory", bench.file(name), fresh=True)["compile_seconds"]
    figure = f"{ours / xla:.3f} ({ours:.1f} s ÷ {xla:.1f} s)"
    resident = max(fit.resident_bytes for fit in fits) / GIB
    if name == "llama":
        yield Row(measure, name, figure, "≤ 0.25", ours <= xla / 4)
    else:
        yield Row(measure, name, figure)
    yield at_most("Memory to fit, GiB", name, resident, 1)


def cudnn_rows(bench: Bench, names: list[str]) -> Rows:
    measure = "Fall of XLA's `temp`, at `min`"
    for name in names:
        try:
            yield fall(measure, name, bench.file(name), bench.fit(name, "min").file)
        except Refused as refusal:
            yield refused(measure, name, refusal)


# Each group of rows, with the workloads that it is for.
GROUPS: dict[str, tuple[Callable[[Bench, list[str]], Rows], list[str]]] = {
    "model": (model_rows, MODELS),
    "budget": (budget_rows, MODELS),
    "under": (under_rows, MODELS),
    "by-hand": (partial(work_rows, kind="by-hand", mean_limit=0.75), MODELS),
    "midway": (partial(work_rows, kind="midway", mean_limit=0.2), MODELS),
    "loops": (loop_rows, SCANS),
    "budgets": (budgets.rows, MODELS + SCANS),
    "expert": (splits.expert_rows, OVERSIZED),
    "half": (splits.half_rows, [*(n for n in OVERSIZED if n != "contrastive"), "gpt2", "llama"]),
    "length": (splits.length_rows, ["long_lm"]),
    "no-slower": (splits.no_slower_rows, MODELS + SCANS),
    "host": (offload.long_rows, ["long_lm"]),
    "host-longest": (offload.longest_rows, ["long_lm"]),
    "host-blocks": (offload.block_rows, MODELS + SCANS),
    "host-no-slower": (offload.no_slower_rows, MODELS + SCANS + OVERSIZED),
    "tiny": (tiny_rows, MODELS + SCANS + OVERSIZED),
    "speed": (speed_rows, MODELS),
    "page": (page.rows, ["llama"]),
    "cudnn": (cudnn_rows, CUDNN),
    "jit": (jitting.budget_rows, MODELS + SCANS),
    "jit-calls": (jitting.call_rows, ["mlp"]),
    "sharded": (sharding.rows, sharding.MODELS),
    "hosts": (sharding.large_rows, sharding.LARGE),
    "run": (running.tiny_rows, MODELS + SCANS),
    "run-time": (running.time_rows, ["mlp", "gpt2"]),
    "devices": (devices.device_rows, ["mlp"]),
    "hooks": (profiling.loop_rows, ["mlp"]),
    "profile": (profiling.profile_rows, ["mlp", "gpt2"]),
    "measured-plan": (profiling.plan_rows, ["mlp"]),
    "depth": (solver.depth_rows, ["llama"]),
    "extremes": (solver.extreme_rows, ["mlp"]),
}


def choices(known: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        words = text.split(",") if text else []
        if unknown := [word for word in words if word not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(known)}")
        return words

    return parse


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="exported workloads; else exports them"
    )
    for flag, known in (
        ("--workloads", MODELS + SCANS + OVERSIZED + CUDNN + sharding.MODELS + sharding.LARGE),
        ("--rows", list(GROUPS)),
    ):
        parser.add_argument(flag, type=choices(known), default=known, help=f"of {','.join(known)}")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="build folder")
    parser.add_argument("--conformance", type=Path, help="a folder of stablehlo/testdata files")
    parser.add_argument("--corpus", type=Path, help="a folder of, or for, the corpus's exports")
    parser.add_argument("--graphs", type=Path, help="a folder of Moccasin's graphs, as JSON")
    parser.add_argument("--baseline", type=Path, help="a built checkout of release e930a03")
    options = parser.parse_args()

    bench = Bench(options.build / "bin/ebb-opt", options.folder, options.build / "benchmarks")
    rows: list[Row] = []
    for make_rows, workloads in (GROUPS[group] for group in options.rows):
        if names := [name for name in workloads if name in options.workloads]:
            rows += make_rows(bench, names)
    if options.conformance:
        rows += running.conformance_rows(bench, options.conformance)
    if options.corpus:
        rows += libraries.rows(bench, options.corpus)
    if options.baseline:
        rows += baseline.rows(bench, options.baseline.resolve())
    if options.graphs:
        rows += solver.graph_rows(bench, options.graphs)
    if not rows:
        parser.error("none of these rows is for these workloads")

    measures = list(dict.fromkeys(row.measure for row in rows))
    print("| Measure | Workload | Figure | Target | Met |\n|---|---|---|---|---|")
    for row in sorted(rows, key=lambda row: measures.index(row.measure)):
        met = {True: "yes", False: "**no**", None: ""}[row.met]
        print(f"| {row.measure} | {row.workload} | {row.figure} | {row.target} | {met} |")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
