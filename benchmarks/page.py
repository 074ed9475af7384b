"""Measures what the report's web page adds to the text, and what `ebb.report` adds to XLA."""

import os
from pathlib import Path
from statistics import median

from bench import Bench
from jitting import measure
from row import Row, Rows, at_most

# One run varies by more than the page adds.
RUNS = 25


def rows(bench: Bench, names: list[str]) -> Rows:
    page = bench.out / "report.html"
    for name in names:
        fitted = bench.fit(name, "min").file
        flags = ["--ebb-report", f"--ebb-report=html={page}"]
        runs = [
            [bench.run(fitted, flag, Path(os.devnull)).seconds for flag in flags]
            for _ in range(RUNS)
        ]
        text, html = map(median, zip(*runs, strict=True))
        yield at_most("Time to report with the web page ÷ without", name, html / text, 1.25)
        yield Row("Size of the web page, kB", name, f"{page.stat().st_size / 1000:.0f}")

        found = measure(bench.ebb_opt, name, script="through_report.py")
        yield at_most("Time of `ebb.report` ÷ XLA's compile", name, found["ratio"], 1.25)
