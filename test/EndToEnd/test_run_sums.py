"""Long and narrow accumulations of ebb-run, against XLA:CPU in float64."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from against_ebb_run import run
from test_run_ops import conv

BF16, F16, F32 = jnp.bfloat16, np.float16, np.float32
E4M3, E5M2 = jnp.float8_e4m3fn, jnp.float8_e5m2
RANDOM = np.random.default_rng(0)


def terms(dtype, *shape, mean=0.5):
    """Of both signs, and with a sum that soon dwarfs each of them."""
    return RANDOM.normal(mean, 1, shape).astype(dtype)


def tenths(dtype, *shape):
    """Their roundings all go the same way."""
    return np.full(shape, 0.1, dtype)


def two_sums(x, y):
    zeros = x.dtype.type(0), y.dtype.type(0)
    return lax.reduce((x, y), zeros, lambda a, b: (a[0] + b[0], a[1] + b[1]), (0,))


def reduce(body, start, axis):
    return lambda x: lax.reduce(x, x.dtype.type(start), body, (axis,))


def window_sums(x):
    return lax.reduce_window(x, x.dtype.type(0), lax.add, (700, 1), (100, 1), "SAME")


def add_rows(x, rows, updates):
    return x.at[rows].add(updates)


def pooling_gradient(x, cotangent):
    def pool(x):
        return lax.reduce_window(x, -np.inf, lax.max, (1, 600), (1, 1), "SAME")

    return jax.vjp(pool, x)[1](cotangent)


def wide_product(x, y):
    return jnp.matmul(x, y, preferred_element_type=jnp.promote_types(x.dtype, F32))


def filter_gradient(x, cotangent):
    return jax.vjp(partial(conv(), x), jnp.zeros((3, 3, 2, 4), x.dtype))[1](cotangent)


ROWS = RANDOM.integers(-1, 4, 3000, np.int32)
CASES = {
    "ones": (lambda x: lax.reduce_sum(x, (0,)), np.ones((4096, 2), BF16)),
    "mean": (jnp.mean, tenths(F32, 1024, 2048)),
    "column means": (partial(jnp.mean, axis=0), tenths(F32, 50_000, 16)),
    "wide rows": (lambda x: lax.reduce_sum(x, (1,)), terms(BF16, 70, 40, 1100)),
    "short sums": (lambda x: lax.reduce_sum(x, (1,)), terms(BF16, 500, 20)),
    "complex": (jnp.sum, tenths(np.complex64, 300_000) * (1 - 2j)),
    "two sums": (two_sums, terms(BF16, 5000, 9), tenths(BF16, 5000, 9)),
    "product": (reduce(lax.mul, 1, 1), (1 + terms(F32, 8, 3000, mean=0) / 100).astype(BF16)),
    "logaddexp": (reduce(jnp.logaddexp, -np.inf, 0), terms(BF16, 3000, 9)),
    "long logaddexp": (reduce(jnp.logaddexp, -np.inf, 0), terms(F32, 100_000, 2)),
    "windows": (window_sums, terms(BF16, 2000, 3)),
    "cumsum": (partial(lax.cumsum, axis=1), terms(BF16, 3, 4000)),
    "long cumsum": (partial(lax.cumsum, reverse=True), tenths(F32, 100_000)),
    "cumlogsumexp": (lax.cumlogsumexp, terms(F16, 3000, 2)),
    "scatter": (add_rows, terms(BF16, 6, 5), ROWS, terms(BF16, 3000, 5)),
    "half scatter": (add_rows, terms(F16, 6, 5), ROWS, terms(F16, 3000, 5)),
    "pooling": (pooling_gradient, terms(BF16, 3, 900), terms(BF16, 3, 900)),
    "matrices": (jnp.matmul, terms(BF16, 8, 20_000), terms(BF16, 20_000, 8)),
    "half matrices": (jnp.matmul, terms(F16, 8, 20_000), terms(F16, 20_000, 8)),
    "wide result": (wide_product, tenths(BF16, 2, 300_000), tenths(BF16, 300_000, 2)),
    "vectors": (jnp.dot, tenths(F32, 2_000_000), tenths(F32, 2_000_000)),
    "matrix and vector": (jnp.dot, tenths(F32, 8, 300_000), tenths(F32, 300_000)),
    "two contractions": (
        partial(jnp.einsum, "aib,bja->ij"),
        terms(F32, 300, 20, 150),
        terms(F32, 150, 30, 300),
    ),
    "long matrices": (jnp.matmul, tenths(F32, 16, 100_000), tenths(F32, 100_000, 16)),
    "float8 matrices": (jnp.matmul, terms(E4M3, 4, 600), terms(E4M3, 600, 4)),
    "float8 sums": (lambda x: lax.reduce_sum(x, (0,)), terms(E5M2, 3000, 9)),
    "filter": (filter_gradient, terms(BF16, 8, 30, 30, 2), terms(BF16, 8, 30, 30, 4)),
    "long filter": (filter_gradient, tenths(F32, 16, 60, 60, 2), tenths(F32, 16, 60, 60, 4)),
}
# BLAS sums 128 terms at a time in f32, whatever the length.
IN_BLAS = "matrix and vector", "two contractions", "long matrices", "long filter"


def load(result, dtype):
    """NumPy reads the floats that it lacks as bytes."""
    return result.view(dtype).astype(np.complex128)


def widen(array):
    return array.astype({"c": complex, "i": int}.get(array.dtype.kind, float))


@pytest.mark.parametrize("name", CASES)
def test_rounds_once(paths, device, name):
    function, *arguments = CASES[name]

    # NumPy cannot read float8_e5m2, which is the only type that this changes.
    @partial(jax.jit, keep_unused=True)
    def step(*arguments):
        results = jax.tree.leaves(function(*arguments))
        return [r.astype(F16) if r.dtype == E5M2 else r for r in results]

    with jax.enable_x64():
        exact = list(map(np.asarray, step(*map(widen, arguments))))
        outputs = step.eval_shape(*arguments)
        text = step.lower(*arguments).as_text()
        rounded_to = [r.dtype for r in jax.tree.leaves(jax.eval_shape(function, *arguments))]
    ours, _ = run(paths["ebb-run"], text, arguments, len(exact), device)
    for got, stored, wanted, dtype in zip(ours, outputs, exact, rounded_to, strict=True):
        error = abs(load(got, stored.dtype) - wanted).max()
        one_rounding = float(jnp.finfo(dtype).eps) * abs(wanted).max()
        assert error <= (16 if name in IN_BLAS else 1) * one_rounding


def test_doubles_keep_what_cancels(paths, device):
    x = np.tile(np.array([1e16, 0.1, -1e16, 0.2]), (9, 500))
    wanted = np.full(9, 150.0)
    x[1:4, 7] = wanted[1:4] = np.inf, -np.inf, np.nan
    with jax.enable_x64():
        step = jax.jit(lambda x, y: (x.sum(1), y.sum(0), x.cumsum(1)[:, -1]))
        text = step.lower(x, x.T).as_text()
    for got in run(paths["ebb-run"], text, [x, x.T], 3, device)[0]:
        np.testing.assert_allclose(got, wanted, rtol=1e-12)


LINALG = """
func.func @main(%x: tensor<5000x9xf16>) -> (tensor<9xf16>, tensor<9xf16>) {
  %start = arith.constant dense<1.0> : tensor<9xf16>
  %sum, %most = linalg.reduce ins(%x, %x : tensor<5000x9xf16>, tensor<5000x9xf16>)
      outs(%start, %start : tensor<9xf16>, tensor<9xf16>) dimensions = [0]
    (%a: f16, %b: f16, %sum: f16, %most: f16) {
      %0 = arith.addf %a, %sum : f16
      %1 = arith.maximumf %b, %most : f16
      linalg.yield %0, %1 : f16, f16
    }
  return %sum, %most : tensor<9xf16>, tensor<9xf16>
}
"""


def test_linalg(paths, device):
    x = terms(F16, 5000, 9)
    (total, most), _ = run(paths["ebb-run"], LINALG, [x], 2, device)
    np.testing.assert_allclose(total, widen(x).sum(0) + 1, rtol=2**-11)
    np.testing.assert_array_equal(most, x.max(0))


def test_scratch_is_predicted(ebb, paths):
    function, *arguments = CASES["scatter"]
    text = jax.jit(function).lower(*arguments).as_text()
    _, summary = run(paths["ebb-run"], text, arguments, 1)
    assert summary["peak_bytes"] == ebb.peak(text, "target=ebb")
