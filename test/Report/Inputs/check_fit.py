"""Checks a fit's JSON against the report on the fitted module, and a sample of version 1."""

import json
import sys
from pathlib import Path

fit, report, sample = (json.loads(Path(name).read_text()) for name in sys.argv[1:])

assert (fit["format"], fit["version"]) == ("ebb-fit", 1)
for key, value in sample.items():
    assert type(fit[key]) is type(value), key
for key in "target", "entry", "peak_bytes", "estimated_nanoseconds":
    assert fit[key] == report[key], key
assert fit["met"] and fit["changed"] and fit["stopped_by"] == "budget"
assert fit["peak_bytes"] <= fit["budget_bytes"] < fit["original"]["peak_bytes"]
assert sum(fit["recomputed_by_op"].values()) == sum(fit["recomputed_by_source"].values()) > 0
