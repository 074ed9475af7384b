"""`ebb.largest_batch`: how much can be made to fit."""

import logging
from collections.abc import Callable
from typing import Any

from ebb import _progress
from ebb._causes import Causes
from ebb._configured import ConfiguredFunction
from ebb._core.budget import Budget, format_bytes
from ebb._core.errors import Error
from ebb._core.search import Fit
from ebb._fit import check_host, check_limit, get_budget, try_to_fit, warn_of_limit
from ebb._miss import explain_miss
from ebb._program import Program

_MAX_BATCH = 2**31 - 1
# A guess from two points is not trusted further out than this.
_MAX_GROWTH = 256
# With chunks, the peak is a rough line, and its exact edge would take dozens of compiles to find.
_EXACT_TRIES = 7


class Batch(int):
    """A batch size. Its `limit` says what keeps it from being larger."""

    limit: str

    def __repr__(self) -> str:
        return f"{self} (limited by {self.limit})"

    def __str__(self) -> str:
        return int.__repr__(self)


def largest_batch(
    fun: Callable[..., Any],
    make_args: Callable[[int], tuple[Any, ...]],
    /,
    *,
    multiple_of: int = 1,
    **kwargs: Any,
) -> Batch:
    """Returns a batch size that `ebb.jit` fits into the budget, while it cannot fit the next.

    If the step is split, "the next" can be up to 1% larger. The result is an `int`, whose `limit`
    says what stops a larger one. Nothing is run, but each size that is tried takes a fit and a
    compile. Raises `ebb.BudgetError` if not even the least size fits.

    Args:
      fun: A function, which may come from `jax.jit` or `ebb.jit`.
      make_args: Gives the tuple of its arguments for a batch size. A `jax.ShapeDtypeStruct` can
        stand for any array.
      multiple_of: Only multiples of this are tried, as a sharded batch needs.
      **kwargs: The options of `ebb.jit`, such as `budget` or `device="h100"`; the others go to
        `fun`.
    """
    if not callable(make_args):
        raise TypeError("make_args is a function from a batch size to the tuple of arguments")
    if not isinstance(multiple_of, int) or not 1 <= multiple_of <= _MAX_BATCH:
        raise ValueError(f"multiple_of must be a positive integer, not {multiple_of!r}")
    function = ConfiguredFunction(fun, kwargs)
    with _progress.Progress("largest_batch") as progress:
        batch = _find_batch(function, make_args, multiple_of, progress)
        progress.conclusion = repr(batch)
    return batch


def _find_batch(
    function: ConfiguredFunction,
    make_args: Callable[[int], tuple[Any, ...]],
    multiple_of: int,
    progress: _progress.Progress,
) -> Batch:
    def lower(count: int) -> Program:
        progress.subject = f"batch {count * multiple_of}, "
        args = make_args(count * multiple_of)
        if not isinstance(args, tuple | list):
            raise TypeError(f"make_args must return a tuple, not {type(args).__name__}")
        return function.lower(tuple(args))

    first = lower(1)
    check_host(first)
    budget = get_budget(first)
    if (size := budget.size) is None:
        raise ValueError('largest_batch needs a budget that is a size, such as "40GiB"')
    if first.host_budget and first.host_budget.share:
        raise ValueError('largest_batch needs a host_budget that is a size, such as "40GiB"')

    def get_least(count: int) -> int:
        least = try_to_fit(first if count == 1 else lower(count), Budget())
        trial = least.trial
        if least.host_budget and trial.host_bytes > least.host_budget:
            return max(trial.peak, size * trial.host_bytes // least.host_budget + 1)
        return max(trial.peak, size + 1) if trial.refusal else trial.peak

    check_limit(first, size)
    warn_of_limit(first, size)
    share = 0.01 if function.options.splits else 0
    count, high = find_last_within(get_least, size, _MAX_BATCH // multiple_of, share)

    # A search for the budget tries more plans than one for the least peak, so it may get further.
    step, above = high - count, lower(high)
    miss = try_to_fit(above, budget)
    if count == 0 and not miss.is_met:
        raise explain_miss(first, miss, budget)
    while miss.is_met:
        count, high, step = high, high + step, 2 * step
        above = lower(high)
        miss = try_to_fit(above, budget)
    while high - count > max(1, share * count if miss.is_split else 0):
        middle = (count + high) // 2
        program = lower(middle)
        if (result := try_to_fit(program, budget)).is_met:
            count = middle
        else:
            high, above, miss = middle, program, result

    batch = Batch(count * multiple_of)
    batch.limit = _describe_limit(above, miss)
    logging.getLogger("ebb").info("the largest batch of %s is %r", first.name, batch)
    return batch


def _describe_limit(program: Program, miss: Fit) -> str:
    trial = miss.trial
    if miss.host_budget and trial.host_bytes > miss.host_budget:
        return f"the host's memory, of which it needs {format_bytes(trial.host_bytes)}"
    if trial.resident >= trial.temporaries:
        return f"the arguments and results, which take {format_bytes(trial.resident)}"
    sites = Causes(program, trial).call_sites
    limit = f"{format_bytes(trial.temporaries)} of temporaries"
    if sites:
        limit += f", most of all at {next(iter(sites))}"
    if miss.stopped_by == "max-work":
        limit += "; a higher max_work may go further"
    elif miss.with_host:
        limit += f"; a {'larger ' if miss.host_budget else ''}host_budget may go further"
    return limit


def find_last_within(
    get_peak: Callable[[int], int], budget: int, limit: int, share: float = 0
) -> tuple[int, int]:
    """Returns a count whose peak is within `budget`, or else 0, and the next, whose peak is not.

    A peak is nearly linear in the count, so a line through two points gives the next guess. If
    that does not find the edge soon, the second count may be larger by `share` of the first.
    """
    peaks = {1: get_peak(1)}
    low, high = (1, None) if peaks[1] <= budget else (0, 1)
    widths: list[int] = []
    while True:
        gap = 1 if len(peaks) < _EXACT_TRIES else max(1, int(share * low))
        if high is not None and high - low <= gap:
            return low, high
        if low >= limit:
            raise Error(f"a batch of {limit} fits; does make_args use the size that it is given?")
        other = high or max((count for count in peaks if count < low), default=low)
        slope = (peaks[other] - peaks[low]) / (other - low) if other != low else 0
        guess = low + int((budget - peaks[low]) / slope) if slope > 0 else None
        if high is None:
            most = min(low * (_MAX_GROWTH if len(peaks) > 1 else 8), limit)
            # The least step doubles, in case the guesses keep falling short.
            count = min(max(guess or most, low + max(gap, 2 ** max(len(peaks) - 4, 0))), most)
        else:
            widths.append(high - low)
            is_slow = len(widths) > 2 and 2 * widths[-1] > widths[-3]
            count = (low + high) // 2 if is_slow else max(min(guess or 0, high - gap), low + gap)
        peaks[count] = get_peak(count)
        low, high = (count, high) if peaks[count] <= budget else (low, count)
