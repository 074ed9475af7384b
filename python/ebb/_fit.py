"""Brings a program within its budget, from the cache or by a search."""

import warnings
import zlib
from dataclasses import dataclass

from ebb import _cache, _internals, _limits
from ebb._budget import Budget, format_bytes, format_exact_bytes
from ebb._causes import find_causes
from ebb._errors import BudgetError, Error
from ebb._program import Program
from ebb._search import Search, Trial


@dataclass(frozen=True)
class Fit:
    trial: Trial
    budget: int

    @property
    def is_met(self) -> bool:
        return self.trial.is_within(self.budget)


def get_budget(program: Program) -> Budget:
    if program.options.budget:
        return program.options.budget
    arguments = _internals.count_device_arguments(program.traced, program.lowered)
    return _limits.get_default_budget(program.devices, arguments)


def fit(program: Program) -> Fit:
    """Raises a `BudgetError` if the budget is out of reach."""
    budget = get_budget(program)
    _warn_of_unknown_names(program)
    result = try_to_fit(program, budget)
    if not result.is_met:
        raise explain_miss(program, result, budget)
    warn_of_limit(program, result.budget)
    return result


def try_to_fit(program: Program, budget: Budget) -> Fit:
    """On a miss, returns the lowest trial."""
    key = program.get_cache_key(budget)
    if budget.size is not None:
        check_limit(program, budget.size)
    if result := _recall(program, key):
        if budget.share is not None:
            check_limit(program, result.budget)
        return result
    search = Search(program)
    size = budget.size
    if budget.share is not None:
        size = int(budget.share * search.find_plain_peak())
        check_limit(program, size)
    trial = search.find_least() if size is None else search.find_within(size)
    result = Fit(trial, trial.peak if size is None else size)
    if result.is_met:
        _cache.store(key, trial.plan, result.budget)
    return result


def check_limit(program: Program, budget: int) -> None:
    """A step that is fitted to more than the allocator holds would run out of memory."""
    if program.devices.are_real and (excess := _limits.explain_excess(program.devices, budget)):
        raise Error(excess)


def warn_of_limit(program: Program, budget: int) -> None:
    """A described device is not here, so its job can still be given a higher limit."""
    if program.devices.described and (excess := _limits.explain_excess(program.devices, budget)):
        warnings.warn(excess, stacklevel=1)


def _recall(program: Program, key: str) -> Fit | None:
    entry = _cache.load(key)
    # Unless all ranks have the same entry, all of them search.
    digest = entry and zlib.crc32(repr((entry[0].aim, entry[0].nanoseconds, entry[1])).encode())
    if len(set(program.devices.gather([entry is not None, digest or 0]))) > 1 or not entry:
        return None
    plan, budget = entry
    trial = program.compile(plan)
    return Fit(trial, budget) if trial.is_within(budget) else None


def _warn_of_unknown_names(program: Program) -> None:
    for name in sorted(program.options.keep):
        # MLIR escapes all but printable ASCII.
        quoted = "".join(
            "\\\\"
            if byte == 92
            else chr(byte)
            if 32 <= byte < 127 and byte != 34
            else f"\\{byte:02X}"
            for byte in name.encode()
        )
        if f'ebb.keep = "{quoted}"' not in program.text:
            warnings.warn(f"{program.name} has no checkpoint_name {name!r} to keep", stacklevel=1)


def explain_miss(program: Program, miss: Fit, budget: Budget) -> BudgetError:
    trial = miss.trial
    goal = f" into {format_exact_bytes(miss.budget)}" if budget != Budget() else ""
    found = f"the least peak found is {format_exact_bytes(trial.peak)}"
    if trial.refusal:
        found = (
            f"XLA refuses even the least plan, of about {format_bytes(trial.peak)}: {trial.refusal}"
        )
    lines = [
        f"cannot fit {program.name}{goal} on {program.devices.name}: {found}",
        str(find_causes(program, trial)),
    ]
    if budget.reserved:
        lines.append(
            f"The default budget leaves {format_bytes(budget.reserved)} for other arrays that are "
            "on the device."
        )
    if trial.resident > miss.budget:
        lines.append(
            f"The arguments, results and constants alone take {format_bytes(trial.resident)}, and "
            "a budget covers them too. A donated argument lends its buffer to a result."
        )
    elif program.was_limited_by_work:
        lines.append("max_work stopped the search; a higher one may go lower.")
    return BudgetError("\n".join(lines), trial.peak)
