"""Makes XLA:CPU behave as other backends do."""

import jax

from steps import count_peak


def report_memory(monkeypatch, limit, in_use=None):
    """Gives each device an allocator with a limit. By default it holds the live arrays."""

    def memory_stats(device):
        held = in_use
        if held is None:
            shards = (shard for array in jax.live_arrays() for shard in array.addressable_shards)
            buffers = {s.data.unsafe_buffer_pointer(): s.data for s in shards if s.device == device}
            held = sum(data.nbytes for data in buffers.values())
        return {"bytes_limit": limit, "bytes_in_use": held}

    monkeypatch.setattr(jax.Device, "memory_stats", memory_stats)


def refuse_above(monkeypatch, capacity, states_size=False, space="hbm"):
    """Compiling fails as on a TPU if the peak is above `capacity`. Returns the refused peaks."""
    compile_, refused = jax.stages.Lowered.compile, []

    def compile_or_refuse(lowered, *args, **kwargs):
        compiled = compile_(lowered, *args, **kwargs)
        if (peak := count_peak(compiled)) <= capacity:
            return compiled
        refused.append(peak)
        raise jax.errors.JaxRuntimeError(
            "RESOURCE_EXHAUSTED: XLA:TPU compile permanent error. Ran out of memory in memory "
            f"space {space}."
            + states_size
            * f" Used {peak / 1024:.2f}K of {capacity / 1024:.2f}K {space}."
        )

    monkeypatch.setattr(jax.stages.Lowered, "compile", compile_or_refuse)
    return refused
