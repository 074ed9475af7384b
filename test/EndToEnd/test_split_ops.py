"""Each op's dimension rule: against Shardy's, and by running the op in chunks."""

import re
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.extend.mlir import ir
from jaxlib.mlir.passmanager import PassManager

import jax_runner
from splitting import check, normal

# A prime, so that there is a short last chunk.
ROWS = 211
LABELS = np.random.default_rng(0).integers(0, 6, (ROWS, 4))
KERNEL = normal(3, 3, 2, 4)


def conv(x, kernel, **options):
    numbers = "NHWC", "HWIO", "NHWC"
    return lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=numbers, **options)


def images(x):
    return x.reshape(-1, 4, 3, 2)


def square(x):
    return x @ x.mT + 4 * jnp.eye(4)


def steps(x):
    return lax.scan(lambda h, row: (jnp.tanh(h + row), h), x[:, 0], x.swapaxes(0, 1))[1]


# Each takes an array of ROWS x 4 x 6.
OPS = {
    "select and clamp": lambda x: jnp.where(x > 0.1, lax.clamp(-0.5, x, 0.5), -x),
    "special function": jax.scipy.special.erf,
    "bitcast": lambda x: (
        x * lax.bitcast_convert_type(lax.iota(np.int32, ROWS), np.uint8)[..., None]
    ),
    "float iota": lambda x: x * lax.broadcasted_iota(np.float32, x.shape, 0) / ROWS,
    "transpose": lambda x: x.transpose(2, 0, 1),
    "merging reshape": lambda x: jnp.tanh(x.reshape(-1, 6) @ KERNEL.reshape(6, -1)),
    "strided slice": lambda x: x[:, 1:3, ::2],
    "all rows but the last": lambda x: jnp.tanh(x[:-1]),
    "rows added at the end": lambda x: jnp.pad(x, ((0, 3), (1, 0), (0, 0)), constant_values=2),
    "dynamic slice": lambda x: lax.dynamic_slice_in_dim(x, jnp.int32(2), 3, 2),
    "dynamic update": lambda x: lax.dynamic_update_slice(x, 2 * x[:, :2], (0, jnp.int32(1), 0)),
    "interior pad": lambda x: lax.pad(x, 1.0, [(0, 0, 0), (1, -1, 1), (0, 2, 0)]),
    "concatenate": lambda x: jnp.concatenate([x, x * x], 2),
    "reverse": lambda x: x[:, ::-1],
    "batched product": square,
    "product over the rows": lambda x: jnp.einsum("nij,nkj->ik", x, jnp.cos(x)) / ROWS,
    "maximum over the rows": lambda x: lax.stop_gradient(x).max(0) * x.mean(0),
    "product of the rows": lambda x: lax.stop_gradient(1 + x / ROWS).prod(0) * x.mean(0),
    "any of the rows": lambda x: jnp.any(x > 2.5, 0) * x.mean(0),
    "argmax": lambda x: x * x.argmax(2)[..., None],
    "cumulative sum": lambda x: jnp.cumsum(x, 2),
    "sort": lambda x: jnp.sort(x, 2),
    "top_k": lambda x: lax.top_k(x, 2)[0],
    "gather of columns": lambda x: x[:, :, np.array([5, 0, 0, 2])],
    "gather along an axis": lambda x: jnp.take_along_axis(x, LABELS[..., None], 2),
    "gather by arange": lambda x: x[jnp.arange(ROWS), LABELS[:, 0] % 4],
    "gather by a constant arange": lambda x: x[np.arange(ROWS), LABELS[:, 0] % 4],
    "scatter by arange": lambda x: x.at[jnp.arange(ROWS), LABELS[:, 0] % 4].set(3.0),
    "segment sum": lambda x: jax.ops.segment_sum(x, LABELS[:, 0], 5) / ROWS,
    "convolution": lambda x: conv(images(x), KERNEL * x.mean()),
    "depthwise convolution": lambda x: conv(images(x), KERNEL[:, :, :1], feature_group_count=2),
    "convolution under vmap": lambda x: jax.vmap(conv)(
        images(x)[:, None], x.reshape(-1, 3, 2, 2, 2)
    ),
    "max pooling": lambda x: lax.reduce_window(x, -np.inf, lax.max, (1, 2, 3), (1, 1, 2), "SAME"),
    "fft": lambda x: jnp.abs(jnp.fft.rfft(x)),
    "cholesky": lambda x: jnp.linalg.cholesky(square(x)),
    "solve": lambda x: jnp.linalg.solve(square(x), x),
    "scan": steps,
    "branch": lambda x: lax.cond(KERNEL.sum() * jnp.sin(2.0) > 0, jnp.sin, jnp.tanh, x),
}


def around(op):
    """A loss in which the operand and the result of `op` are the only large values."""

    def loss(rows, columns):
        y = op(jnp.sin(rows @ columns).reshape(ROWS, 4, 6))
        # Each element has its own weight, so that one in the wrong place shows.
        place = sum((dim + 1) * lax.broadcasted_iota(int, y.shape, dim) for dim in range(y.ndim))
        return (jnp.sin(y) * (1 + jnp.cos(np.float32(1) * place))).sum()

    return jax.value_and_grad(loss, (0, 1))


ARGS = normal(ROWS, 2), normal(2, 24)


@pytest.mark.parametrize("name", OPS)
def test_in_chunks(ebb, name):
    check(ebb, around(OPS[name]), *ARGS, tolerance=3e-4)


def list_ops(module):
    ops = []

    def visit(op):
        if op.results:
            ops.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return ops


def read_shardy_rule(op):
    """Returns the places of each factor that is the major one of its dimensions, and its kind."""
    text = str(op.attributes["sdy.sharding_rule"])
    mapping, _, kinds = text.partition("{")
    places, minor = {}, set()
    for index, value in enumerate(re.findall(r"\[(.*?)\]", mapping)):
        for dim, factors in enumerate(filter(None, value.split(", "))):
            places.setdefault(factors[0], set()).add((index, dim))
            minor.update(factors[1:])
    listed = re.findall(r"(reduction|need_replication|permutation)=\{(.*?)\}", kinds)
    kind_of = {factor: kind for kind, factors in listed for factor in factors.split(", ")}
    return {
        frozenset(where): kind_of.get(factor, "parallel")
        for factor, where in places.items()
        if factor not in minor
    }


def read_own_rule(labels):
    places = {}
    for index, value in enumerate(re.split(",|->", labels)):
        for dim, factor in enumerate(value):
            if factor != "*":
                places.setdefault(factor, set()).add((index, dim))
    return {frozenset(where) for where in places.values()}


def compare_with_shardy(ebb, function):
    """Yields each op with its factors by ebb, and by Shardy."""
    lowered = jax.jit(function).lower(*ARGS)
    module = jax_runner.parse(lowered, lowered.as_text())
    ops = list_ops(module)
    with module.context:
        for index, op in enumerate(ops):
            op.attributes["tag"] = ir.StringAttr.get(str(index))
        command = [ebb.path, "--ebb-print-dimension-rules", "-o", "/dev/null"]
        done = subprocess.run(
            command, input=str(module), capture_output=True, text=True, check=True
        )
        pipeline = "builtin.module(func.func(sdy-populate-op-sharding-rules))"
        PassManager.parse(pipeline).run(module.operation)
    own = dict(re.findall(r"^(\d+): (\S+)", done.stderr, re.MULTILINE))
    for index, op in enumerate(ops):
        if "sdy.sharding_rule" in op.attributes:
            yield op, read_own_rule(own.get(str(index), "")), read_shardy_rule(op)


# Shardy also cuts these where a device would need its neighbours' elements.
WITH_HALOS = {"convolution", "custom_call", "dynamic_update_slice", "pad", "reshape", "scatter"}
# Shardy does not look at the values of indices, and has no chunks of unequal size.
BEYOND_SHARDY = ("arange", "rows added", "all rows but")


@pytest.mark.parametrize("name", [n for n in OPS if not any(x in n for x in BEYOND_SHARDY)])
def test_rules_agree_with_shardy(ebb, name):
    num_compared = 0
    for op, own, theirs in compare_with_shardy(ebb, around(OPS[name])):
        for places in own:
            assert theirs.get(places) in ("parallel", "reduction"), f"{op} has {sorted(places)}"
            num_compared += 1
        values = [*op.operands, *op.results]
        for places, kind in theirs.items():
            extents = {values[index].type.shape[dim] for index, dim in places}
            is_owed = op.name.split(".")[1] not in WITH_HALOS or extents == {ROWS}
            if kind == "parallel" and is_owed and 1 not in extents:
                assert places in own, f"{op} lacks {sorted(places)}"
    assert num_compared > 20
