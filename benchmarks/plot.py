"""Draws time against memory for docs/results.md: `python plot.py OUT.svg`. Needs Matplotlib."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench import OVERSIZED, Bench

TITLES = {
    "gpt2": "gpt2: 8 sequences of 1,024 tokens",
    "llama": "llama: 7B with Adam, 2 sequences of 4,096 tokens",
    "resnet50": "resnet50: 128 images",
    "long_lm": "long_lm: 8B with LoRA, 32,768 tokens",
}
GIB = 2**30


def draw(axes: Any, bench: Bench, name: str) -> None:
    curve = bench.out / "tradeoff.json"
    bench.run(bench.file(name), f"--ebb-tradeoff=json={curve}", Path(os.devnull))
    points = [
        (point["peak_bytes"] / GIB, 1 + point["extra_time"])
        for point in json.loads(curve.read_text())["points"]
    ]
    plain = bench.report(bench.file(name))
    by_hand = bench.report(bench.file(f"{name}.{'expert' if name in OVERSIZED else 'by-hand'}"))
    fit = bench.estimate(name, int(by_hand["peak_bytes"]), "")
    time = fit["estimated_nanoseconds"] / plain["estimated_nanoseconds"]
    points.append((fit["peak_bytes"] / GIB, time))
    axes.plot(*zip(*sorted(points), strict=True), "o-", markersize=4, label="ebb")
    for label, marker, report in ("by hand", "D", by_hand), ("as written", "s", plain):
        time = report["estimated_nanoseconds"] / plain["estimated_nanoseconds"]
        axes.plot(report["peak_bytes"] / GIB, time, marker, markersize=7, label=label)

    axes.set_title(TITLES[name], loc="left", fontsize="medium")
    if name in OVERSIZED:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,.0f}")
    else:
        axes.set_xlim(left=0)
    axes.set_ylim(bottom=min(axes.get_ylim()[0], 0.95))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--exports", type=Path, help="a folder of exported workloads")
    options = parser.parse_args()
    bench = Bench(options.build / "bin/ebb-opt", options.exports, options.build / "benchmarks")

    # So that the same figures give the same file, with its text as text.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ebb"})
    figure = Figure(figsize=(9, 6), layout="constrained")
    for axes, name in zip(figure.subplots(2, 2).flat, TITLES, strict=True):
        draw(axes, bench, name)
    figure.axes[0].legend()
    figure.supxlabel("Peak memory in GiB", fontsize="medium")
    figure.supylabel("Estimated time of a step ÷ as written", fontsize="medium")
    figure.savefig(options.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
