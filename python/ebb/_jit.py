"""`ebb.jit`."""

import os
from collections.abc import Callable
from typing import Any

from ebb._core.options import Names, parse_options
from ebb._step import Step

Function = Callable[..., Any]


def jit(
    fun: Function | None = None,
    /,
    *,
    budget: str | float | None = None,
    host_budget: str | float | None = None,
    device: Any = None,
    keep: Names = (),
    pure: Names = (),
    repeat_collectives: bool = True,
    max_work: float = 4,
    effort: str = "default",
    split: bool = True,
    card: str | os.PathLike[str] | None = None,
    **jit_options: Any,
) -> Any:
    """As `jax.jit`, but the compiled function stays within a memory budget.

    It reorders and recomputes for the least estimated time, until XLA's own count of the peak is
    within the budget. If that cannot be done, the first call raises `ebb.BudgetError`.

    Args:
      fun: The function. Without it, this returns a decorator.
      budget: What each device may hold at once, arguments and results included: bytes, a size such
        as "40GiB" or "40GB", a share of the peak under `jax.jit` such as "60%", or "min". The
        default is 95% of the device's memory limit, less the other arrays that are on it.
      host_budget: What each device's share of the step may hold in the host's pinned memory,
        written as `budget` is. Arguments that are there count too. With it, values are also
        parked on the host; without it, ebb puts nothing there.
      device: A name such as "h100", "a100-40gb" or "l4" compiles for that card without having one.
        The result cannot be called.
      keep: Names given to `jax.ad_checkpoint.checkpoint_name`, whose values are never recomputed.
      pure: Targets of custom calls that may run more than once, or "pure_callback".
      repeat_collectives: Whether a collective may run again, as to gather a weight twice.
      max_work: The most that a plan may cost, as a multiple of the original's estimated time.
      effort: How long to search for a plan: "fast", "default" or "high".
      split: Whether large values may be computed in chunks, which changes the order of sums.
      card: Whose rates plans are weighed by: a card's name, or a JSON file of your own. The default
        follows the device.
      **jit_options: Any of `jax.jit`'s.
    """
    if device is not None and not isinstance(device, str):
        jit_options["device"], device = device, None
    options = parse_options(
        budget, device, keep, pure, repeat_collectives, max_work, effort, split, card, host_budget
    )

    def decorate(function: Function) -> Any:
        return Step(function, options, jit_options)

    return decorate if fun is None else decorate(fun)
