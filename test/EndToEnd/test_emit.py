"""Programs that ebb-run --emit writes, and the bundle of scripts/gpu-check on the doubles."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import export
from bundle import Bundle
from models import MODELS
from test_run_ops import conv, real

RANDOM_CONSTANT = real(8, 8)


def step(x, w):
    """Has each kind of call, and a loop that never ends on a counter of 0."""

    def body(state):
        return state[0] + 1, jnp.tanh(state[1] @ RANDOM_CONSTANT)

    return lax.while_loop(lambda state: state[0] != 2, body, (0, conv()(x, w)))[1]


ARGUMENTS = real(1, 4, 4, 8), real(1, 1, 8, 8)


def call(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def emit(paths, folder, device):
    """Returns a command that fails unless the results are XLA's."""
    text = jax.jit(step).lower(*ARGUMENTS).as_text()
    done = call(paths["ebb-run"], "-", f"--emit={folder}", f"--device={device}", input=text)
    assert (done.returncode, done.stderr) == (0, "")
    files = [folder / f"{name}.npy" for name in "xwy"]
    for file, array in zip(files, [*ARGUMENTS, step(*ARGUMENTS)], strict=True):
        np.save(file, array)
    return [folder / "run", f"--inputs={files[0]},{files[1]}", f"--expected={files[2]}"]


@pytest.fixture
def bundle(request, tmp_path):
    bundle = Bundle(Path(request.config.getoption("build")), tmp_path / "bundle")
    bundle.start()
    return bundle


def test_cpu_program(paths, tmp_path):
    folder = tmp_path / "new/program"
    command = emit(paths, folder, "cpu")
    done = call(*command, f"--outputs={tmp_path}/out.npy", f"--profile={tmp_path}/p.json")
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), step(*ARGUMENTS), atol=1e-5)
    assert json.loads((tmp_path / "p.json").read_text())["entries"]

    assert sum(file.stat().st_size for file in folder.iterdir()) < 30 << 20
    libraries = call("ldd", folder / "run", folder / "program.so").stdout
    assert "libc.so" in libraries
    assert not [name for name in ("MLIR", "LLVM", "blas", "cuda") if f"lib{name}" in libraries]
    assert "openblas" not in libraries

    np.save(folder / "y.npy", step(*ARGUMENTS) + 0.01)
    assert "result 0 differs" in call(*command).stderr
    assert "compiled for 'cpu:0'" in call(*command, "--device=cuda").stderr


def test_damaged_program(paths, tmp_path, subtests):
    emit(paths, tmp_path / "good", "cpu")
    for name, damage, message in [
        ("program.json", lambda old: old[:50], "cannot read"),
        ("program.json", lambda old: old.replace(b'"version": 1', b'"version": 2'), "version 1"),
        ("program.json", lambda old: old.replace(b'"offset": ', b'"offset": 99999'), "outside"),
        ("program.so", lambda old: old[:2000], "program.so' is too short"),
        ("program.so", lambda old: b"text" + old[4:], "cannot load the program"),
        ("constants.bin", lambda old: old[:-1], "constants.bin' is too short"),
    ]:
        with subtests.test(message):
            folder = shutil.copytree(tmp_path / "good", tmp_path / message)
            (folder / name).write_bytes(damage((folder / name).read_bytes()))
            done = call(folder / "run")
            assert done.returncode == 1 and message in done.stderr


def test_no_failure_leaks_hangs_or_crashes(paths, gpu, monkeypatch, tmp_path):
    command = [*emit(paths, tmp_path, "cuda"), "--trace=/dev/null"]
    assert call(*command).returncode == 0
    calls = gpu()
    assert calls["cudnnConvolutionForward"] and calls["cublasGemmStridedBatchedEx"]
    monkeypatch.delenv("EBB_DOUBLE_PTXAS")
    # Each function's first call, and then a sample of the later ones.
    for failure in [*calls, *range(1, calls.total(), 5)]:
        monkeypatch.setenv("EBB_DOUBLE_FAIL", str(failure))
        done = call(*command)
        assert done.returncode in (0, 1), (failure, done.stderr)
        assert ("failed with" if done.returncode else "peak memory") in done.stderr + done.stdout
        if isinstance(failure, str) and not failure.startswith("nvtx"):
            assert f"{failure} failed with" in done.stderr


@pytest.mark.parametrize("name", MODELS)
def test_workload(gpu, bundle, name):
    bundle.add_results(name, export.stablehlo(MODELS[name], tiny=True))
    program = bundle.folder / "results" / name
    count = len(list(program.glob("expected/*")))
    expected = [f"--expected=expected/{index}.npy" for index in range(count)]
    done = call("./run", "--tolerance=1e-4", *expected, cwd=program)
    assert (done.returncode, count > 0) == (0, True), done.stderr
    assert "declines" not in done.stderr


def test_bundle(gpu, bundle, monkeypatch):
    monkeypatch.delenv("EBB_DOUBLE_PTXAS")
    text = jax.jit(step).lower(*ARGUMENTS).as_text()
    monkeypatch.setenv("EBB_RNN_CACHE", "")
    bundle.add_rnn()
    manifest = json.loads((bundle.folder / "results/odd_rnn/program.json").read_text())
    assert manifest["arguments"][2]["offset"] % 8 == 4
    bundle.add_measured("step", text)
    bundle.add_copies(width=16)
    for name in "right", "wrong":
        bundle.add_results(name, text)
    np.save(bundle.folder / "results/wrong/expected/0.npy", real(1, 4, 4, 8))

    command = sys.executable, bundle.folder / "check.py", "--steps=1"
    done = call(*command)
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()[2:]]
    verdicts = {(title.split()[0], program): met for title, program, _, met in rows}
    # The doubles' times say nothing about a GPU's.
    assert verdicts.pop(("Profiling", "step")) and verdicts.pop(("Copies", "host_copies"))
    assert done.returncode == 1
    assert verdicts == {
        ("Results", "host_copies"): "yes",
        ("Results", "odd_rnn"): "yes",
        ("Results", "right"): "yes",
        ("Results", "wrong"): "NO",
        ("Peak", "step"): "yes",
        ("Recorded", "rnn"): "yes",
    }
    monkeypatch.setenv("EBB_DOUBLE_FAIL", "cuInit:100")
    assert call(*command).returncode == 77
