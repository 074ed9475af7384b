"""What jax.numpy, jax.random and jax.scipy.special emit, under ebb-run and on XLA:CPU."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random
from jax.scipy import special

from against_ebb_run import run
from test_run_ops import SPECIAL, real, whole


def lower(function, arguments, platform="cpu"):
    traced = jax.jit(function, keep_unused=True).trace(*arguments)
    return traced.lower(lowering_platforms=(platform,)).as_text()


def check(paths, flag, text, arguments, expected, rtol, atol=0):
    expected = list(map(np.asarray, jax.tree.leaves(expected)))
    results, _ = run(paths["ebb-run"], text, arguments, len(expected), flag)
    for index, (got, wanted) in enumerate(zip(results, expected, strict=True)):
        if wanted.dtype.kind in "fc":
            np.testing.assert_allclose(got, wanted, rtol, atol, err_msg=f"result {index}")
        else:
            np.testing.assert_array_equal(got, wanted, f"result {index}", strict=True)


def draws(seed):
    key, shape = random.key(seed), (50,)
    plain = random.normal, random.uniform, random.exponential, random.gumbel, random.laplace
    return [
        [draw(key, shape) for draw in plain],
        random.truncated_normal(key, -1, 2, shape),
        random.gamma(key, 2.5, shape),
        random.poisson(key, 30, shape),
        random.permutation(key, 50),
        random.categorical(key, jnp.arange(5.0), shape=shape),
    ]


def other_generators(seed):
    key = random.key(seed, impl="rbg")
    return [
        [random.bits(key, (3, 7), dtype) for dtype in ("uint8", "uint16", "uint32")],
        random.normal(random.split(random.key(seed, impl="unsafe_rbg"))[1], (9,)),
        random.bits(random.key(seed, impl="philox4x32"), (9,)),
    ]


def activations(x):
    names = "elu", "gelu", "log_sigmoid", "log_softmax", "mish", "silu", "softplus", "standardize"
    return [getattr(jax.nn, name)(x) for name in names], jax.nn.gelu(x, approximate=False)


def densities(x):
    unary = special.gammaln, special.digamma, special.i0e, special.i1e, special.ndtr, special.erfc
    return [jax.value_and_grad(lambda x, f=f: f(x).sum())(x) for f in unary]


def complex_functions(x, y):
    names = "exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "tanh", "sign"
    z = lax.complex(x, y)
    return [getattr(jnp, name)(z) for name in names], lax.rsqrt(z), z ** z.conj()


def experts(x, w, sizes):
    return jax.value_and_grad(lambda x, w: (lax.ragged_dot(x, w, sizes) ** 2).sum(), (0, 1))(x, w)


def tops(x):
    return [lax.top_k(x, k) for k in (1, 2, 7, x.shape[-1])]


def float8(x):
    narrow = [x.astype(dtype) for dtype in (jnp.float8_e4m3fn, jnp.float8_e5m2)]
    return [(y.astype("float32"), y > 1, y.astype("int32"), (-y).astype("float16")) for y in narrow]


POSITIVE = abs(real(40)) + 0.1
LARGE = whole(2, 50, low=-(2**31), high=2**31)
HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
CASES = {
    "draws": (draws, np.uint32(7)),
    "other generators": (other_generators, np.uint32(7)),
    "activations": (activations, real(4, 9)),
    "densities": (densities, POSITIVE),
    "powers of two": (lambda x: (jnp.exp2(x), jnp.log2(x), jnp.logaddexp2(x, 1)), POSITIVE),
    "high halves": (lambda x: [lax.mulhi(*y) for y in (x, x.astype("uint32"))], LARGE),
    "complex functions": (complex_functions, real(30), real(30)),
    "cumulative": (lambda x: (x.cumsum(1), lax.cumsum(x, 0, True), lax.cummax(x, 1)), whole(5, 40)),
    "experts": (experts, real(12, 5), real(4, 5, 3), np.array([3, 0, 6, 2], np.int32)),
    "top_k": (tops, real(3, 2, 100)),
    "top_k with ties": (lambda x: (tops(x), tops(x.astype("uint8"))), whole(4, 60)),
    "top_k edges": (tops, SPECIAL),
    "routing": (jax.grad(lambda x: (jax.nn.softmax(lax.top_k(x, 2)[0]) ** 2).sum()), real(9, 8)),
    "approximate top_k": (
        lambda x: (lax.approx_max_k(x, 3), lax.approx_min_k(x, 4, reduction_dimension=0)),
        real(20, 30),
    ),
    "empty": (lambda x: jnp.empty_like(x).at[:].set(x) + 1, real(5)),
    "float8": (float8, HALVES),
}


@pytest.mark.parametrize("name", CASES)
def test_against_xla(paths, device, name):
    """JAX lowers some functions to other ops for a GPU."""
    function, *arguments = CASES[name]
    text = lower(function, arguments, device.removeprefix("--device="))
    check(paths, device, text, arguments, jax.jit(function)(*arguments), rtol=2e-5, atol=1e-5)


def test_exported(paths):
    """jax.export wraps CHLO's ops in composites."""
    step, x = jax.jit(lambda x: (lax.top_k(x, 3), lax.erf(x), jnp.arcsinh(x))), real(4, 9)
    check(paths, "--device=cpu", jax.export.export(step)(x).mlir_module(), [x], step(x), 1e-5)


CUSTOM_CALLS = """
func.func @main(%x: tensor<9xf32>) -> (tensor<3xf32>, tensor<3xi32>) {
  %0 = stablehlo.custom_call @mhlo.tan(%x) : (tensor<9xf32>) -> tensor<9xf32>
  %1 = stablehlo.custom_call @Sharding(%0) : (tensor<9xf32>) -> tensor<9xf32>
  %2 = stablehlo.custom_call @mhlo.erf(%1) : (tensor<9xf32>) -> tensor<9xf32>
  %3 = stablehlo.custom_call @LayoutConstraint(%2) : (tensor<9xf32>) -> tensor<9xf32>
  %4 = stablehlo.custom_call @cpu_digamma_ffi(%3) : (tensor<9xf32>) -> tensor<9xf32>
  %5 = stablehlo.custom_call @cpu_lgamma_ffi(%4) : (tensor<9xf32>) -> tensor<9xf32>
  %6:2 = stablehlo.custom_call @mhlo.topk(%5) {mhlo.attributes = {k = 3 : i64}}
    : (tensor<9xf32>) -> (tensor<3xf32>, tensor<3xi32>)
  return %6#0, %6#1 : tensor<3xf32>, tensor<3xi32>
}
"""


def test_custom_calls(paths, device):
    """Each version of JAX emits only some of these."""
    x = np.linspace(0.45, 1, 9, dtype=np.float32)
    wanted = lax.top_k(lax.lgamma(lax.digamma(lax.erf(lax.tan(x)))), 3)
    check(paths, device, CUSTOM_CALLS, [x], wanted, rtol=1e-3)


SCAN = """
func.func @main(%x: tensor<4x300xf16>, %start: tensor<4xf16>)
    -> (tensor<4x300xf16>, tensor<4xf16>) {
  %0:2 = chlo.scan(%x) inits (%start) dimension=1 attributes {is_reverse = true} {
  ^bb0(%input: tensor<4xf16>, %carry: tensor<4xf16>):
    %1 = stablehlo.subtract %carry, %input : tensor<4xf16>
    stablehlo.return %1, %1 : tensor<4xf16>, tensor<4xf16>
  } : (tensor<4x300xf16>, tensor<4xf16>) -> (tensor<4x300xf16>, tensor<4xf16>)
  return %0#0, %0#1 : tensor<4x300xf16>, tensor<4xf16>
}
"""


def test_scan(paths, device):
    """JAX 0.12 lowers `cumsum` to this op for a GPU."""
    x, start = real(4, 300, dtype=np.float16), real(4, dtype=np.float16)
    wanted = start[:, None] - x[:, ::-1].astype(float).cumsum(1)[:, ::-1]
    check(paths, device, SCAN, [x, start], (wanted, wanted[:, 0]), rtol=5e-4)


def test_philox_state(paths, device):
    """The counter carries into its high half within these."""
    state = np.array([12345678901234567, 2**64 - 2], np.uint64)
    with jax.enable_x64():
        step = jax.jit(lambda s: [lax.rng_bit_generator(s, (13,), t) for t in ("uint32", "uint64")])
        check(paths, device, lower(step, [state]), [state], step(state), rtol=0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_next_after(paths, device, dtype):
    x, y = np.meshgrid(*[np.array([0, -0.0, 1, -1, 2.5, np.inf, -np.inf, np.nan], dtype)] * 2)
    with jax.enable_x64(), np.errstate(over="ignore"):
        check(paths, device, lower(lax.nextafter, [x, y]), [x, y], np.nextafter(x, y), rtol=0)


def test_fma_rounds_once(paths, device):
    text = """func.func @main(%x: tensor<9xf32>, %z: tensor<9xf32>) -> tensor<9xf32> {
      %y = stablehlo.fma %x, %x, %z : tensor<9xf32>
      return %y : tensor<9xf32>
    }"""
    x = real(9)
    check(paths, device, text, [x, -x * x], x.astype(float) ** 2 - x * x, rtol=0)


def recurrence(x):
    pairs = jnp.tanh(x), x
    return lax.associative_scan(lambda a, b: (a[0] * b[0], b[0] * a[1] + b[1]), pairs)[1].sum()


def halvings(x):
    while len(x) > 1:
        x = jnp.tanh(x[0::2] - x[1::2])
    return x


def shuffles(x):
    for _ in range(40):
        x = jnp.roll(x, 1) - x[::-1] / 2
    return x


def fan(x):
    for _ in range(20):
        x = jnp.tanh(x)
    return [x * factor for factor in range(150)]


@pytest.mark.parametrize("function", [jax.grad(recurrence), halvings, shuffles, fan])
def test_code_is_in_proportion(ebb, paths, function):
    """These read a value at several positions, or in many kernels."""
    x = real(4096) / 2
    text = lower(function, [x])
    kernels = ebb.run(text, "--ebb-emit-kernels")
    assert kernels.count("\n") < 100 * text.count("\n")
    assert kernels.count("math.tanh") <= 50 * text.count("stablehlo.tanh")
    expected = jax.jit(function)(x)
    check(paths, "--device=cpu", text, [x], expected, 1e-4, 1e-5 * np.abs(expected).max())
