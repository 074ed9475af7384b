"""Profiles of real training steps. Counts, sums and bytes are checked, but not speed."""

import json
import re
import subprocess
from collections import Counter, namedtuple

import pytest

import export
from models import MODELS

Run = namedtuple("Run", "entries events peak tables")


@pytest.fixture
def profile(paths, tmp_path):
    def run(text, *flags):
        """Also holds the results and the peak against those of a plain run."""
        (tmp_path / "step.mlir").write_text(text)
        command = [paths["ebb-run"], "step.mlir", "--profile=p.json", "--trace=t.json"]
        command += ["--compare=step.mlir", "--tolerance=0", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        profiled, plain = re.findall(r"(\d+) bytes", done.stdout)
        assert profiled == plain
        entries = json.loads((tmp_path / "p.json").read_text())["entries"]
        events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
        return Run(entries, events, int(plain), done.stderr)

    return run


@pytest.mark.parametrize("name", ["mlp", "lstm"])
def test_profile_and_trace_agree(profile, name):
    run = profile(export.stablehlo(MODELS[name], tiny=True), "--steps=3")
    (main,) = (entry for entry in run.entries if entry["name"] == "@main")
    assert main["count"] == 3
    assert sum(entry["self_ns"] for entry in run.entries) == main["total_ns"]

    counts, totals, ends = Counter(), Counter(), []
    for span in (event for event in run.events if event["ph"] == "X"):
        start, duration = round(span["ts"] * 1000), round(span["dur"] * 1000)
        counts[span["args"]["id"]] += 1
        totals[span["args"]["id"]] += duration
        ends = [end for end in ends if end > start]
        assert all(start + duration <= end for end in ends), "spans must nest"
        ends.append(start + duration)
    assert counts == {entry["id"]: entry["count"] for entry in run.entries}
    assert totals == {entry["id"]: entry["total_ns"] for entry in run.entries}

    memory = max(event["args"]["bytes"] for event in run.events if event["ph"] == "C")
    assert 0.95 * run.peak <= memory <= run.peak


def test_a_fitted_module_shows_its_price_and_plans_its_original(ebb, profile, tmp_path):
    text = export.stablehlo(MODELS["mlp"], tiny=True)
    run = profile(ebb.fit(text, "min", "target=ebb"))
    assert any(entry.get("is_recomputed") for entry in run.entries)
    assert "is recomputation" in run.tables

    flag = f"--ebb-fit=budget=80% target=ebb profile={tmp_path / 'p.json'}"
    done = subprocess.run([ebb.path, flag], input=text, capture_output=True, text=True, check=True)
    assert int(re.search(r"instructions \((\d+)%", done.stderr)[1]) >= 95
    assert profile(done.stdout).peak <= 0.8 * ebb.peak(text, "target=ebb")
