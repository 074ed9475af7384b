"""The devices that a step is compiled for: real ones, or a description of one."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ebb import _ranks
from ebb._core.errors import Error


def _read_description(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txtpb").read_text()


@functools.cache
def describe(name: str, count: int) -> tuple[Any, ...]:
    """Returns devices that XLA:GPU can compile for without having them."""
    try:
        from jax.experimental import topologies

        topology = topologies.get_topology_desc(
            name, "cuda", target_config=_read_description(name), topology=f"1x1x{count}"
        )
    except (ImportError, RuntimeError) as error:
        raise Error(
            f'device="{name}" needs JAX\'s CUDA plugin, though no GPU; see '
            f"https://docs.jax.dev/en/latest/installation.html ({error})"
        ) from None
    return tuple(topology.devices)


def get_described_memory(name: str) -> int:
    (size,) = re.findall(r"device_memory_size: (\d+)", _read_description(name))
    return int(size)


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

    @property
    def card_option(self) -> str:
        """Tells `ebb-opt` whose rates to estimate times by."""
        return "card=cpu" if self.platform == "cpu" else "card=h100"

    @property
    def are_real(self) -> bool:
        """Those of a topology from `jax.experimental.topologies` can only be compiled for."""
        return not self.described and self.all[0].client.runtime_type != "compile_only_runtime"

    @property
    def local(self) -> list[Any]:
        """Those whose memory this process holds."""
        if not self.are_real:
            return []
        return [d for d in self.all if d.process_index == d.client.process_index()]

    def get_compiler_options(self, given: dict[str, Any]) -> dict[str, Any]:
        """Adds what keeps XLA to a plan."""
        # XLA:CPU drops barriers before it merges equal ops. XLA:GPU's pass would redo the plan.
        unwanted = {"cpu": "cse_barrier_expander", "gpu": "rematerialization"}.get(self.platform)
        if not unwanted:
            return given
        name = "xla_disable_hlo_passes"
        flags = re.findall(rf"--{name}=['\"]?([^\s'\"]+)", os.environ.get("XLA_FLAGS", ""))
        passes = ",".join([*flags[-1:], given.get(name, ""), unwanted]).split(",")
        defaults = (
            {"xla_gpu_autotune_level": 0} if self.platform == "gpu" and not self.are_real else {}
        )
        return defaults | given | {name: ",".join(dict.fromkeys(filter(None, passes)))}

    def gather(self, numbers: Sequence[int]) -> list[tuple[int, ...]]:
        """Returns the `numbers` of every rank that has one of the devices; all must call this."""
        if not self.are_real or len({device.process_index for device in self.all}) == 1:
            return [tuple(numbers)]
        return _ranks.gather(self.all, numbers)
