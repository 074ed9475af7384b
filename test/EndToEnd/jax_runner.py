"""Runs a module in place of the one that JAX lowered, on XLA:CPU."""

import copy

import jax
import numpy as np
from jax.extend.mlir import ir

# By default XLA:CPU merges the clones again, and keeps extra precision inside a fusion.
OPTIONS = {"xla_disable_hlo_passes": "cse_barrier_expander", "xla_allow_excess_precision": False}


def parse(lowered, text):
    return ir.Module.parse(text, lowered._lowering._hlo.context)


def replace(lowered, module):
    """Returns a lowering of `module`, with the callbacks and shardings of `lowered`."""
    lowered = copy.copy(lowered)
    lowered._lowering = copy.copy(lowered._lowering)
    lowered._lowering._hlo = module
    return lowered


def run(lowered, text):
    """Runs `text` in place of the lowered module, on random arguments."""
    lowered = replace(lowered, parse(lowered, text))
    random = np.random.default_rng(0)

    def argument(info):
        spread = 0.2 if np.issubdtype(info.dtype, np.floating) else 5
        return random.uniform(-0.7 * spread, spread, info.shape).astype(info.dtype)

    arguments, _ = jax.tree.map(argument, lowered.args_info)
    results = [
        np.asarray(r, np.float64) for r in jax.tree.leaves(lowered.compile(OPTIONS)(*arguments))
    ]
    jax.effects_barrier()
    return results


def difference(expected, actual):
    pairs = list(zip(expected, actual, strict=True))
    assert all(np.isfinite(a).all() and np.isfinite(b).all() for a, b in pairs)
    return max(np.linalg.norm(a - b) / max(np.linalg.norm(a), 1e-30) for a, b in pairs)
