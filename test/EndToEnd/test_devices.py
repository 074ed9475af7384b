"""Modules on several devices, in one process and as MPI ranks."""

import math
import os
import re
import signal
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import random_devices
from job import over
from ranks import LOOPBACK, SHARED_MEMORY, finish

EXAMPLE = (Path(__file__).parents[2] / "examples/pipeline.mlir").read_text()
CALL = re.compile(r'remote_call @(\w+) on "(.*?)" .* : \((.*)\) -> (.*)')
FILES = "--inputs=a.npy,b.npy", "--outputs=c.npy,d.npy"
NOTING_PID = "sh", "-c", 'echo $$ > pid.$OMPI_COMM_WORLD_RANK && exec "$@"', "sh"
FAILING = """
func.func private @check(%x: tensor<4xf32>) -> tensor<4xf32> {
  %ones = stablehlo.constant dense<1.0> : tensor<4xf32>
  stablehlo.custom_call @check.expect_eq(%x, %ones) {has_side_effect = true}
    : (tensor<4xf32>, tensor<4xf32>) -> ()
  return %x : tensor<4xf32>
}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = ebb.remote_call @check on "cpu:1" (%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
"""


def planned_peaks(ebb, text):
    return {one["device"]: one["peak_bytes"] for one in ebb.report(text).get("devices", [])}


def write_arguments(job, seed):
    shape = 2, random_devices.SIZE
    arguments = np.random.default_rng(seed).integers(1 << 30, size=shape, dtype=np.int32)
    for name, argument in zip("ab", arguments, strict=True):
        np.save(job.folder / name, argument)
    return arguments


def read_results(job):
    return [np.load(job.folder / name) for name in ("c.npy", "d.npy")]


def bytes_sent(text):
    """What the types of the example's calls say that one step sends over each link."""
    sent = Counter()
    for _, device, arguments, results in CALL.findall(text):
        for link, types in (("cpu:0", device), arguments), ((device, "cpu:0"), results):
            for shape in re.findall(r"tensor<([\dx]*)f32>", types):
                sent[link] += 4 * math.prod(map(int, shape.split("x")[:-1]))
    return sent


def check_log(log, sent, method):
    assert (log["version"], log["dropped"]) == (1, 0)
    assert [step["step"] for step in log["steps"]] == [1, 2, 3]
    for step in log["steps"]:
        logged = Counter()
        for device, transfers in step["devices"].items():
            for one in transfers:
                assert (one["step"], one["destination"]) == (step["step"], device)
                assert one["method"] == method and one["start_ns"] <= one["end_ns"]
                logged[one["source"], device] += one["bytes"]
        assert logged == sent


def check_trace(events, calls, transfers):
    spans = [event for event in events if event["ph"] == "X"]
    expected = {f"RemoteCall: Run: {call}": 3 * count for call, count in calls.items()}
    expected |= {f"RemoteCall: Instantiate: {call}": 1 for call in calls}
    assert Counter(span["name"] for span in spans if span["cat"] == "remote_call") == expected

    ends = {phase: {e["id"]: e for e in events if e["ph"] == phase} for phase in "sf"}
    assert len(ends["s"]) == transfers and ends["s"].keys() == ends["f"].keys()
    assert all(start["pid"] != ends["f"][key]["pid"] for key, start in ends["s"].items())

    # Each rank's clock starts with its process. Once they are aligned, a callee runs within its
    # call. The middles are compared, since a busy machine makes the alignment coarse.
    runs = [span for span in spans if span["name"].startswith("RemoteCall: Run: last")]
    bodies = [span for span in spans if span["name"] == "@last"]
    for run, body in zip(runs, bodies, strict=True):
        assert run["pid"] != body["pid"]
        assert run["ts"] <= body["ts"] + body["dur"] / 2 <= run["ts"] + run["dur"]


@over(None, SHARED_MEMORY, LOOPBACK)
def test_example(ebb, job):
    before = planned_peaks(ebb, EXAMPLE)
    budgets = {device: int(0.85 * peak) for device, peak in before.items()}
    fitted = ebb.fit(EXAMPLE, ",".join(f"{device}={size}" for device, size in budgets.items()))
    single = job.write(
        "single.mlir", re.sub(r'ebb.remote_call (\S+) on "\S+" ', r"call \1", EXAMPLE)
    )
    files = "--transfers=log.json", "--profile=p.json", "--trace=t.json"
    done = job.run(fitted, "--steps=3", f"--compare={single}", *files)

    assert job.peaks() == planned_peaks(ebb, fitted)
    assert all(job.peaks()[device] <= size for device, size in budgets.items())
    sent, profile = bytes_sent(EXAMPLE), job.read("p.json")
    check_log(job.read("log.json"), sent, "mpi" if job.transport else "memcpy")
    links = {(link["source"], link["destination"]): link["bytes"] for link in profile["links"]}
    assert links == {link: 3 * size for link, size in sent.items()}
    assert re.search(rf"{links['cpu:2', 'cpu:0']} .* cpu:2 -> cpu:0", done.stderr)
    assert {entry["device"] for entry in profile["entries"]} == budgets.keys()
    assert len({(e["device"], e["id"]) for e in profile["entries"]}) == len(profile["entries"])
    calls = Counter(f"{name} on {device}" for name, device, *_ in CALL.findall(EXAMPLE))
    transfers = sum(link["count"] for link in profile["links"])
    check_trace(job.read("t.json")["traceEvents"], calls, transfers)


@over(None)
def test_a_gpu_as_callee_and_as_caller(job, gpu):
    """The GPU is the test double."""
    text, compute = random_devices.generate(0)
    arguments = write_arguments(job, 0)
    for device in "cpu:0", "cpu:1":
        moved = text.replace(device, "cuda:0")
        home = ["--device=cuda"] * (device == "cpu:0")
        job.run(moved, *FILES, "--transfers=log.json", *home)
        np.testing.assert_equal(read_results(job), compute(*arguments))
        assert "cuda:0" in job.read("log.json")["steps"][0]["devices"]


@over(None, SHARED_MEMORY)
def test_random_modules(ebb, job, seeds, subtests):
    changed = 0
    for seed in seeds[:: 24 if job.transport else 3]:
        with subtests.test(seed=seed):
            plain, compute = random_devices.generate(seed)
            arguments = write_arguments(job, seed)
            fitted = ebb.shrink(plain)
            changed += fitted != ebb.run(plain)
            for text in plain, fitted:
                job.run(text, *FILES, size=4)
                np.testing.assert_equal(read_results(job), compute(*arguments))
                assert job.peaks() == planned_peaks(ebb, text)
    assert changed


@over(None, SHARED_MEMORY)
def test_a_failing_callee_ends_the_run_and_its_span(job):
    done = job.attempt(FAILING, "--trace=t.json", "--outputs=y.npy", size=2)
    assert done.returncode == 1 and not (job.folder / "y.npy").exists()
    assert re.search(r"in the call of @check on cpu:1: .*step.mlir:4.* fails at", done.stderr)
    events = job.read("t.json")["traceEvents"]
    (span,) = (event for event in events if event["name"] == "RemoteCall: Run: check on cpu:1")
    assert "fails at" in span["args"]["error"]


@over(None, SHARED_MEMORY)
def test_a_callee_that_cannot_be_compiled(job):
    done = job.attempt(FAILING.replace("check.expect_eq", "absent"), size=2)
    assert done.returncode == 1
    assert re.search(r"cannot instantiate @check on cpu:1: step.mlir:4:.*'absent'", done.stderr)


@over(SHARED_MEMORY)
def test_too_few_ranks(job):
    done = job.attempt(EXAMPLE, size=2)
    assert done.returncode == 1
    assert done.stderr.count("unknown device 'cpu:2'; it would be on rank 2") == 1


@over(SHARED_MEMORY)
def test_ranks_with_different_modules(job):
    files = job.write("a.mlir", FAILING), job.write("b.mlir", FAILING.replace("1.0", "2.0"))
    done = job.ranks.run("-n", "2", job.ebb_run, files[0], ":", "-n", "1", job.ebb_run, files[1])
    assert done.returncode == 1 and "ranks 0 and 2 hold different modules" in done.stderr


@over(SHARED_MEMORY)
def test_ranks_that_only_pmix_knows_of(job):
    """As under `srun --mpi=pmix`, no variable of MPI's own gives their number."""
    command = job.ebb_run, job.write("step.mlir", EXAMPLE), "--time-steps"
    done = job.ranks.run("-n", "3", "env", "-u", "OMPI_COMM_WORLD_SIZE", *command)
    assert (done.returncode, done.stdout.count("step 1:")) == (0, 1), done.stderr


@pytest.mark.parametrize(
    ("variables", "is_job"),
    [
        ("SLURM_NTASKS=4 SLURM_PROCID=0", False),
        ("SLURM_NTASKS=4 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=4", False),
        ("SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=1 PMIX_NAMESPACE=slurm.pmix.7.0", False),
        ("SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4 PMIX_NAMESPACE=slurm.pmix.7.0", True),
    ],
)
def test_which_of_slurms_processes_start_mpi(job, monkeypatch, variables, is_job):
    # Open MPI fails to start with a component that it does not have. Unless the process is
    # isolated, a daemon relays the message, and loses it if the process ends first.
    for variable in *variables.split(), "OMPI_MCA_pml=missing", "OMPI_MCA_ess_singleton_isolated=1":
        monkeypatch.setenv(*variable.split("="))
    done = job.attempt(EXAMPLE)
    has_tried = re.search("missing|built without MPI", done.stderr) is not None
    assert (done.returncode != 0, has_tried) == (is_job, is_job), done.stderr


@over(SHARED_MEMORY)
def test_interrupted_ranks_keep_the_profile(job):
    command = job.ebb_run, job.write("step.mlir", EXAMPLE), "--steps=1000000", "--time-steps"
    running = job.ranks.start("-n", "3", *NOTING_PID, *command, "--profile=p.json")
    assert running.stdout.readline().startswith("step 1:")
    for rank in 2, 1, 0:
        os.kill(int((job.folder / f"pid.{rank}").read_text()), signal.SIGINT)
    assert finish(running).returncode != 0
    assert all(f'"cpu:{rank}"' in (job.folder / "p.json").read_text() for rank in range(3))


@over(SHARED_MEMORY)
def test_a_killed_rank_ends_the_run(job):
    command = job.ebb_run, job.write("step.mlir", EXAMPLE), "--steps=1000000", "--time-steps"
    running = job.ranks.start("-n", "3", *NOTING_PID, *command)
    assert running.stdout.readline().startswith("step 1:")
    pids = [int((job.folder / f"pid.{rank}").read_text()) for rank in range(3)]
    os.kill(pids[2], signal.SIGKILL)
    done = finish(running)
    assert done.returncode != 0 and "rank 2" in done.stderr
