"""The devices that a step is compiled for: real ones, or a description of one."""

import functools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

from ebb import _ranks
from ebb._core import cards
from ebb._core.errors import Error


@functools.cache
def describe(name: str, count: int) -> tuple[Any, ...]:
    """Returns devices that XLA:GPU can compile for without having them, in full hosts."""
    facts = cards.get_facts(name)
    description = re.sub(
        r"(?<=device_memory_size: )\d+",
        str(get_described_memory(name)),
        Path(__file__).with_name(f"{facts['compiles_as']}.txtpb").read_text(),
    )
    per_host = facts["devices_per_host"] if count % facts["devices_per_host"] == 0 else count
    try:
        from jax.experimental import topologies

        topology = topologies.get_topology_desc(
            name, "cuda", target_config=description, topology=f"1x{count // per_host}x{per_host}"
        )
    except (ImportError, RuntimeError) as error:
        raise Error(
            f'device="{name}" needs JAX\'s CUDA plugin, though no GPU. On Linux, run: '
            f'pip install "jax[cuda12]=={jax.__version__}". On a machine without a GPU, also set '
            f"JAX_PLATFORMS=cpu, or the plugin does not load ({error})"
        ) from None
    return tuple(topology.devices)


def get_described_memory(name: str) -> int:
    return int(cards.get_facts(name)["memory_bytes"])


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
    def card(self) -> cards.Card:
        if self.described:
            return cards.Card(self.described)
        return cards.pick_card(self.all[0].device_kind, self.platform)

    @property
    def stand_in(self) -> str | None:
        """The card that XLA compiles for in place of a described one that it does not know."""
        other = self.described and cards.get_facts(self.described)["compiles_as"]
        return None if self.name.startswith(other or "") else other

    @property
    def are_real(self) -> bool:
        """Those of a topology from `jax.experimental.topologies` can only be compiled for."""
        return not self.described and self.all[0].client.runtime_type != "compile_only_runtime"

    @property
    def has_host(self) -> bool:
        """Whether the host's memory is apart from theirs. XLA:CPU only labels arrays as there."""
        if self.are_real and self.local:
            kinds = {memory.kind for memory in self.local[0].addressable_memories()}
            return "pinned_host" in kinds and self.platform != "cpu"
        return self.platform != "cpu"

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
