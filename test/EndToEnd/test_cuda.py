"""ebb-run --device=cuda against the doubles, which assemble each kernel and run it on the CPU."""

import ctypes
import json
import subprocess
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import random_stablehlo
from against_ebb_run import run
from test_run_ops import CASES, SPECIAL, check_op, conv, real, whole, with_gradients

ROOT = Path(__file__).parents[2]
CUDA = "--device=cuda"


def ebb_run(paths, text, *flags):
    command = [paths["ebb-run"], "-", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)


def test_declarations_match_the_headers(paths, toolkit):
    if not (toolkit / "include/cudnn.h").exists():
        pytest.skip(f"{toolkit} has no cudnn.h; scripts/test installs it if it has micromamba")
    flags = ["-std=c++17", "-fsyntax-only", "-w", f"-I{ROOT}/lib", f"-I{toolkit}/include", "-xc++"]
    subprocess.run([paths["c++"], *flags, ROOT / "test/CudaDouble/CheckApi.inc"], check=True)


def test_no_driver(paths):
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        done = ebb_run(paths, "func.func @main() { return }", CUDA)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
        assert "no CUDA driver is installed" in done.stderr
    else:
        pytest.skip("this machine has a driver")


def last_nonzero(x):
    return lax.reduce(x, np.int32(0), lambda a, b: jnp.where(b != 0, b, a), (1,))


def halves(x, y):
    products = [(x.astype(t), y.astype(t)) for t in ("float16", "bfloat16")]
    wide = [jnp.matmul(*pair, preferred_element_type="float32") for pair in products]
    return wide, [jnp.matmul(*pair).astype("float32") for pair in products]


LIBDEVICE = jnp.sin, jnp.cos, jnp.arctan, jnp.cbrt, jnp.expm1, lax.erf, lambda x: abs(x) ** x
GRID_CASES = {
    "long argmax": (lambda x: (x.argmax(0), x.argmax(1)), whole(70, 333)),
    "ordered reduction": (last_nonzero, whole(3, 1000, low=0, high=4)),
    "batched scatter": (
        jax.grad(lambda x, i: (jnp.take_along_axis(x, i, 1) ** 2).sum()),
        real(300, 5),
        whole(300, 4, low=0, high=5),
    ),
    "half products": (halves, whole(2, 20, 30, low=-2, high=3), whole(2, 30, 10, low=-2, high=3)),
    "libdevice": (lambda x: [op(x) for op in (*LIBDEVICE, partial(lax.rem, x * 7))], real(99)),
    "doubles": (lambda x: (jnp.exp(x), jnp.tanh(x)), SPECIAL.astype(float)),
    "double convolution": (
        with_gradients(conv(("NWC", "WIO", "NWC"), (3,))),
        real(2, 200, 4, dtype=float),
        real(6, 4, 5, dtype=float),
    ),
    "volume": (conv(("NDHWC", "DHWIO", "NDHWC"), (1, 1, 1)), real(1, 5, 5, 5, 2), real(*[2] * 5)),
}
LIBRARY_CALLS = {
    **dict.fromkeys(["product", "two sums", "half products"], "cublasGemmStridedBatchedEx"),
    **dict.fromkeys(["convolution", "groups", "double convolution"], "cudnnConvolutionForward"),
}


@pytest.mark.parametrize("name", CASES | GRID_CASES)
def test_op(paths, gpu, name):
    check_op(paths, name, (CASES | GRID_CASES)[name], CUDA)
    assert name not in LIBRARY_CALLS or gpu()[LIBRARY_CALLS[name]] > 0


def test_initial_value_counts_once(paths, gpu):
    x = whole(999)
    text = jax.jit(lambda x: lax.reduce(x, np.int32(5), lax.add, (0,))).lower(x).as_text()
    assert run(paths["ebb-run"], text, [x], 1, CUDA)[0] == [x.sum() + 5]


def test_random_windows(paths, gpu):
    random = np.random.default_rng(1)

    def draw(low, high):
        return tuple(map(int, random.integers(low, high, 2)))

    windows = [
        conv(
            strides=draw(1, 5),
            padding=[draw(-2, 7), draw(-2, 7)],
            lhs_dilation=draw(1, 5),
            rhs_dilation=draw(1, 4),
        )
        for _ in range(20)
    ]
    case = lambda x, w: [window(x, w) for window in windows], real(2, 15, 12, 6), real(4, 3, 6, 7)
    check_op(paths, "windows", case, CUDA)
    assert gpu()["cudnnCreateConvolutionDescriptor"] == len(windows)


def test_declined_convolution(paths, gpu, monkeypatch):
    monkeypatch.setenv("EBB_DOUBLE_FAIL", "cudnnConvolutionForward:3000")
    check_op(paths, "dilated", CASES["dilated"], CUDA)
    assert gpu()["cudnnConvolutionForward"] == 3


def test_random_control_flow(paths, gpu, seeds):
    for seed in seeds[::8]:
        text = random_stablehlo.generate(seed, runnable=True)
        count = text.split("@main")[1].split("\n")[0].split("->")[1].count("tensor")
        on_cpu, on_gpu = (run(paths["ebb-run"], text, [], count, *f)[0] for f in ([], [CUDA]))
        assert count > 0
        np.testing.assert_equal(on_gpu, on_cpu)


@pytest.mark.parametrize("entry", ["tensors", "control", "library"])
def test_upstream_dialects(paths, gpu, entry):
    """These check their own results, and pass scalars from the host to kernels."""
    done = ebb_run(
        paths, (ROOT / "test/ebb-run/upstream.mlir").read_text(), CUDA, f"--entry={entry}"
    )
    assert (done.returncode, gpu()["cuMemcpyDtoHAsync_v2"] > 0) == (0, True), done.stderr


def test_failing_check(paths, gpu):
    done = ebb_run(paths, (ROOT / "test/ebb-run/checks.mlir").read_text(), CUDA, "--entry=unequal")
    assert done.returncode == 1 and "fails at element" in done.stderr


def test_profile(paths, gpu, tmp_path):
    text = (ROOT / "benchmarks/workloads/loop.mlir").read_text().replace("256x256", "16x16")
    file = tmp_path / "profile.json"
    assert ebb_run(paths, text, "--device=cuda:1", f"--profile={file}").returncode == 0
    profile, calls = json.loads(file.read_text()), gpu()
    counts = {entry["name"]: entry["count"] for entry in profile["entries"]}
    assert profile["device"] == "cuda:1"
    assert counts["linalg.matmul"] == calls["cublasGemmStridedBatchedEx"] == 10
    assert calls["nvtxRangePushA"] == calls["nvtxRangePop"] == sum(counts.values())
    # One for the device's clock, one to start, and one after each piece of work.
    assert calls["cuEventRecord"] <= 2 + 10 + calls["cuLaunchKernel"]


def test_missing_libdevice(paths, gpu, monkeypatch, tmp_path):
    for variable in "CUDA_ROOT", "CUDA_HOME", "CUDA_PATH":
        monkeypatch.setenv(variable, str(tmp_path))
    done = ebb_run(paths, jax.jit(jnp.sin).lower(real(3)).as_text(), CUDA)
    assert done.returncode == 1 and "needs 'sin' of libdevice; set CUDA_ROOT" in done.stderr


def test_arena_too_large(paths, gpu):
    text = jax.jit(jnp.sin).lower(jax.ShapeDtypeStruct((1 << 31,), "float32")).as_text()
    done = ebb_run(paths, text, CUDA)
    assert done.returncode == 1 and "bytes: cuda:0 has 4294967296 free" in done.stderr
