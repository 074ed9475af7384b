"""Fitted gradients against float64, where a decision could see two runs of one value."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback
from jax.extend.mlir import ir
from jax.sharding import Mesh, PartitionSpec

import jax_runner
import random_decisions

ROUNDING = {"add", "dot_general", "tanh", "sine", "scatter"}
DISTURBANCES = {"f32": 2**-22, "f16": 2**-10, "bf16": 2**-7}
AS_EBB_JIT = {"xla_disable_hlo_passes": "cse_barrier_expander"}
# This spares LLVM's time, and also its contraction of multiplies and adds.
UNOPTIMIZED = {"xla_backend_optimization_level": 0}


def rounds(op):
    if op.name.removeprefix("stablehlo.") not in ROUNDING:
        return False
    if str(op.results[0].type.element_type) not in DISTURBANCES:
        return False
    # The one product that gives a vector is a one-hot lookup, which is exact.
    if op.name == "stablehlo.dot_general" and op.results[0].type.rank == 1:
        return False
    return not op.regions or op.regions[0].blocks[0].operations[0].name == "stablehlo.add"


def disturb_clones(module):
    """Changes the last bits of what each clone rounds, as another fusion of XLA's might."""
    clones = []

    def visit(op):
        if "ebb.recomputed" in op.attributes and rounds(op):
            clones.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit)
    for count, op in enumerate(clones):
        result = op.results[0]
        with module.context, op.location, ir.InsertionPoint.after(op):
            element = result.type.element_type
            factor = ir.FloatAttr.get(element, (-1) ** count * DISTURBANCES[str(element)])
            value = ir.DenseElementsAttr.get_splat(result.type, factor)
            constant = ir.Operation.create(
                "stablehlo.constant", [result.type], attributes={"value": value}
            )
            product = ir.Operation.create(
                "stablehlo.multiply", [result.type], [result, constant.result]
            )
            # The last op is a sum, since XLA would merge a product into the next subtraction.
            total = ir.Operation.create("stablehlo.add", [result.type], [result, product.result])
        result.replace_all_uses_except(total.result, [product, total])
    return len(clones)


def run_fitted(lowered, text, args, disturbed):
    """Returns the results, and how many clones were disturbed."""
    module = jax_runner.parse(lowered, text)
    count = disturb_clones(module) if disturbed else 0
    options = AS_EBB_JIT | (UNOPTIMIZED if disturbed else {})
    return jax_runner.replace(lowered, module).compile(options)(*args), count


def find_error(actual, exact):
    actual, exact = (
        np.concatenate([np.ravel(x) for x in jax.tree.leaves(t)]) for t in (actual, exact)
    )
    return np.nan_to_num(np.linalg.norm(actual - exact) / np.linalg.norm(exact), nan=np.inf)


def in_float64(function, args):
    # XLA's own fusions can compute a value twice, and then miss its maximum in float64 too.
    options = UNOPTIMIZED | {"xla_disable_hlo_passes": "fusion"}
    with jax.enable_x64(True):
        exact = jax.jit(function, compiler_options=options)(*jax.tree.map(np.float64, args))
        return jax.tree.map(np.asarray, exact)


def test_random_gradients(ebb, seeds):
    wrong, num_disturbed = {}, 0
    for seed in seeds:
        gradient, args = random_decisions.make(seed)
        exact = in_float64(gradient, args)
        lowered = jax.jit(gradient).lower(*args)
        text = lowered.as_text()
        # Each way to get a second run has half of the seeds.
        options = f"split={str(seed % 4 < 2).lower()}"
        least = ebb.shrink(text, options)
        halfway = ebb.fit(text, ebb.halfway(text, least), f"effort=fast {options}")
        # XLA's own differences show on half of the runs, and made ones on the others.
        for fitted, disturbed in (least, seed % 2 == 0), (halfway, seed % 2 == 1):
            actual, count = run_fitted(lowered, fitted, args, disturbed)
            num_disturbed += count > 0
            if (error := find_error(actual, exact)) > 1e-4:
                wrong[seed, disturbed] = error
    assert not wrong
    assert num_disturbed >= 0.75 * len(seeds)


def normal(*shape, seed=0):
    return np.float32(np.random.default_rng(seed).normal(size=shape))


REPEATS = pytest.mark.parametrize("repeat", [random_decisions.in_python, random_decisions.in_scan])


@REPEATS
@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16])
def test_masked_softmax_in_16_bits(ebb, repeat, dtype):
    """The rows of padding are masked throughout, so one rounding step of theirs is large."""
    is_token = np.arange(64) < 48
    mask = np.where(is_token[:, None] & is_token, 0, -3e4)

    def loss(weights, x, dtype):
        def layer(x, weights):
            scores = (jnp.einsum("bqd,bkd->bqk", x @ weights[0], x) + mask.astype(dtype)) * 0.3
            return x + is_token[:, None] * (jax.nn.softmax(scores) @ x) / 4, x[0, 0]

        x, _ = repeat(layer, x.astype(dtype), (weights.astype(dtype),))
        return (x.astype(weights.dtype) ** 2).sum()

    args = normal(4, 8, 8) / 3, normal(4, 64, 8, seed=1)
    exact = in_float64(jax.grad(lambda *args: loss(*args, np.float64)), args)
    lowered = jax.jit(jax.grad(lambda *args: loss(*args, dtype))).lower(*args)
    fitted = ebb.shrink(lowered.as_text())
    actual, count = run_fitted(lowered, fitted, args, disturbed=True)
    assert count > 0
    assert find_error(actual, exact) <= 8 * jnp.finfo(dtype).eps


@REPEATS
@pytest.mark.parametrize(
    "route",
    [
        lambda scores: scores.argmax(-1),
        lambda scores: lax.top_k(scores, 1)[1][:, 0],
        lambda scores: jnp.argsort(scores)[:, 0],
        lambda scores: (scores[:, 0] > scores[:, 1]).astype(int),
        lambda scores: jnp.floor(1e-3 * (scores[:, 0] - scores[:, 1])).astype(int) + 1,
    ],
    ids=["argmax", "top_k", "argsort", "threshold", "floor"],
)
def test_gradient_follows_the_routing_that_is_returned(ebb, repeat, route):
    """The two scores of a row differ by rounding alone, so any second run routes otherwise."""

    def loss(weights, x, given):
        def layer(x, one):
            w, experts, chosen = one
            u = jnp.tanh(x @ w)
            scores = jnp.stack([(u + x) + 3 * x, (3 * x + u) + x], -1).reshape(-1, 2)
            chosen = route(scores) if given is None else chosen
            return 0.5 * (x + u * experts[chosen].reshape(x.shape)), chosen

        x, routes = repeat(layer, x, (*weights, weights[1] if given is None else given))
        return (x**2).mean(), routes

    args = (normal(8, 8, 8) / 3, normal(8, 2, seed=1)), normal(64, 8, seed=2)
    lowered = jax.jit(jax.grad(lambda *args: loss(*args, None), has_aux=True)).lower(*args)
    fitted = ebb.shrink(lowered.as_text())
    (actual, routes), count = run_fitted(lowered, fitted, args, disturbed=True)
    assert count > 0
    assert 0 < np.mean(routes) < 1
    exact = in_float64(jax.grad(lambda *args: loss(*args, np.asarray(routes))[0]), args)
    assert find_error(actual, exact) <= 1e-4


def make_loss(activation):
    def loss(weights, x):
        for w in weights:
            u = 1.1 * jnp.tanh(x @ w)
            x = 0.4 * (activation(u + x) @ w + u @ w.T + x)
        return (x**2).mean()

    return loss


@pytest.mark.parametrize("options", ["", "repeat-collectives"])
@pytest.mark.parametrize(
    "share",
    [lambda top: lax.pmax(top, "x"), lambda top: lax.all_gather(top, "x").max(0)],
    ids=["pmax", "all_gather"],
)
def test_maximum_over_devices(ebb, share, options):
    columns = PartitionSpec(None, "x")

    @jax.shard_map(mesh=Mesh(np.array(jax.devices()[:4]), "x"), in_specs=columns, out_specs=columns)
    def keep_largest(y):
        return y * (y == share(lax.stop_gradient(y).max(-1, keepdims=True)))

    gradient, args = jax.grad(make_loss(keep_largest)), (normal(4, 8, 8) / 3, normal(64, 8, seed=1))
    lowered = jax.jit(gradient).lower(*args)
    actual, count = run_fitted(
        lowered, ebb.shrink(lowered.as_text(), options), args, disturbed=True
    )
    assert count > 0
    assert find_error(actual, in_float64(gradient, args)) <= 1e-4


def test_arithmetic_guard(ebb):
    """`d` is zero or one rounding step, and the root must see the `d` that was tested."""

    def root(y):
        d = jnp.maximum((y + 3 * y) - (2.5 * y + 1.5 * y), 0)
        return y * (1 + jnp.sqrt(d + (d == 0)) * (1 - (d == 0)))

    args = normal(4, 8, 8) / 3, normal(64, 8, seed=1)
    lowered = jax.jit(jax.grad(make_loss(root))).lower(*args)
    actual, count = run_fitted(lowered, ebb.shrink(lowered.as_text()), args, disturbed=True)
    assert count > 0
    assert find_error(actual, in_float64(jax.grad(make_loss(lambda y: y)), args)) <= 1e-2


def test_index_from_an_ordered_callback(ebb):
    """The index follows a computed float only by way of a token."""

    def step(weights, x):
        io_callback(lambda _: None, None, jnp.tanh(x).mean(), ordered=True)
        row = io_callback(lambda: np.int32(1), jax.ShapeDtypeStruct((), np.int32), ordered=True)
        return jax.grad(make_loss(jnp.sin))(weights, x)[row]

    lowered = jax.jit(step).lower(normal(4, 8, 8), normal(512, 8))
    text = lowered.as_text()
    fitted = ebb.shrink(text)
    assert "ebb.recomputed" in fitted
    results = (jax_runner.run(lowered, module) for module in (text, fitted))
    assert jax_runner.difference(*results) <= 1e-5


def test_a_scatter_that_runs_once_stays_in_place(ebb):
    def step(memory, rows, weights, x):
        return memory.at[rows].set(x[:4]), jax.grad(make_loss(jnp.sin))(weights, x)

    args = normal(65536, 8), np.arange(4), normal(8, 8, 8), normal(512, 8)
    text = jax.jit(step, donate_argnums=0).lower(*args).as_text()
    assert ebb.report(ebb.shrink(text))["temporary_bytes"] < ebb.report(text)["temporary_bytes"] / 2
