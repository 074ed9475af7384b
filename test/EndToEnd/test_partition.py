"""Each op gives the same results on shards, however its operands and results are sharded."""

import math
import random
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import P, lax
from jax.extend.mlir import passmanager
from jax.sharding import Mesh, NamedSharding

from ebb_opt import Refused
from splitting import find_error, normal, run

# An axis of four is cut in two by some reshapes, and one of three divides few extents.
MESHES = [{"a": 2, "b": 2, "c": 2}, {"a": 4, "b": 2}, {"a": 2, "b": 3}, {"a": 8, "b": 1}]
SHAPE = 8, 12, 8
# Some are out of bounds, on either side.
LABELS = np.random.default_rng(0).integers(-10, 11, SHAPE[:2])
KERNEL = normal(3, 3, 2, 4)


def conv(x, kernel, **options):
    numbers = "NHWC", "HWIO", "NHWC"
    images = x.reshape(8, 12, 4, 2)
    return lax.conv_general_dilated(
        images, kernel, (1, 1), "SAME", dimension_numbers=numbers, **options
    )


def positive_definite(x):
    return x.mT @ x + 4 * jnp.eye(8)


def until_small(x, y):
    start = lax.stop_gradient(x * y)
    return x * lax.while_loop(lambda h: jnp.abs(h).max() > 0.3, lambda h: h / 2, start)


# Each takes two arrays of SHAPE.
OPS = {
    "elementwise": lambda x, y: jnp.where(x > 0.1, lax.clamp(-0.5, y, 0.5), jnp.exp(x)),
    "iota": lambda x, y: sum(x * lax.broadcasted_iota(np.float32, SHAPE, d) for d in range(3)) / 9,
    "constant": lambda x, y: x * normal(*SHAPE, seed=5),
    "transpose": lambda x, y: x.transpose(2, 1, 0) * y,
    "reshape": lambda x, y: x.reshape(2, 48, 8) * y.reshape(96, 2, 4).reshape(2, 48, 8),
    "product": lambda x, y: jnp.einsum("bij,ckj->bick", x, y),
    "batched product": lambda x, y: x @ y.mT,
    "product over two dimensions": lambda x, y: jnp.einsum("bij,bik->jk", x, y),
    "reductions": lambda x, y: x.sum(0) + y.max(0) + x.min((0, 2))[:, None] + jnp.any(x > 2, 0),
    "sum from one": lambda x, y: y[0] * lax.reduce(lax.stop_gradient(x), 1.0, lax.add, [0]),
    "softmax": lambda x, y: jax.nn.softmax(x) * jax.nn.log_softmax(y, 0),
    "argmax": lambda x, y: y * x.argmax(2)[..., None],
    "slice and pad": lambda x, y: jnp.pad(x[:, 1:], ((0, 0), (0, 1), (0, 0))) + y[::-1],
    "all but the last": lambda x, y: x[:, :-1] * y[:, 1:],
    "concatenate": lambda x, y: jnp.concatenate([x, y], 2),
    "dynamic update": lambda x, y: lax.dynamic_update_slice(x, y[:, :2], (0, jnp.int32(3), 0)),
    "cumulative sum": lambda x, y: jnp.cumsum(x, 1) * y,
    "sort": lambda x, y: jnp.sort(x, 2) * lax.top_k(y, 8)[0],
    "embedding": lambda x, y: x.at[LABELS].get(mode="clip"),
    "embedding with a fill": lambda x, y: x.at[LABELS].get(mode="fill", fill_value=2.0),
    "unsigned indices": lambda x, y: x.at[np.uint32(abs(LABELS))].get(mode="clip"),
    "gather along an axis": lambda x, y: jnp.take_along_axis(x, LABELS[..., None] % 8, 2),
    "gather by arange": lambda x, y: x[jnp.arange(8), LABELS[:, 0] % 12],
    "diagonal": lambda x, y: x[jnp.arange(8), :, jnp.arange(8)],
    "scatter": lambda x, y: x.at[LABELS[:, 0]].add(y, mode="drop"),
    "segment sum": lambda x, y: jax.ops.segment_sum(x, LABELS[:, 1], 8) * y,
    "convolution": lambda x, y: conv(x, KERNEL * y.mean()),
    "depthwise": lambda x, y: conv(x, KERNEL[:, :, :1] * y.mean(), feature_group_count=2),
    "pooling": lambda x, y: lax.reduce_window(x, -np.inf, lax.max, (1, 2, 1), (1, 2, 1), "SAME"),
    "fft": lambda x, y: jnp.abs(jnp.fft.rfft(x)),
    "solve": lambda x, y: jnp.linalg.solve(positive_definite(x), y.mT),
    "dropout": lambda x, y: x * jax.random.bernoulli(jax.random.key(0), 0.5, SHAPE),
    "scan": lambda x, y: lax.scan(lambda h, _: (jnp.tanh(h @ y.mT @ y / 9), h), x, length=3)[1],
    "while": until_small,
    "branch": lambda x, y: lax.cond(x.sum() > 0, jnp.multiply, jnp.subtract, x, y),
    "checkpoint": jax.checkpoint(lambda x, y: jnp.sin(x @ y.mT)),
    "callback": lambda x, y: y * jax.pure_callback(np.cos, x, lax.stop_gradient(x)),
}


def make_mesh(sizes):
    devices = np.array(jax.devices()[: math.prod(sizes.values())])
    return Mesh(devices.reshape(*sizes.values()), tuple(sizes))


def pick_sharding(rng, mesh, shape):
    axes = [[] for _ in shape]
    for name in rng.sample(mesh.axis_names, len(mesh.axis_names)):
        dim = rng.randrange(len(shape))
        shards = math.prod(mesh.shape[any] for any in [*axes[dim], name])
        if shape[dim] % shards == 0 and rng.random() < 0.85:
            axes[dim].append(name)
    return NamedSharding(mesh, P(*map(tuple, axes)))


def propagate(lowered):
    module = lowered.compiler_ir().operation.clone().operation
    with module.context:
        passmanager.PassManager.parse("builtin.module(sdy-propagation-pipeline)").run(module)
    return module.get_asm(print_generic_op_form=True)


def check(ebb, function, *args):
    """The reference is what XLA makes of the same module."""
    lowered = jax.jit(function, keep_unused=True).lower(*args)
    text = ebb.run(propagate(lowered), "--ebb-partition")
    expected = run(lowered, lowered.as_text(), args)
    assert find_error(expected, run(lowered, text, args)) <= 2e-4
    return text


def check_op(ebb, name, seed):
    rng = random.Random(f"{name} {seed}")
    mesh = make_mesh(MESHES[seed % len(MESHES)])

    def loss(x, y):
        z = OPS[name](x, y)
        z = lax.with_sharding_constraint(z, pick_sharding(rng, mesh, z.shape))
        # Each element has its own weight, so that one in the wrong place shows.
        return (jnp.sin(z) * normal(*z.shape, seed=9)).sum(), z

    args = [jax.device_put(normal(*SHAPE, seed=i), pick_sharding(rng, mesh, SHAPE)) for i in (0, 1)]
    check(ebb, jax.grad(loss, (0, 1), has_aux=True), *args)


@pytest.mark.parametrize("name", OPS)
def test_on_shards(ebb, name):
    first = list(OPS).index(name)
    for seed in range(first, first + 2):
        check_op(ebb, name, seed)


@pytest.mark.parametrize("sizes", MESHES[:3], ids=str)
def test_any_sharding_becomes_any_other(ebb, sizes):
    rng, mesh, shape = random.Random(0), make_mesh(sizes), (24, 24, 8)
    targets = [pick_sharding(rng, mesh, shape) for _ in range(24)]

    def reshard(x):
        return [x := lax.with_sharding_constraint(x + 1, target) for target in targets]

    text = check(ebb, reshard, jax.device_put(normal(*shape), targets[-1]))
    assert all(name in text for name in ("all_to_all", "all_gather", "dynamic_slice"))


def test_a_sharded_table_is_not_gathered(ebb):
    mesh = make_mesh({"a": 8})
    table = jax.device_put(normal(64, 4), NamedSharding(mesh, P("a")))
    text = check(ebb, jax.value_and_grad(lambda t: jnp.sin(t[LABELS]).sum()), table)
    assert "all_reduce" in text
    assert "all_gather" not in text


def test_a_loop_with_a_callback_keeps_its_global_shapes(ebb):
    def step(x):
        return lax.scan(lambda h, _: (2 * jax.pure_callback(np.cos, h, h), None), x, length=3)[0]

    x = jax.device_put(normal(8), NamedSharding(make_mesh({"a": 8}), P("a")))
    text = propagate(jax.jit(step).lower(x))
    assert "only XLA can partition 'stablehlo.custom_call'" in ebb.report(text)["global_shapes"]
    with pytest.raises(Refused, match="cannot partition"):
        ebb.run(text, "--ebb-partition")


def fit(ebb, function, args, options):
    lowered = jax.jit(function).lower(*args)
    text = propagate(lowered)
    fitted = ebb.fit(text, "min", f"effort=fast {options}")
    assert ebb.peak(fitted) < 0.7 * ebb.peak(text)
    assert find_error(run(lowered, lowered.as_text(), args), run(lowered, fitted, args)) <= 2e-4
    return fitted


def test_a_sum_over_chunks_is_reduced_once(ebb):
    def loss(w, x):
        return jnp.sin(jax.nn.log_softmax(x @ w)).sum()

    rows = NamedSharding(make_mesh({"a": 8}), P("a"))
    args = jax.device_put((normal(8, 64), normal(8 * 211, 8)), rows)
    fitted = fit(ebb, jax.grad(loss), args, "max-work=1e3")
    (body,) = re.findall(r"^( +)\} do \{$(.*?)^\1\}$", fitted, re.MULTILINE | re.DOTALL)
    assert "dot_general" in body[1]
    assert not re.search("all_|reduce_scatter", body[1])
    assert len(re.findall("all_reduce|reduce_scatter", fitted)) == 1


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_a_maximum_over_devices_keeps_its_gradient(ebb, dtype):
    """If a second run of a layer were compared with the first one's maximum, none would match."""
    mesh = make_mesh({"a": 2, "b": 4})

    def loss(weights, x):
        total = 0
        for w in weights:
            x = jnp.tanh(x @ w) * 1.37
            x = lax.with_sharding_constraint(x, NamedSharding(mesh, P("a", "b")))
            total += x.max(1).astype(jnp.float32).sum()
        return total

    weights = [jnp.asarray(normal(32, 32, seed=i) / 8, dtype) for i in range(8)]
    args = weights, jnp.asarray(normal(512, 32), dtype)
    lowered = jax.jit(jax.grad(loss)).lower(*args)
    text = propagate(lowered)
    fitted = ebb.fit(text, "min", "effort=fast split=false")
    assert "ebb.recomputed" in fitted
    error = find_error(run(lowered, lowered.as_text(), args), run(lowered, fitted, args))
    assert error <= (2e-4 if dtype == jnp.float32 else 0.05)
