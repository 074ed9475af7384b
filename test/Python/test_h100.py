"""device="h100" and other cards, in the judge's Python, which has XLA:GPU."""

import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.gpu_memory

ROOT = Path(__file__).parents[2]
BUDGETS = """
import jax, ebb, steps, sharded_steps
import judge

step, shapes = steps.make_step(), steps.make_shapes(2**16)
report = ebb.report(step, *shapes, device="h100")
assert report.peak_bytes == judge.memory(jax.jit(step).lower(*shapes).as_text())["peak"]

budget = int(0.7 * report.peak_bytes)
lowered = ebb.jit(step, budget=budget, device="h100").lower(*shapes)
assert judge.memory(lowered.as_text())["peak"] <= budget

batch = ebb.largest_batch(step, steps.make_shapes, budget=budget, device="h100", multiple_of=2**15)
assert batch >= 2**16
# With no budget, it has the card's own.
assert steps.peak(ebb.jit(step, device="h100"), *shapes) == report.peak_bytes

step, args = sharded_steps.STEPS["loss outside"], sharded_steps.make_args(batch=2**14)
plain = ebb.report(step, *args, device="h100").peak_bytes
assert steps.peak(ebb.jit(step, budget="70%", device="h100"), *args) <= 0.7 * plain
"""


MESHES = """
import jax, jax.numpy as jnp, numpy as np, ebb, steps, sharded_steps
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec as P

def loss(weights, x):
    return jnp.mean(jax.lax.scan(lambda h, w: (h + jax.nn.gelu(h @ w), None), x, weights)[0] ** 2)

for axis in AxisType.Auto, AxisType.Explicit:
    mesh = Mesh(np.array(jax.devices()), "data", (axis,))
    whole, rows = NamedSharding(mesh, P()), NamedSharding(mesh, P("data"))
    args = (jax.ShapeDtypeStruct((8, 16, 16), jnp.float32, sharding=whole),
            jax.ShapeDtypeStruct((256, 16), jnp.float32, sharding=rows))
    for out in None, (whole, rows):
        for context in None, mesh:
            step = ebb.jit(jax.grad(loss, (0, 1)), device="h100", out_shardings=out)
            with jax.set_mesh(context):
                shardings = step.lower(*args).compile().output_shardings
                assert ebb.report(step, *args).arguments["x"] == 64 * 16 * 4
            assert shardings[1].shard_shape((256, 16)) == (64, 16)

# A result in the host's memory takes none of the device's.
x = jax.ShapeDtypeStruct((2**20,), jnp.float32)
one = jax.device_put(0, jax.devices()[1]).sharding
sizes = [
    ebb.jit(jnp.sin, device="h100", out_shardings=one.with_memory_kind(kind))
    .lower(x).compile().memory_analysis().output_size_in_bytes
    for kind in ("device", "pinned_host")
]
assert sizes == [2**22, 0], sizes
"""

CALLBACKS = """
import jax, jax.numpy as jnp, ebb, steps, sharded_steps
from jax.experimental import io_callback

def layer(w, x):
    jax.debug.print("{}", x.mean(), ordered=True)
    corner = jax.lax.stop_gradient(x[0, 0])
    scale = jax.pure_callback(abs, corner, corner)
    io_callback(lambda: None, None)
    return steps.dense(w, scale * x)

step, shapes = steps.make_step(layer), steps.make_shapes(2**16)
plain = ebb.report(step, *shapes, device="h100").peak_bytes
fitted = ebb.jit(step, budget="80%", device="h100")
assert steps.peak(fitted, *shapes) <= 0.8 * plain
assert fitted.lower(*shapes).as_text().count("python_gpu_callback") == 3 * steps.LAYERS

args = sharded_steps.make_args()
ebb.report(lambda _, x: jax.debug.print("{}", x.sum()), *args, device="h100")
"""

LIMITS = """
import warnings, jax.numpy as jnp, ebb

with warnings.catch_warnings(record=True) as caught:
    ebb.jit(jnp.sin, budget="59GiB", device="h100").lower(1.0)
    assert not caught
    report = ebb.report(jnp.sin, 1.0, budget="75GiB", device="h100")
advice = "XLA_PYTHON_CLIENT_MEM_FRACTION=0.95"
assert advice in str(caught[0].message) and advice in str(report)
"""

TWO_HOSTS = """
import jax, numpy as np, ebb, steps
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
from pathlib import Path

card = Path(ebb.__file__).with_name("h100.txtpb").read_text()
devices = topologies.get_topology_desc("", "cuda", target_config=card, topology="1x2x2").devices
assert {device.process_index for device in devices} == {0, 1}
mesh = Mesh(np.array(devices), "data")
shardings = NamedSharding(mesh, P()), NamedSharding(mesh, P("data"))
step, shapes = steps.make_step(), steps.make_shapes(2**16)
plain = ebb.report(step, *shapes, in_shardings=shardings).peak_bytes
assert steps.peak(ebb.jit(step, budget="70%", in_shardings=shardings), *shapes) <= 0.7 * plain
"""

CARDS = """
import jax, ebb, steps
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec as P
from ebb._core.cards import list_described

step, shapes = steps.make_step(), steps.make_shapes(2**16)
for name in list_described():
    report = ebb.report(step, *shapes, device=name, budget="70%")
    assert report.peak_bytes <= report.budget_bytes
    assert ("the nearest card" in str(report)) == (name in ("h200", "l4", "rtx-4090", "t4")), name

# A card with twice the memory takes twice the batch.
def find_batch(name):
    return ebb.largest_batch(step, steps.make_shapes, device=name, multiple_of=2**20, split=False)

assert 1.8 < find_batch("a100-80gb") / find_batch("a100-40gb") < 2.2

# Two hosts, from a machine that has four devices.
mesh = AbstractMesh((16,), ("data",), (jax.sharding.AxisType.Auto,))
weights, x = steps.make_shapes(2**20)
x = jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=NamedSharding(mesh, P("data")))
report = ebb.report(step, weights, x, device="a100-40gb", budget="70%")
assert report.arguments["x"] == 2**16 * steps.WIDTH * 4
assert "on each of 16" in str(report)
"""

HOST_ARGUMENTS = """
import jax, jax.numpy as jnp, numpy as np, ebb, steps, export
from jax.sharding import AbstractMesh, AxisType, Mesh, NamedSharding, PartitionSpec as P
from through_jit import count_peak

def loss(weights, x):
    for w in weights:
        x = steps.dense(w, x)
    return jnp.mean(x**2)

def place(tree, get_sharding, kind):
    def put(x):
        sharding = get_sharding(x).with_memory_kind(kind)
        return jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding)

    return jax.tree.map(put, tree)

def by_rows(mesh):
    return lambda x: NamedSharding(mesh, P(*["data"][: x.ndim]))

weights = [jax.ShapeDtypeStruct((1024, 1024), jnp.float32)] * 16
step, (_, state, x) = export.adam_step(loss, weights, jax.ShapeDtypeStruct((64, 1024), jnp.float32))
one = jax.device_put(0).sharding
for get_sharding, count, donated in (
    (lambda _: one, 1, (0, 1)),
    (lambda _: one, 1, (0,)),
    (by_rows(Mesh(np.array(jax.devices()), "data")), 4, (0, 1)),
    (by_rows(AbstractMesh((8,), ("data",), (AxisType.Auto,))), 8, (0, 1)),
):
    size = 2 * 16 * 4 * 1024**2 // count
    args = [place(a, get_sharding, "device") for a in (weights, state, x)]
    options = dict(budget="min", split=False, device="h100", donate_argnums=donated)
    before = ebb.report(step, *args, **options).peak_bytes
    args[1] = place(state, get_sharding, "pinned_host")
    compiled = ebb.jit(step, **options).lower(*args).compile()
    assert count_peak(compiled) <= before - 0.8 * size, (count, count_peak(compiled), before)
    host = count_peak(compiled, "host_")
    assert abs(host - size * (1 if 1 in donated else 2)) < 4096, (count, host)

# The host's budget covers them.
options = dict(budget="1GiB", device="h100", donate_argnums=(0, 1))
ebb.jit(step, host_budget=host, **options).lower(*args)
try:
    ebb.jit(step, host_budget=host // 2, **options).lower(*args)
except ebb.BudgetError as error:
    assert "host" in str(error).splitlines()[0], error
else:
    raise AssertionError("half of the state's size was enough")

# Frozen weights in a scan are fetched a layer at a time, and are returned without a copy.
def tune(stack, bias, x):
    def loss(bias):
        return jnp.sum(jax.lax.scan(lambda h, w: (steps.dense(w, h + bias), None), x, stack)[0])

    return stack, bias - jax.grad(loss)(bias)

stack = place(jax.ShapeDtypeStruct((32, 1024, 1024), jnp.float32), lambda _: one, "pinned_host")
bias = jax.ShapeDtypeStruct((1024,), jnp.float32)
compiled = ebb.jit(tune, **options | dict(budget="48MiB")).lower(stack, bias, x).compile()
assert count_peak(compiled) <= 48 * 2**20 and count_peak(compiled, "host_") == 128 * 2**20
"""

HOST_BUDGET = """
import jax, jax.numpy as jnp, ebb, steps
from through_jit import count_peak

def loss(stack, x):
    return jnp.mean(jax.lax.scan(lambda h, w: (steps.dense(w, h), None), x, stack)[0] ** 2)

def make_args(batch):
    shapes = (64, 256, 256), (batch, 256)
    return tuple(jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes)

step, args = steps.descend(loss), make_args(2**14)
options = dict(budget="256MiB", device="h100", split=False, donate_argnums=0)
try:
    ebb.jit(step, **options).lower(*args)
except ebb.BudgetError:
    pass
else:
    raise AssertionError("it fits without the host")
for host_budget in 2**32, 2**29:
    compiled = ebb.jit(step, host_budget=host_budget, **options).lower(*args).compile()
    assert count_peak(compiled) <= 2**28 and 0 < count_peak(compiled, "host_") <= host_budget
assert ebb.report(step, *args, host_budget="4GiB", **options).peak_bytes <= 2**28
assert ebb.largest_batch(step, make_args, host_budget="4GiB", multiple_of=2**14, **options) >= 2**14
"""

LLAMA_STATE = """
from through_jit import move_state

found = move_state("llama", "19GiB")
assert found["before"] - found["after"] >= 0.8 * found["state"], found
"""

EXACT_GELU = """
import jax, ebb, steps

step = steps.make_step(lambda w, x: jax.nn.gelu(x @ w, approximate=False))
report = ebb.report(step, *steps.make_shapes(2**21), device="h100")
assert abs(report.unmodelled_bytes) < 0.05 * report.peak_bytes, report
"""

NAMES = ["BUDGETS", "MESHES", "CALLBACKS", "LIMITS", "TWO_HOSTS", "CARDS", "EXACT_GELU"]


@pytest.mark.parametrize("name", [*NAMES, "HOST_ARGUMENTS", "HOST_BUDGET", "LLAMA_STATE"])
def test_xla_gpu_is_asked_without_a_gpu(name):
    folders = "python", "test/Python", "benchmarks/xla", "benchmarks/workloads"
    path = ":".join(str(ROOT / folder) for folder in folders)
    command = [ROOT / "benchmarks/xla/judge", "python", "-c", globals()[name]]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)
