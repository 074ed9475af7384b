"""Lets the processes of a job decide alike, so that all compile the same modules in one order."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def gather(devices: Sequence[Any], numbers: Sequence[int]) -> list[tuple[int, ...]]:
    """Returns the `numbers` of every rank that has one of the devices; all must call this."""
    # JAX would cut 64-bit integers down.
    row = np.array([numbers], np.uint64).view(np.uint32)
    mesh = Mesh(np.array(devices), "ranks")
    # A user's guard is meant for the transfers of the training loop, not for these few bytes.
    with jax.set_mesh(mesh), jax.transfer_guard("allow"):
        rows = jax.make_array_from_callback(
            (len(devices), row.shape[1]), NamedSharding(mesh, PartitionSpec("ranks")), lambda _: row
        )
        whole = jax.jit(_identity, out_shardings=NamedSharding(mesh, PartitionSpec()))(rows)
        return [tuple(row) for row in np.array(whole.addressable_data(0)).view(np.uint64).tolist()]


def _identity(value: jax.Array) -> jax.Array:
    return value
