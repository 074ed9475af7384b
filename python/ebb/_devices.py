"""The devices that a step is compiled for: real ones, or a description of one."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ebb._errors import Error

DESCRIBED = ("h100",)
# Of the device's limit, for what else the program holds and the gaps between its buffers.
_MARGIN = 0.05


@functools.cache
def describe(name: str, count: int) -> tuple[Any, ...]:
    """Returns devices that XLA:GPU can compile for without having them."""
    description = Path(__file__).with_name(f"{name}.txtpb").read_text()
    try:
        topology = topologies.get_topology_desc(
            name, "cuda", target_config=description, topology=f"1x1x{count}"
        )
    except (NotImplementedError, RuntimeError) as error:
        raise Error(
            f'device="{name}" needs JAX\'s CUDA plugin, though no GPU; see '
            f"https://docs.jax.dev/en/latest/installation.html ({error})"
        ) from None
    return tuple(topology.devices)


def _get_described_limit(name: str) -> int:
    description = Path(__file__).with_name(f"{name}.txtpb").read_text()
    (size,) = re.findall(r"device_memory_size: (\d+)", description)
    # This is what JAX's allocator would take.
    fraction = os.environ.get("XLA_CLIENT_MEM_FRACTION") or os.environ.get(
        "XLA_PYTHON_CLIENT_MEM_FRACTION", "0.75"
    )
    return int(int(size) * float(fraction))


@dataclass(frozen=True)
class Devices:
    all: tuple[Any, ...]
    described: str | None = None

    @property
    def name(self) -> str:
        return self.described or self.all[0].device_kind

    @property
    def platform(self) -> str:
        return "gpu" if self.described else self.all[0].platform

    def get_default_budget(self) -> int:
        if self.described:
            limit = _get_described_limit(self.described)
        else:
            local = (d for d in self.all if d.process_index == d.client.process_index())
            own = min((device.memory_stats() or {}).get("bytes_limit", 0) for device in local)
            limit = min(limit for (limit,) in self.gather([max(own, 0)]))
        if not limit:
            raise ValueError(
                f'{self.name} reports no memory limit, so ebb needs a budget, as in budget="8GiB"'
            )
        return int(limit * (1 - _MARGIN))

    def get_compiler_options(self, given: dict[str, Any]) -> dict[str, Any]:
        """Adds what keeps XLA to a plan."""
        # XLA:CPU drops barriers before it merges equal ops. XLA:GPU's pass would redo the plan.
        unwanted = {"cpu": "cse_barrier_expander", "gpu": "rematerialization"}.get(self.platform)
        if not unwanted:
            return given
        name = "xla_disable_hlo_passes"
        flags = re.findall(rf"--{name}=['\"]?([^\s'\"]+)", os.environ.get("XLA_FLAGS", ""))
        passes = ",".join([*flags[-1:], given.get(name, ""), unwanted]).split(",")
        defaults = {"xla_gpu_autotune_level": 0} if self.described else {}
        return defaults | given | {name: ",".join(dict.fromkeys(filter(None, passes)))}

    def gather(self, numbers: Sequence[int]) -> list[tuple[int, ...]]:
        """Returns the `numbers` of every rank that has one of the devices; all must call this.

        Ranks decide from these, so that they all compile the same modules in the same order.
        """
        if self.described or len({device.process_index for device in self.all}) == 1:
            return [tuple(numbers)]
        # JAX would cut 64-bit integers down.
        row = np.array([numbers], np.uint64).view(np.uint32)
        mesh = Mesh(np.array(self.all), "ranks")
        with jax.set_mesh(mesh):
            rows = jax.make_array_from_callback(
                (len(self.all), row.shape[1]),
                NamedSharding(mesh, PartitionSpec("ranks")),
                lambda _: row,
            )
            whole = jax.jit(_identity, out_shardings=NamedSharding(mesh, PartitionSpec()))(rows)
        return [tuple(row) for row in np.array(whole.addressable_data(0)).view(np.uint64).tolist()]


def _identity(value: jax.Array) -> jax.Array:
    return value
