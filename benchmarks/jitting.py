"""The rows for `ebb.jit`. Its limits on flops are those of `--ebb-fit`, and a tenth more."""

import json
import math
import os
import subprocess
from pathlib import Path
from statistics import mean
from typing import Any

from bench import HERE, JUDGE, Bench, judge, say
from row import Row, Rows, at_most

SLACK = 1.1
# For each budget: the limit on each workload's extra flops, and on the mean of those without scans.
FLOP_LIMITS: dict[str, tuple[dict[str, float], float]] = {
    "by-hand": (
        dict.fromkeys(["mlp", "gpt2", "llama", "resnet50", "unet", "gpt2_scan", "lstm"], 1.2),
        0.75,
    ),
    "midway": ({"gpt2_scan": 0.25}, 0.2),
}
IN_MEAN = ["mlp", "gpt2", "llama", "resnet50", "unet"]


def measure(
    ebb_opt: Path,
    *arguments: object,
    package: Path = HERE.parent / "python",
    script: str = "through_jit.py",
) -> dict[str, Any]:
    say("ebb.jit", *arguments[:3])
    environment = os.environ | {
        "EBB_OPT": str(ebb_opt),
        "EBB_CACHE_DIR": "",
        "JAX_PLATFORMS": "cpu",
        "PYTHONPATH": f"{package}:{HERE / 'workloads'}",
        "TF_CPP_MIN_LOG_LEVEL": "3",
    }
    command = [str(word) for word in (JUDGE, "python", HERE / "xla" / script, *arguments)]
    return json.loads(subprocess.check_output(command, env=environment))


def budget_rows(bench: Bench, names: list[str]) -> Rows:
    compiles = []
    for kind, (limits, mean_limit) in FLOP_LIMITS.items():
        peak_measure = f"`ebb.jit`: XLA's peak ÷ the {kind} budget"
        flop_measure = f"`ebb.jit`: extra flops ÷ by-hand's, at the {kind} budget"
        shares = dict.fromkeys(names, math.inf)
        for name in names:
            files = bench.file(name), bench.file(f"{name}.by-hand")
            high, low = (int(judge("memory", file)["peak"]) for file in files)
            budget = low if kind == "by-hand" else (low + high) // 2
            fitted = bench.out / f"{name}.jit.{kind}.mlir"
            found = measure(bench.ebb_opt, "fit", name, budget, fitted)
            if "refused" in found:
                yield Row(peak_measure, name, f"refused: {found['refused']}", "≤ 1", False)
                continue
            compiles.append(found["compiles"])
            figure = f"{found['peak'] / budget:.3f}, by compile {found['compiles']}"
            yield Row(peak_measure, name, figure, "≤ 1", found["peak"] <= budget)

            plain, by_hand, ours = (judge("work", file) for file in (*files, fitted))
            if ours["uncounted_loops"]:
                raise SystemExit(f"the judge cannot count the loops of {fitted}")
            if by_hand["flops"] == plain["flops"]:
                continue  # It has no matrix products.
            shares[name] = (ours["flops"] - plain["flops"]) / (by_hand["flops"] - plain["flops"])
            if name in limits:
                yield at_most(flop_measure, name, shares[name], SLACK * limits[name])
            else:
                yield Row(flop_measure, name, f"{shares[name]:.3f}")
        if set(IN_MEAN) <= set(names):
            share = mean(shares[name] for name in IN_MEAN)
            yield at_most(flop_measure, "mean without scans", share, SLACK * mean_limit)
    if compiles:
        yield at_most("`ebb.jit`: compiles for one budget", "mean", mean(compiles), 3)


def call_rows(bench: Bench, _: list[str]) -> Rows:
    for case, ratio in measure(bench.ebb_opt, "calls").items():
        yield at_most("Time of a call of `ebb.jit` ÷ `jax.jit`", case, ratio, 1.2)
