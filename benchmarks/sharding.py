"""The rows for steps under automatic sharding, through `ebb.jit` for H100s."""

from statistics import mean
from typing import Any

import jitting
from bench import Bench
from row import Row, Rows, at_most

MODELS = ["fsdp", "fsdp_scan", "tensor_parallel"]
LARGE = ["llama_70b", "llama_70b_unrolled"]


def measure(bench: Bench, name: str, form: str | int) -> dict[str, Any]:
    return jitting.measure(bench.ebb_opt, name, form, script="sharded_jit.py")


def is_within(measure: str, name: str, found: dict[str, Any], budget: int) -> Row:
    if "refused" in found:
        return Row(measure, name, f"refused: {found['refused']}", "≤ 1", False)
    return at_most(measure, name, found["peak"] / budget, 1)


def rows(bench: Bench, names: list[str]) -> Rows:
    midway = []
    for name in names:
        plain, hand = measure(bench, name, "plain"), measure(bench, name, "by-hand")
        for label, found in (name, plain), (f"{name}.by-hand", hand):
            ratio = found["predicted"] / found["peak"]
            is_close = 0.9 <= ratio <= 1.1
            yield Row("Sharded: prediction ÷ XLA's", label, f"{ratio:.3f}", "0.9 to 1.1", is_close)

        ours = measure(bench, name, hand["peak"])
        yield is_within("Sharded: XLA's peak ÷ the by-hand budget", name, ours, hand["peak"])
        if "refused" in ours:
            continue
        yield at_most("Sharded: compiles for that budget", name, ours["compiles"], 3)
        for key, limit in ("flops", 1.05), ("collective_bytes", 1.1), ("collectives", 1.5):
            yield at_most(f"Sharded: {key} ÷ by-hand's", name, ours[key] / hand[key], limit)

        ours = measure(bench, name, (plain["peak"] + hand["peak"]) // 2)
        midway.append((ours["flops"] - plain["flops"]) / (hand["flops"] - plain["flops"]))
        yield Row("Sharded: extra flops ÷ by-hand's, midway", name, f"{midway[-1]:.3f}")

        half = hand["peak"] - hand["temp"] // 2
        ours = measure(bench, name, half)
        yield is_within("Sharded: XLA's peak ÷ a budget of half the temporaries", name, ours, half)
        if "refused" not in ours:
            yield Row(
                "Sharded: flops ÷ by-hand's there", name, f"{ours['flops'] / hand['flops']:.3f}"
            )
    if midway:
        yield at_most("Sharded: extra flops ÷ by-hand's, midway", "mean", mean(midway), 0.25)


def large_rows(bench: Bench, names: list[str]) -> Rows:
    budget = 72 << 30
    for name in names:
        found = measure(bench, name, budget)
        yield is_within("On 32 H100s: XLA's peak ÷ 72 GiB", name, found, budget)
        if "refused" not in found:
            yield at_most("On 32 H100s: seconds to fit, less XLA's", name, found["fit_seconds"], 60)
            yield Row("On 32 H100s: compiles", name, str(found["compiles"]))
