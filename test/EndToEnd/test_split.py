"""Whole programs in chunks, against XLA's results for the programs as written."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback
from jax.sharding import Mesh, PartitionSpec

import export
import judge
import oversized
import random_pairs
from against_ebb_run import compare_results
from splitting import check, find_error, fit, normal, run
from test_decisions import in_float64, run_fitted

POINTS = normal(131, 4), normal(101, 4, seed=1)


def kernel(a, b):
    return jnp.tanh(a @ b.T) @ b


def gradient(function):
    return jax.value_and_grad(lambda *args: jnp.sin(function(*args)).sum(), (0, 1))


def lower(function, *args):
    lowered = jax.jit(function, keep_unused=True).lower(*args)
    return lowered, lowered.as_text()


@pytest.mark.parametrize("name", oversized.MODELS)
def test_workload(ebb, paths, name):
    text = oversized.stablehlo(oversized.MODELS[name], "tiny")
    least = fit(ebb, text)
    assert least.splits
    halfway = ebb.fit(text, ebb.halfway(text, least.text))
    for fitted in least.text, halfway:
        assert judge.difference(text, fitted) <= judge.TOLERANCE

    own = fit(ebb, text, options="target=ebb")
    assert own.splits
    figures = compare_results(paths["ebb-run"], text, own.text)
    assert figures["error"] <= judge.TOLERANCE
    assert figures["peak_bytes"] == own.result["peak_bytes"]


def test_random_programs(ebb, seeds):
    wrong, num_split, seeds = {}, 0, seeds[: max(len(seeds) // 2, 1)]
    for seed in seeds:
        function, args = random_pairs.make(seed)
        lowered, text = lower(function, *args)
        fitted = fit(ebb, text)
        if seed % 3 == 0:
            fitted = fit(ebb, text, (3 * fitted.result["peak_bytes"] + ebb.peak(text)) // 4)
        num_split += bool(fitted.splits)
        error = find_error(run(lowered, text, args), run(lowered, fitted.text, args))
        if error > 2e-4:
            wrong[seed] = error
    assert not wrong
    assert num_split >= 0.6 * len(seeds)


def cross_entropy(logits, labels):
    picked = logits[jnp.arange(len(labels)), labels]
    return (jax.nn.logsumexp(logits, 1) - picked).mean()


def both_ways(a, b):
    logits = a @ b.T * a.std()
    labels = jnp.arange(len(a))
    return cross_entropy(logits, labels) + cross_entropy(logits.T, labels)


def chamfer(a, b):
    distances = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
    return distances.min(0).mean() + distances.min(1).mean()


def next_token(hidden, head):
    logits = hidden[None] @ head.T
    labels = np.arange(len(hidden) - 1)[None, :, None] % len(head)
    return jnp.take_along_axis(jax.nn.log_softmax(logits[:, :-1]), labels, 2).mean()


def sinkhorn(a, b):
    cost = a @ b.T

    def update(g, _):
        f = -jax.nn.logsumexp(g - cost, 1)
        return -jax.nn.logsumexp(f[:, None] - cost, 0), None

    return lax.scan(update, jnp.zeros(len(b)), length=3)[0]


def until_small(a, b):
    def step(state):
        return kernel(state[0], b) / 200, state[1] + 1

    return lax.while_loop(lambda state: jnp.abs(state[0]).max() > 1e-2, step, (a, 0))


def layers(a, b):
    return lax.scan(lambda a, scale: (kernel(a, b * scale) / 30, None), a, jnp.arange(1.0, 4.0))[0]


def in_shards(a, b):
    rows, whole = PartitionSpec("x"), PartitionSpec()
    mesh = Mesh(np.array(jax.devices()[:4]), "x")
    return jax.shard_map(kernel, mesh=mesh, in_specs=(rows, whole), out_specs=rows)(a, b) / 30


def shifted_branch(a, b):
    x = lax.cond(a[0, 0] < 9, lambda x: jnp.sin(x.reshape(-1)).reshape(x.shape), abs, a @ b.T)
    return (x[:-1] ** 2).sum(0)


PROGRAMS = {
    "softmax both ways": (gradient(both_ways), (normal(131, 4), normal(131, 4, seed=1))),
    "nearest both ways": (jax.value_and_grad(chamfer, (0, 1)), POINTS),
    "shifted logits": (gradient(next_token), POINTS),
    "hoisted invariant": (sinkhorn, POINTS),
    "unknown length": (until_small, POINTS),
    "gradient of a scan": (gradient(layers), POINTS),
    "branch": (lambda a, b: lax.cond(a[0, 0] < 9, kernel, lambda a, _: a, a, b), POINTS),
    "shard_map": (gradient(in_shards), (normal(4 * 131, 4), POINTS[1])),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(ebb, name):
    function, args = PROGRAMS[name]
    check(ebb, function, *args, share=0.25)


def test_shifted_rows_after_a_branch_that_reshapes(ebb):
    """The branch can be cut along its rows, but not in step with the slice."""
    lowered, text = lower(shifted_branch, *POINTS)
    fitted = fit(ebb, text)
    assert fitted.splits
    assert find_error(run(lowered, text, POINTS), run(lowered, fitted.text, POINTS)) <= 1e-4


def test_terms_that_cancel_are_not_rounded_apart(ebb):
    def function(a, b):
        x = jnp.exp(a @ b.T / 1000)
        nearly_zero = x[::-1] + -x[:, ::-1]
        return jnp.dot(nearly_zero.astype(jnp.bfloat16), b.astype(jnp.bfloat16)).astype(np.float32)

    check(ebb, function, normal(131, 4), normal(131, 4, seed=1), tolerance=0.02)


def carried_sum(scale):
    """Each trip scales a sum over the rows. Its terms differ in sign, and nearly cancel."""

    def function(a, b, factor):
        def trip(carry, _):
            x, total = carry
            return (x * 0.99, total + scale(x.sum(0), factor)), None

        start = jnp.tanh(a @ b.T) / 999 + 9 * a[:, :1] + 0.01
        return lax.scan(trip, (start, jnp.zeros(len(b))), length=2)[0][1]

    return function


def two_cuts(scale):
    """Neither cut suits both terms, which differ in sign. Their sum is small and positive."""

    def function(a, b, factor):
        x = jnp.tanh(a @ a.T) ** 2 / 999
        return scale((x[::-1] + 99.0) + (x[:, ::-1] - 98.99), factor).sum(1)

    return function


SCALINGS = {
    "zero divisor": (lambda x, factor: x / factor, 0.0),
    "constant zero divisor": (lambda x, _: x / 0.0, 1.0),
    "infinite factor": (lambda x, factor: x * factor, np.inf),
    "infinite matrix": (lambda x, factor: x @ jnp.full((x.shape[-1],) * 2, factor), -np.inf),
    "zero factor": (lambda x, factor: x * factor, 0.0),
    "NaN factor": (lambda x, factor: x * factor, np.nan),
    "huge factor": (lambda x, factor: x * factor, 2e37),
    "huge constant": (lambda x, _: x * 2e37, 1.0),
    "tiny divisor": (lambda x, _: x / 5e-38, 1.0),
    "halving": (lambda x, _: x / 2, 1.0),
}


@pytest.mark.parametrize("program", [carried_sum, two_cuts])
@pytest.mark.parametrize("name", SCALINGS)
def test_terms_are_not_scaled_apart(ebb, program, name):
    """(2 - 1) / 0 is infinite, but 2 / 0 - 1 / 0 is NaN."""
    scale, factor = SCALINGS[name]
    a = normal(262, 4) / 9
    a[:, 0] = np.repeat([1, -1], 131)
    args = a, POINTS[1] / 9, np.float32(factor)
    lowered, text = lower(program(scale), *args)
    fitted = fit(ebb, text)
    (expected,), (actual,) = (run(lowered, any, args) for any in (text, fitted.text))
    assert np.isnan(expected).any() == (name == "NaN factor")
    np.testing.assert_allclose(actual, expected, rtol=0.05)
    assert fitted.splits or name != "halving"


@pytest.mark.parametrize(
    "logits",
    [
        lambda x, t: x * jnp.exp(t),
        lambda x, t: x / t,
        lambda x, t: x / 0.07,
        lambda x, t: 30 * jnp.tanh(x * t / 30),
    ],
    ids=["learned scale", "learned temperature", "fixed temperature", "capped"],
)
def test_factors_of_the_forward_pass_are_distributed(ebb, logits):
    def loss(a, b, t):
        x = logits(a @ b.T, t)
        return jax.nn.logsumexp(x, 0).mean() + jax.nn.logsumexp(x, 1).mean()

    args = normal(131, 4) / 2, normal(131, 4, seed=1) / 2, np.float32(0.5)
    check(ebb, jax.grad(loss, (0, 1, 2)), *args, share=0.25)


def test_a_softmax_both_ways_takes_one_loop_for_each(ebb):
    points = jax.ShapeDtypeStruct((16384, 64), np.float32)
    fitted = fit(ebb, lower(jax.grad(both_ways, (0, 1)), points, points)[1], "256MiB")
    assert len(fitted.splits) == 2


def test_callee_that_stays(ebb):
    lowered, text = lower(lambda a, b: jax.jit(kernel)(jax.jit(kernel)(a, b) / 30, b), *POINTS)
    kept = re.sub(r"(func.func private .*) \{\n", r"\1 attributes {no_inline} {\n", text)
    fitted = fit(ebb, kept, "40%")
    assert len(fitted.splits) == 1
    assert fitted.text.count("call @") == 2
    actual = run(lowered, fitted.text.replace("attributes {no_inline}", ""), POINTS)
    assert find_error(run(lowered, text, POINTS), actual) <= 1e-4


def test_loops_nest(ebb):
    def triples(a, b):
        return jnp.tanh(jnp.einsum("id,jd,kd->ijk", a, b, b)) @ b[:, 0] @ b[:, 1]

    fitted = check(ebb, triples, normal(5, 2), normal(211, 2), share=0.05)
    assert len(fitted.splits) > 1


def test_forward_and_backward_share_a_loop(ebb):
    fitted = fit(ebb, lower(gradient(kernel), *POINTS)[1], "25%")
    assert len(fitted.splits) == 1
    assert fitted.result["matrix_flops"] == fitted.result["original"]["matrix_flops"]


@pytest.mark.parametrize("repeat", ["in Python", "in a scan"])
@pytest.mark.parametrize("normalizes", [False, True])
def test_gradient_accumulation(ebb, repeat, normalizes):
    """With batch norm, each layer needs the statistics of the whole batch."""

    def layer(x, w):
        y = jnp.tanh(x @ w[0]) @ w[0].T
        return x + (random_pairs.standardize(y, 0) if normalizes else y) / 4, None

    def network(weights, x):
        if repeat == "in a scan":
            return lax.scan(layer, x, weights)[0]
        for w in weights:
            x, _ = layer(x, w)
        return x

    step = jax.value_and_grad(lambda *args: jnp.sin(network(*args)).sum())
    fitted = check(ebb, step, normal(3, 1, 4, 32) / 4, normal(1021, 4))
    assert normalizes or len(fitted.splits) == 1


def test_random_bits_are_the_same(ebb):
    def count(key, weights):
        keep = jax.random.bernoulli(key, 0.5, (3, 67, 67))
        return keep.astype(np.int32) @ weights

    args = jax.random.key(7), np.arange(67, dtype=np.int32) ** 2
    check(ebb, count, *args, tolerance=0)


@pytest.mark.parametrize("name", ["product", "sum", "segment sum"])
def test_sums_in_bfloat16(ebb, name):
    """Each term is far below one rounding step of the total."""
    total = {
        "product": lambda x, a: x.T @ a,
        "sum": lambda x, a: lax.reduce(x, x.dtype.type(0), lax.add, [0]),
        "segment sum": lambda x, a: jax.ops.segment_sum(x, jnp.arange(len(x)) % 2, 2),
    }[name]

    def function(a, b):
        return total(jax.nn.softmax(a @ b.T), jnp.abs(a))

    args = [jnp.asarray(x, jnp.bfloat16) for x in (normal(4099, 2), normal(24, 2))]
    exact = [in_float64(function, args)]
    lowered, text = lower(function, *args)
    fitted = fit(ebb, text)
    assert fitted.splits[0]["chunks"] > 32
    whole, split = (
        find_error(exact, [np.float64(run(lowered, any, args)[0])]) for any in (text, fitted.text)
    )
    assert split <= min(2 * whole, 0.01)


def test_effects_run_once_and_in_order(ebb):
    seen = []

    def function(a, b):
        x = jnp.tanh(a @ b.T)
        io_callback(lambda total: seen.append("sum"), None, x.sum(), ordered=True)
        scale = io_callback(lambda: seen.append("scale") or POINTS[1][0], b[0], ordered=True)
        return x @ (b * scale)

    check(ebb, function, *POINTS)
    assert seen == ["sum", "scale"] * 2


def test_kept_value_is_computed_once(ebb):
    def function(a, b):
        x = jnp.sin(jnp.tanh(a @ b.T) @ b @ b.T)
        return (x * x.mean()) @ b

    _, text = lower(function, *POINTS)
    sines = lambda fitted: sum("stablehlo.sine" in line for line in fitted.text.splitlines())  # noqa: E731
    kept = re.sub(r"(stablehlo.sine %\w+)", r"\1 {ebb.keep}", text)
    free, held = (fit(ebb, any) for any in (text, kept))
    size = 131 * 101 * 4
    assert free.result["peak_bytes"] < size <= held.result["peak_bytes"]
    assert sines(held) <= 2  # The loop's, and that of the last chunk.


@pytest.mark.parametrize("axis", [0, 1])
def test_maximum_is_found_in_a_second_run(ebb, axis):
    """The gradient needs the finished loss, so it is in a later loop than the maximum."""

    def loss(a, b):
        x = jnp.tanh(a @ b.T / 4) + a[:, :1]
        return jnp.sin((x * x.mean()).max(axis).sum()) * jnp.sin(x).mean()

    function = jax.grad(loss, (0, 1))
    lowered, text = lower(function, *POINTS)
    fitted = fit(ebb, text)
    assert fitted.splits
    actual, count = run_fitted(lowered, fitted.text, POINTS, disturbed=True)
    assert count > 0
    exact = jax.tree.leaves(in_float64(function, POINTS))
    assert find_error(exact, [np.float64(leaf) for leaf in actual]) <= 1e-4


def test_larger_budget_gives_larger_chunks(ebb):
    args = [jax.ShapeDtypeStruct((65536, 8), np.float32)] * 2
    _, text = lower(gradient(kernel), *args)
    fits = [fit(ebb, text, budget, "max-work=4") for budget in ("256MiB", "1GiB", "4GiB")]
    chunks = [fitted.splits[0]["chunks"] for fitted in fits]
    assert chunks == [chunks[0], chunks[0] // 4, chunks[0] // 16]
    assert all(one.result["peak_bytes"] > one.result["budget_bytes"] / 3 for one in fits)


def test_no_split_where_recomputing_is_cheap(ebb):
    text = export.stablehlo(export.MODELS["mlp"], tiny=False)
    fitted = fit(ebb, text, "90%")
    assert fitted.result["changed"]
    assert not fitted.splits
