"""How much memory a step may count on: what JAX's allocator holds, less what else is in it."""

import math
import os
from collections import Counter
from contextlib import suppress
from typing import Any

import jax

from ebb._core.budget import Budget, format_bytes, format_exact_bytes
from ebb._devices import Devices, get_described_memory

# Of the limit, for the gaps between buffers and for small arrays.
_MARGIN = 0.05
# Other arrays count in whole steps of this share of the limit, and the margin covers the rest. A
# budget that followed every byte would never find its fit in the cache.
_GRAIN = 0.01
# JAX refuses to start if both are set.
_VARIABLES = "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"

Shapes = Counter[tuple[Any, Any]]


def _get_fraction() -> tuple[str, float]:
    """Returns the variable that sets the share of a GPU which JAX takes, and that share."""
    name = next((name for name in _VARIABLES if os.environ.get(name)), _VARIABLES[-1])
    return name, float(os.environ.get(name) or 0.75)


def _get_statistic(device: Any, name: str) -> int:
    return max((device.memory_stats() or {}).get(name, 0), 0)


def get_limit(devices: Devices) -> int:
    """Returns the least limit of any rank's devices, or 0 if one has none; all must call this."""
    if devices.described:
        return int(get_described_memory(devices.described) * _get_fraction()[1])
    own = min((_get_statistic(device, "bytes_limit") for device in devices.local), default=0)
    return min(limit for (limit,) in devices.gather([own]))


def explain_excess(devices: Devices, budget: int) -> str | None:
    """If `budget` is above the limit, says so and what would help; all ranks must call this."""
    limit = get_limit(devices)
    if not limit or budget <= limit:
        return None
    text = (
        f"the budget of {format_bytes(budget)} is above the limit of {format_exact_bytes(limit)} "
        f"that JAX's allocator has on {devices.name}"
    )
    if devices.platform != "gpu":
        return f"{text}, so it must be lower"
    variable, fraction = _get_fraction()
    whole = round(limit / fraction)
    if budget > whole:
        return f"{text}, and above the {format_bytes(whole)} that any {variable} could give"
    needed = math.ceil(100 * budget / whole) / 100
    return f"{text}; it needs {variable}={needed:.2f} or more, set before JAX starts"


def get_default_budget(devices: Devices, arguments: Shapes) -> Budget:
    """`arguments` counts the step's own, which a budget covers. All ranks must call this."""
    limit = get_limit(devices)
    if not limit:
        raise ValueError(
            f'{devices.name} reports no memory limit, so ebb needs a budget, as in budget="8GiB"'
        )
    others = max(size for (size,) in devices.gather([_measure_others(devices, arguments)]))
    grain = math.ceil(limit * _GRAIN)
    reserved = others // grain * grain
    return Budget(size=max(int(limit * (1 - _MARGIN)) - reserved, 1), reserved=reserved)


def _measure_others(devices: Devices, arguments: Shapes) -> int:
    """Returns the most that any local device holds besides the step's arguments."""
    if not devices.local:
        return 0
    arrays = jax.live_arrays(devices.local[0].platform)
    # The temporaries of programs that are still running would pass for arrays.
    for array in arrays:
        # If it comes from a program that failed, that is for its owner to find out.
        with suppress(RuntimeError):
            array.block_until_ready()
    return max(
        max(
            _get_statistic(device, "bytes_in_use") - _measure_arguments(device, arrays, arguments),
            0,
        )
        for device in devices.local
    )


def _measure_arguments(device: Any, arrays: list[Any], arguments: Shapes) -> int:
    """Goes by shape and dtype, as a `ShapeDtypeStruct` often stands for an array that is there."""
    candidates = [
        (math.prod(array.sharding.shard_shape(array.shape)) * array.dtype.itemsize, array)
        for array in arrays
        if (array.shape, array.dtype) in arguments
        and device in array.sharding.device_set
        and "host" not in (array.sharding.memory_kind or "")
    ]
    wanted, total = arguments.copy(), 0
    # Of arrays that look alike, the smallest errs on the safe side.
    for size, array in sorted(candidates, key=lambda candidate: candidate[0]):
        if wanted[array.shape, array.dtype]:
            wanted[array.shape, array.dtype] -= 1
            total += size
    return total
