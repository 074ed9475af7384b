"""Writes what the installed JAX prints for some programs into the given folder."""

import os
import sys
from pathlib import Path

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

MESH = Mesh(np.array(jax.devices()).reshape(2, 2), ("a", "b"))
ROWS = PartitionSpec("a")


def mask(x):
    # Large enough to be printed in hex.
    return jnp.where(np.tri(16, dtype=bool), x, 0)


def loops(x):
    def step(carry, row):
        return lax.cond(row[0] > 0, jnp.tanh, jnp.sin, carry * row), carry.max()

    return jax.grad(lambda x: lax.scan(step, x[0], x)[0].sum())(x)


def windows(x):
    def loss(x):
        y = lax.conv(x[None, None], x[None, None, :3, :3], (2, 1), "SAME")
        return lax.reduce_window(y, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID").sum()

    return jax.grad(loss)(x)


def indexing(x):
    order = jnp.argsort(x[0])
    return x[order].at[order].add(1), x.argmax(0), lax.top_k(x, 2), jnp.cumsum(x, 1)


def numerics(x):
    exact = jnp.dot(x, x, precision=lax.DotAlgorithmPreset.F32_F32_F32)
    groups = lax.ragged_dot(x, jnp.stack([x, x]), jnp.array([8, 8]))
    noise = jax.random.normal(jax.random.key(0, impl="rbg"), x.shape)
    close = lax.exp(x, accuracy=lax.Tolerance(atol=1e-3, ulps=2))
    return exact, groups, noise, close, jnp.fft.rfft(x), jnp.linalg.cholesky(x)


def effects(x):
    jax.debug.print("{}", x, ordered=True)
    return lax.optimization_barrier(lax.composite(jnp.cos, "my.cos")(x))


def sharded(x):
    def local(x):
        gathered = lax.all_gather(x, "a", tiled=True)
        return lax.psum_scatter(gathered, "a", tiled=True) + lax.ppermute(x, "a", [(0, 1), (1, 0)])

    x = lax.with_sharding_constraint(x, NamedSharding(MESH, ROWS))
    return jax.shard_map(local, mesh=MESH, in_specs=ROWS, out_specs=ROWS)(x)


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for function in mask, loops, windows, indexing, numerics, effects, sharded:
    lowered = jax.jit(function).lower(jax.ShapeDtypeStruct((16, 16), jnp.float32))
    module = lowered.compiler_ir().operation
    forms = {
        "plain": lowered.as_text(),
        "located": lowered.as_text(debug_info=True),
        "generic": module.get_asm(print_generic_op_form=True, enable_debug_info=True),
    }
    for form, text in forms.items():
        (folder / f"{function.__name__}.{form}.mlir").write_text(text)
    with (folder / f"{function.__name__}.mlirbc").open("wb") as file:
        module.write_bytecode(file)
