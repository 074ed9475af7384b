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


@pytest.mark.parametrize("name", ["BUDGETS", "MESHES", "CALLBACKS", "LIMITS", "TWO_HOSTS", "CARDS"])
def test_xla_gpu_is_asked_without_a_gpu(name):
    path = ":".join(str(ROOT / folder) for folder in ("python", "test/Python", "benchmarks/xla"))
    command = [ROOT / "benchmarks/xla/judge", "python", "-c", globals()[name]]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)
