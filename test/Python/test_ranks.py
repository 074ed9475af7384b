"""Two processes run one sharded step, on XLA's distributed runtime."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.thorough

RANK = """
import hashlib, json, sys
import jax
jax.distributed.initialize(sys.argv[1], 2, int(sys.argv[2]), cluster_detection_method="deactivate",
                           coordinator_bind_address=sys.argv[1])
import ebb, steps, sharded_steps

function, args = sharded_steps.STEPS["gradient of a region"], sharded_steps.make_args()
"""

FITS = """
step = ebb.jit(function, budget="60%")
with jax.transfer_guard("disallow_explicit"):
    step.lower(*args)
print("result", json.dumps(dict(
    losses=[float(f(*args)[1]) for f in (step, jax.jit(function))],
    peaks=[steps.peak(f, *args) for f in (step, jax.jit(function))],
    module=hashlib.sha256(step.lower(*args).as_text().encode()).hexdigest(),
)))
"""

# The second rank has a lower limit and more in it, and only its compiler refuses what is too large.
DIFFERS = """
import pytest, backends

plain = steps.peak(jax.jit(function), *args)
limit = int([2, 0.8][jax.process_index()] * plain)
patch = pytest.MonkeyPatch()
own = sum(x.addressable_data(0).nbytes for x in jax.tree.leaves(args))
backends.report_memory(patch, limit, own + jax.process_index() * limit // 10)
if jax.process_index():
    backends.refuse_above(patch, limit)
step = ebb.jit(function)
result = dict(
    loss=float(step(*args)[1]),
    share=steps.peak(step, *args) / (0.8 * plain),
    module=hashlib.sha256(step.lower(*args).as_text().encode()).hexdigest(),
)
if jax.process_index():
    patch.setattr(jax.stages.Lowered, "compile", lambda *_: 1 / 0)
with pytest.raises([ebb.Error, ZeroDivisionError][jax.process_index()]):
    ebb.jit(function, budget="min")(*args)
print("result", json.dumps(result))
"""


def run_ranks(program, caches):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    here = Path(__file__).parent
    environment = os.environ | {
        "JAX_NUM_CPU_DEVICES": "2",
        "PYTHONPATH": f"{here}:{here.parents[1] / 'python'}",
    }
    ranks = [
        subprocess.Popen(
            [sys.executable, "-B", "-c", RANK + program, address, str(rank)],
            env=environment | {"EBB_CACHE_DIR": str(cache)},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank, cache in enumerate(caches)
    ]
    try:
        outputs = [rank.communicate(timeout=300)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    return [json.loads(output.partition("result ")[2].splitlines()[0]) for output in outputs]


def test_ranks_agree_even_if_only_one_has_the_cache(tmp_path):
    for caches in (tmp_path / "a", tmp_path / "b"), (tmp_path / "a", tmp_path / "c"):
        first, second = run_ranks(FITS, caches)
        assert first == second
        assert first["peaks"][0] <= 0.6 * first["peaks"][1]
        assert first["losses"][0] == pytest.approx(first["losses"][1], rel=1e-5)


def test_ranks_agree_under_automatic_sharding():
    first, second = run_ranks('function = sharded_steps.STEPS["automatic"]' + FITS, ["", ""])
    assert first == second
    assert first["peaks"][0] <= 0.6 * first["peaks"][1]
    assert first["losses"][0] == pytest.approx(first["losses"][1], rel=1e-5)


ON_HOST = """
def update(mean, weights, x):
    weights, loss = function(weights, x)
    return 0.9 * mean + 0.1 * x, loss

mean = jax.jit(abs, out_shardings=args[1].sharding.with_memory_kind("pinned_host"))(args[1])
step = ebb.jit(update, budget="min", donate_argnums=0)
for _ in range(2):
    mean, loss = step(mean, *args)
print("result", json.dumps([mean.sharding.memory_kind, float(loss)]))
"""


def test_ranks_keep_state_on_their_hosts():
    first, second = run_ranks(ON_HOST, ["", ""])
    assert first == second and first[0] == "pinned_host"


def test_ranks_agree_even_if_their_devices_differ():
    first, second = run_ranks(DIFFERS, ["", ""])
    assert first == second
    assert 0.6 < first["share"] <= 0.86
