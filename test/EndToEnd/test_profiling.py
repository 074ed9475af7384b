"""Profiles of real training steps. Counts, sums and bytes are checked, but not speed."""

import json
import re
import signal
import subprocess
import time
from collections import Counter, namedtuple
from pathlib import Path

import pytest

import export
from ebb_opt import Refused
from models import MODELS

Run = namedtuple("Run", "entries events peak tables")
SECOND_STEP_NEVER_ENDS = """
func.func @main(%x: tensor<i32> {tf.aliasing_output = 0 : i32}) -> tensor<i32> {
  %mark = stablehlo.constant dense<-1> : tensor<i32>
  %0 = stablehlo.while(%y = %x) : tensor<i32>
  cond {
    %same = stablehlo.compare EQ, %y, %mark : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %same : tensor<i1>
  } do {
    %z = stablehlo.and %y, %y : tensor<i32>
    stablehlo.return %z : tensor<i32>
  }
  %1 = stablehlo.or %0, %mark : tensor<i32>
  return %1 : tensor<i32>
}
"""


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


@pytest.mark.parametrize("name", ["lstm", "wave"])
def test_a_fitted_loop_plans_its_original(ebb, profile, tmp_path, name):
    """The fit has dropped the stacks, which most instructions of the original read or write."""
    text = export.stablehlo(MODELS[name], tiny=True)
    profile(ebb.fit(text, "min", "target=ebb effort=fast split=false"))
    fitted = ebb.fit(text, "80%", f"target=ebb profile={tmp_path / 'p.json'}")
    assert ebb.peak(fitted, "target=ebb") <= 0.8 * ebb.peak(text, "target=ebb")

    other = export.stablehlo(MODELS["gpt2_scan"], tiny=True)
    with pytest.raises(Refused, match="planning needs half"):
        ebb.fit(other, "80%", f"target=ebb profile={tmp_path / 'p.json'}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("is_emitted", [False, True])
def test_a_signal_keeps_the_finished_steps(paths, tmp_path, is_emitted, number):
    command = [paths["ebb-run"], Path(__file__).parents[1] / "ebb-run/Inputs/double.mlir"]
    if is_emitted:
        subprocess.run([*command, f"--emit={tmp_path}"], check=True)
        command = [tmp_path / "run"]
    flags = "--steps=10000000000 --time-steps --profile=p.json --summary=s.json --outputs=r.npy"
    with subprocess.Popen([*command, *flags.split()], cwd=tmp_path, stdout=subprocess.PIPE) as run:
        first = run.stdout.readline()
        run.send_signal(number)
        steps = (first + run.stdout.read()).count(b"step ")
    assert run.returncode == -number
    entries = json.loads((tmp_path / "p.json").read_text())["entries"]
    assert {entry["count"] for entry in entries} == {steps}
    assert len(json.loads((tmp_path / "s.json").read_text())["step_seconds"]) == steps
    assert not (tmp_path / "r.npy").exists()


def test_a_second_signal_ends_a_step(paths, tmp_path):
    (tmp_path / "step.mlir").write_text(SECOND_STEP_NEVER_ENDS)
    flags = "step.mlir", "--steps=2", "--time-steps", "--profile=-"
    with subprocess.Popen([paths["ebb-run"], *flags], cwd=tmp_path, stderr=subprocess.PIPE) as run:
        try:
            assert run.stderr.readline().startswith(b"step 1")
            time.sleep(0.5)
            run.send_signal(signal.SIGINT)
            with pytest.raises(subprocess.TimeoutExpired):
                run.wait(0.5)
            run.send_signal(signal.SIGINT)
            assert run.wait(60) == -signal.SIGINT
        finally:
            run.kill()
