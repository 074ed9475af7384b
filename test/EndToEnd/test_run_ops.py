"""Each kind of kernel and library call of ebb-run, against XLA:CPU, and its .npy files."""

import subprocess
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from against_ebb_run import run

RANDOM = np.random.default_rng(0)


def real(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def whole(*shape, low=-9, high=9, dtype=np.int32):
    return RANDOM.integers(low, high, shape).astype(dtype)


def conv(layouts=("NHWC", "HWIO", "NHWC"), strides=(1, 1), padding="SAME", **options):
    return partial(
        lax.conv_general_dilated,
        window_strides=strides,
        padding=padding,
        dimension_numbers=layouts,
        **options,
    )


def with_gradients(function):
    return jax.value_and_grad(lambda x, y: (function(x, y) ** 2).sum(), (0, 1))


def pool(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3), (1, 2, 2), "SAME")


def rotate(x, y, z):
    return lax.fori_loop(0, 4, lambda i, v: (v[1], v[2], v[0]), (x, y, z))


def stencil(x):
    for _ in range(16):
        x = x + jnp.pad(x[1:], (0, 1)) - jnp.pad(x[:-1], (1, 0))
    return x


EDGES = np.array([0, 1, -1, 7, 31, 32, 33, -(2**31), 2**31 - 1], np.int32)
SPECIAL = np.array([0, -0.0, 1, -1, 0.5, 2.5, 1e10, -1e10, np.inf, -np.inf, np.nan], np.float32)
INTEGER_OPS = lax.div, lax.rem, lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical
FLOAT_OPS = lax.exp, lax.log, lax.tanh, lax.sign, lax.rsqrt, lax.round, lax.logistic, lax.is_finite
DILATED = dict(padding=[(2, 1), (-1, 3)], lhs_dilation=(2, 1), rhs_dilation=(1, 2), strides=(1, 2))

CASES = {
    "product": (with_gradients(jnp.matmul), real(300, 70), real(70, 130)),
    "wide product": (jnp.matmul, real(5, 700, dtype=float), real(700, 900, dtype=float)),
    "attention": (
        with_gradients(partial(jnp.einsum, "bthd,bshd->bhts")),
        real(3, 40, 2, 16),
        real(3, 24, 2, 16),
    ),
    "two sums": (partial(jnp.einsum, "aib,bja->ij"), real(6, 20, 9), real(9, 30, 6)),
    "dense batch": (partial(jnp.einsum, "ikb,kjb->bij"), real(9, 8, 7), real(8, 10, 7)),
    "transposed": (
        lambda x, y: (x.T @ y.T, x.T.reshape(20, 60) @ x.reshape(60, 20)),
        real(30, 40),
        real(50, 30),
    ),
    "vector": (lambda m, v: (m @ v, v @ m, v @ v), real(1100, 1100) / 30, real(1100)),
    "integer product": (jnp.matmul, whole(30, 20), whole(20, 10)),
    "convolution": (with_gradients(conv(strides=(2, 1))), real(4, 19, 17, 24), real(3, 3, 24, 40)),
    "channels first": (
        with_gradients(conv(("NCHW", "OIHW", "NCHW"))),
        real(2, 3, 9, 9),
        real(5, 3, 2, 3),
    ),
    "groups": (with_gradients(conv(feature_group_count=3)), real(4, 9, 9, 6), real(3, 3, 2, 12)),
    "dilated": (with_gradients(conv(**DILATED)), real(2, 8, 9, 4), real(3, 2, 4, 5)),
    "integer convolution": (
        conv(**DILATED, feature_group_count=2),
        whole(2, 8, 9, 4),
        whole(3, 2, 2, 6),
    ),
    "sums": (lambda x: [x.sum(axes) for axes in (0, 1, 2, (0, 2), None)], real(70, 9, 600)),
    "argmax": (lambda x: (x.argmax(0), x.argmax(1)), whole(40, 50)),
    "pooling": (jax.value_and_grad(lambda x: (pool(x) ** 2).sum()), real(2, 9, 8)),
    "cumulative": (partial(jnp.cumsum, axis=1), whole(3, 20)),
    "gather": (
        lambda x, i: (x.at[i].get(mode="clip"), jnp.take_along_axis(x, i, 1)),
        real(6, 5),
        whole(6, 3),
    ),
    "scatter": (lambda x, i, u: x.at[i].add(u), whole(6, 5), whole(9), whole(9, 5)),
    "slices": (
        lambda x, i: lax.dynamic_update_slice(x, lax.dynamic_slice(x, (i, 1), (3, 4)), (1, i)),
        real(6, 7),
        np.int64(99),
    ),
    "pad": (lambda x: lax.pad(x[::-1, ::2], x[0, 0], [(-1, 2, 1), (3, -2, 2)]), real(5, 8)),
    "reshapes": (lambda x: x.T.reshape(2, 1, 15, 2).T.reshape(5, 12), real(6, 1, 10)),
    "sort": (lambda k, v: lax.sort((k, v), 0, is_stable=True), whole(77, 3), real(77, 3)),
    "sort floats": (jnp.sort, SPECIAL),
    "integer edges": (lambda x, y: [op(x, y) for op in INTEGER_OPS], *np.meshgrid(EDGES, EDGES)),
    "float edges": (lambda x: [op(x) for op in FLOAT_OPS], SPECIAL),
    "conversions": (
        lambda x: [x.astype(t) for t in ("int32", "uint8", "bool", "float16")],
        SPECIAL,
    ),
    "bfloat16": (lambda x: (x.astype("bfloat16") * 3).view("uint16"), real(100)),
    "bits": (lambda x: lax.bitcast_convert_type(x.view("uint8").reshape(-1, 2), "int16"), real(8)),
    "complex": (
        lambda x, y: abs(lax.complex(x, y) * lax.complex(y, x) / (1 + 2j)),
        real(9),
        real(9),
    ),
    "rotated carries": (rotate, real(9), real(9), real(9)),
    "stencil": (stencil, whole(50)),
    "empty": (lambda x, y: (x @ y, x.sum(1), jnp.concatenate([x, x + 1])), real(3, 0), real(0, 4)),
}


def check_op(paths, name, case, flag):
    function, *arguments = case
    with jax.enable_x64():
        jitted = jax.jit(function, keep_unused=True)
        text, expected = jitted.lower(*arguments).as_text(), jax.tree.leaves(jitted(*arguments))
    results, _ = run(paths["ebb-run"], text, arguments, len(expected), flag)
    for got, wanted in zip(results, map(np.asarray, expected), strict=True):
        if wanted.dtype.kind == "f" and name != "float edges":
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            np.testing.assert_allclose(got, wanted, rtol=0, atol=2e-5 * largest, strict=True)
        elif wanted.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=1e-6, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_op(paths, name):
    check_op(paths, name, CASES[name], "--num-threads=3")


def identity(type):
    return f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("dtype", "element"),
    [("?", "i1"), (">i2", "i16"), ("<u8", "ui64"), (">f2", "f16"), (">c16", "complex<f64>")],
)
def test_npy_layouts(paths, order, dtype, element):
    array = np.asarray(whole(2, 3, 4, low=0, high=3), dtype, order)
    (result,), _ = run(paths["ebb-run"], identity(f"tensor<2x3x4x{element}>"), [array], 1)
    np.testing.assert_array_equal(result, array.astype(dtype.strip("<>")), strict=True)


@pytest.mark.parametrize(
    ("array", "keep", "message"),
    [
        (real(3, 2), None, "has the shape (3, 2), not (2, 3)"),
        (real(2, 3, dtype=float), None, "has elements of type '<f8', not 'f4'"),
        (real(2, 3), -1, "has 23 bytes of elements, not 24"),
        (real(2, 3), 40, "has a damaged header"),
        (real(2, 3), 3, "is not a .npy file"),
        (np.zeros((2, 3), "f4,f4"), None, "is not an array of numbers"),
    ],
)
def test_bad_npy(paths, tmp_path, array, keep, message):
    source, target = tmp_path / "in.npy", tmp_path / "out.npy"
    np.save(source, array)
    source.write_bytes(source.read_bytes()[:keep])
    target.write_text("old")
    command = [paths["ebb-run"], "-", f"--inputs={source}", f"--outputs={target}"]
    done = subprocess.run(
        command, input=identity("tensor<2x3xf32>"), capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "argument 0" in done.stderr and message in done.stderr
    assert target.read_text() == "old"
