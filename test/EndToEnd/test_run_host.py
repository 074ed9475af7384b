"""ebb-run on modules with values in host memory, against NumPy.

On the doubles a copy ends only when something waits for it, and must not be disturbed until then.
"""

import json
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from against_ebb_run import run

CUDA = "--device=cuda"
ON_HOST = 'mhlo.memory_kind = "pinned_host"'
TYPES = """!x = tensor<8x8xf32>
!row = tensor<1x8x8xf32>
!stack = tensor<3x8x8xf32>
!i = tensor<i32>
"""
STACKS = (Path(__file__).parents[2] / "benchmarks/gpu/host_copies.mlir").read_text()


def whole(*shape, seed=0):
    return np.float32(np.random.default_rng([seed, *shape]).integers(-3, 4, shape))


def copy(value, space, type="!x"):
    return (
        f"stablehlo.custom_call @annotate_device_placement({value}) {{has_side_effect = true, "
        f'mhlo.frontend_attributes = {{_xla_buffer_placement = "{space}"}}}} : ({type}) -> {type}'
    )


def to_host(value, type="!x"):
    return copy(value, "pinned_host", type)


def to_device(value, type="!x"):
    return copy(value, "device", type)


def dot(lhs, rhs):
    return f"stablehlo.dot_general {lhs}, {rhs}, contracting_dims = [1] x [0] : (!x, !x) -> !x"


PARKED = f"""{TYPES}
func.func @main(%x: !x, %w: !x) -> !x {{
  %a = {dot("%x", "%w")}
  %parked = {to_host("%a")}
  %b = {dot("%a", "%w")}
  %held:2 = stablehlo.optimization_barrier %parked, %b : !x, !x
  %c = {dot("%held#1", "%w")}
  %d = {dot("%c", "%w")}
  %back = {to_device("%held#0")}
  %e = {dot("%d", "%w")}
  %f = stablehlo.subtract %e, %back : !x
  return %f : !x
}}"""


def parked(x, w):
    return [x @ w @ w @ w @ w @ w - x @ w]


def stacks(x, weights, moments):
    """What benchmarks/gpu/host_copies.mlir computes."""
    saved = []
    for weight in weights:
        saved.append(x)
        x = x @ weight
    return [x, moments + np.stack([x @ one for one in saved])]


STACK_ARGUMENTS = whole(8, 8), whole(3, 8, 8), whole(3, 8, 8, seed=1)


def test_parked_value(paths, device):
    arguments = whole(8, 8), whole(8, 8, seed=1)
    results, summary = run(paths["ebb-run"], PARKED, arguments, 1, device)
    np.testing.assert_equal(results, parked(*arguments))
    assert summary["host_peak_bytes"] == 256


def test_stacks_and_state(ebb, paths, device):
    results, summary = run(paths["ebb-run"], STACKS, STACK_ARGUMENTS, 2, device, "--steps=2")
    x, weights, moments = STACK_ARGUMENTS
    np.testing.assert_equal(results, stacks(x, weights, stacks(x, weights, moments)[1]))
    assert summary["host_peak_bytes"] >= 3 * weights.nbytes
    assert summary["peak_bytes"] == ebb.peak(STACKS, "target=ebb") < 3 * weights.nbytes


def test_slices_go_straight_to_and_from_their_stack(paths, gpu):
    run(paths["ebb-run"], STACKS, STACK_ARGUMENTS, 2, CUDA)
    calls = gpu()
    assert calls["cuMemcpyAsync"] == 1 + 2 * 3 + 3 * 3
    # Only the kernel that clears the stack touches host memory.
    assert calls["pinnedAccess"] == calls["cuMemAllocHost_v2"] == 1


START = "%zero = stablehlo.constant dense<0> : !i"
SLICE = "(!stack, !i, !i, !i)"
UPDATE = "(!stack, !row, !i, !i, !i) -> !stack"
# Each takes %x on the device, %s on the host and the index %i, and gives %r and the stack %t.
HARD_CASES = {
    "no copies": (
        f"""%t = stablehlo.negate %s : !stack
        %row = stablehlo.slice %s [1:2, 0:8, 0:8] : (!stack) -> !row
        %m = stablehlo.reshape %row : (!row) -> !x
        %r = {dot("%x", "%m")}""",
        lambda x, s: (x @ s[1], -s),
    ),
    "copies within a space": (
        f"""%r = {to_device("%x")}
        %t = {to_host("%s", "!stack")}""",
        lambda x, s: (x, s),
    ),
    "slice with gaps": (
        f"""%part = stablehlo.dynamic_slice %s, %i, %zero, %i, sizes = [2, 8, 4]
            : {SLICE} -> tensor<2x8x4xf32>
        %m = stablehlo.reshape %part : (tensor<2x8x4xf32>) -> !x
        %r = {to_device("%m")}
        %t = {to_host("%s", "!stack")}""",
        lambda x, s: (s[1:, :, 4:].reshape(8, 8), s),
    ),
    "stack is written while a slice is fetched": (
        f"""%row = stablehlo.dynamic_slice %s, %i, %zero, %zero, sizes = [1, 8, 8] : {SLICE} -> !row
        %old = {to_device("%row", "!row")}
        %y = stablehlo.reshape %x : (!x) -> !row
        %new = {to_host("%y", "!row")}
        %t = stablehlo.dynamic_update_slice %s, %new, %i, %zero, %zero : {UPDATE}
        %r = stablehlo.reshape %old : (!row) -> !x""",
        lambda x, s: (s[2], np.stack([s[0], s[1], x])),
    ),
    "slice is fetched twice": (
        f"""%row = stablehlo.dynamic_slice %s, %i, %zero, %zero, sizes = [1, 8, 8] : {SLICE} -> !row
        %far = stablehlo.reshape %row : (!row) -> !x
        %first = {to_device("%far")}
        %y = {dot("%x", "%first")}
        %held:2 = stablehlo.optimization_barrier %y, %far : !x, !x
        %second = {to_device("%held#1")}
        %t = stablehlo.negate %s : !stack
        %r = {dot("%held#0", "%second")}""",
        lambda x, s: (x @ s[2] @ s[2], -s),
    ),
    "stack is read while a slice is stored": (
        f"""%y = stablehlo.reshape %x : (!x) -> !row
        %new = {to_host("%y", "!row")}
        %row = stablehlo.dynamic_slice %s, %i, %zero, %zero, sizes = [1, 8, 8] : {SLICE} -> !row
        %held = stablehlo.optimization_barrier %row : !row
        %t = stablehlo.dynamic_update_slice %s, %new, %i, %zero, %zero : {UPDATE}
        %old = {to_device("%held", "!row")}
        %r = stablehlo.reshape %old : (!row) -> !x""",
        lambda x, s: (s[2], np.stack([s[0], s[1], x])),
    ),
    "index comes after the copy": (
        f"""%y = stablehlo.reshape %x : (!x) -> !row
        %new = {to_host("%y", "!row")}
        %far = {to_host("%zero", "!i")}
        %j = {to_device("%far", "!i")}
        %t = stablehlo.dynamic_update_slice %s, %new, %j, %zero, %zero : {UPDATE}
        %r = stablehlo.negate %x : !x""",
        lambda x, s: (-x, np.stack([x, s[1], s[2]])),
    ),
    "copies in a callee and a branch": (
        f"""%twice = call @twice(%x) : (!x) -> !x
        %far = "stablehlo.case"(%i) ({{
          %same = {to_host("%x")}
          stablehlo.return %same : !x
        }}, {{
          %again = func.call @twice(%twice) : (!x) -> !x
          %away = {to_host("%again")}
          stablehlo.return %away : !x
        }}) : (!i) -> !x
        %r = {to_device("%far")}
        %t = {to_host("%s", "!stack")}""",
        lambda x, s: (4 * x, s),
    ),
    "unused and empty copies": (
        f"""%y = {dot("%x", "%x")}
        %unused = {to_host("%y")}
        %none = stablehlo.constant dense<> : tensor<0xf32>
        %empty = {to_host("%none", "tensor<0xf32>")}
        %r = {dot("%y", "%x")}
        %t = {to_host("%s", "!stack")}""",
        lambda x, s: (x @ x @ x, s),
    ),
}

# A callee that parks a value of its own.
TWICE = f"""
    func.func private @twice(%x: !x) -> !x {{
      %far = {to_host("%x")}
      %near = {to_device("%far")}
      %sum = stablehlo.add %x, %near : !x
      return %sum : !x
    }}
"""


@pytest.mark.parametrize("name", HARD_CASES)
def test_hard_case(paths, device, name):
    body, function = HARD_CASES[name]
    text = f"""{TYPES}
    {TWICE}
    func.func @main(%x: !x, %s: !stack {{{ON_HOST}, tf.aliasing_output = 1 : i32}}, %i: !i)
        -> (!x, !stack {{{ON_HOST}}}) {{
      {START}
      {body}
      return %r, %t : !x, !stack
    }}"""
    x, stack = whole(8, 8), whole(3, 8, 8)
    # The index is out of range, so that it is clamped.
    results, _ = run(paths["ebb-run"], text, [x, stack, np.int32(7)], 2, device)
    np.testing.assert_equal(results, list(function(x, stack)))


def test_profile_and_trace(paths, device, tmp_path):
    files = [tmp_path / name for name in ("profile.json", "trace.json")]
    command = [paths["ebb-run"], "-", device, f"--profile={files[0]}", f"--trace={files[1]}"]
    done = subprocess.run(command, input=STACKS, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "peak host memory" in done.stdout
    assert "-> host" in done.stderr and "host -> " in done.stderr

    entries, events = (
        json.loads(file.read_text())[key]
        for file, key in zip(files, ["entries", "traceEvents"], strict=True)
    )
    copied, counts = Counter(), Counter()
    for entry in entries:
        counts[entry["name"]] += entry["count"]
        if entry["name"].startswith("copy to"):
            copied[entry["name"]] += entry["count"] * entry["bytes"]
    assert copied == {"copy to host": 6 * 256, "copy to device": 10 * 256}
    assert (counts["wait for copy to host"], counts["wait for copy to device"]) == (6, 10)
    assert len({entry["id"] for entry in entries}) == len(entries)
    (main,) = (entry for entry in entries if entry["name"] == "@main")
    assert sum(entry["self_ns"] for entry in entries) == main["total_ns"]

    tracks = {one["tid"]: one["args"]["name"] for one in events if one["name"] == "thread_name"}
    spans = [one for one in events if one["ph"] == "X"]
    assert Counter((tracks[one["tid"]], one["cat"]) for one in spans if "copy" in one["name"]) == {
        ("copies to host", "copy"): 6,
        ("copies to device", "copy"): 10,
        ("stream", "wait"): 16,
    }
    if device == CUDA:
        # The doubles end a copy as late as the program lets them.
        ends = sorted(one["ts"] + one["dur"] for one in spans if one["name"] == "copy to host")
        products = sorted(one["ts"] + one["dur"] for one in spans if "dot_general" in one["name"])
        assert all(product <= end for product, end in zip(products[:3], ends, strict=False))


def test_emitted_program(paths, device, tmp_path):
    subprocess.run(
        [paths["ebb-run"], "-", device, f"--emit={tmp_path}"], input=STACKS, text=True, check=True
    )
    for index, argument in enumerate(STACK_ARGUMENTS):
        np.save(tmp_path / f"{index}.npy", argument)
    flags = "--inputs=0.npy,1.npy,2.npy", "--outputs=x.npy,state.npy"
    done = subprocess.run(["./run", *flags], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "peak host memory" in done.stdout, done.stderr
    results = [np.load(tmp_path / name) for name in ("x.npy", "state.npy")]
    np.testing.assert_equal(results, stacks(*STACK_ARGUMENTS))


def test_remote_call(job):
    """The caller's values are on the host, and the callee parks one of its own."""
    text = f"""{TYPES}
    {TWICE}
    func.func @main(%x: !x {{{ON_HOST}}}) -> !x {{
      %y = ebb.remote_call @twice on "cpu:1" (%x) : (!x) -> !x
      return %y : !x
    }}"""
    np.save(job.folder / "x.npy", whole(8, 8))
    job.run(text, "--inputs=x.npy", "--outputs=y.npy")
    np.testing.assert_equal(np.load(job.folder / "y.npy"), 2 * whole(8, 8))


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("EBB_DOUBLE_NO_HOST_MEMORY", "1", "cuda:0 has no host memory space"),
        ("EBB_DOUBLE_FAIL", "cuMemAllocHost_v2:2", "cannot pin"),
        ("EBB_DOUBLE_FAIL", "cuMemcpyAsync", "cuMemcpyAsync failed with"),
        ("EBB_DOUBLE_FAIL", "cuStreamWaitEvent", "cuStreamWaitEvent failed with"),
    ],
)
def test_failure(paths, gpu, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(RuntimeError, match=f"exits with 1:\n.*{message}"):
        run(paths["ebb-run"], STACKS, [], 0, CUDA, "--trace=/dev/null")
