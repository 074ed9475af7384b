"""Holds a curve against its promises, and against the stored sample of its format."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

module, curve = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
stored = json.loads(Path(__file__).with_name("tradeoff-v1.json").read_text())
points = curve["points"]
assert curve["version"] == stored["version"]
assert curve.keys() >= stored.keys() and points[0].keys() >= stored["points"][0].keys()
assert points[0]["extra_time"] > points[-1]["extra_time"]
assert points[-1]["budget_bytes"] == curve["original_peak_bytes"]
for tighter, looser in pairwise(points):
    assert tighter["budget_bytes"] < looser["budget_bytes"]
    assert tighter["extra_time"] >= looser["extra_time"]
for point in points:
    fit = f"--ebb-fit=budget={point['found_with']} effort=fast"
    command = ["ebb-opt", module, fit, "--ebb-report=json=-", "-o", "/dev/null"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert report["peak_bytes"] == point["peak_bytes"] <= point["budget_bytes"]
