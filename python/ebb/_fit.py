"""Brings a program within its budget, from the cache or by a search."""

import warnings
import zlib

from ebb import _internals, _limits, _progress
from ebb._core import cache
from ebb._core.budget import Budget, format_bytes
from ebb._core.errors import Error
from ebb._core.search import Fit
from ebb._miss import explain_miss
from ebb._program import Program


def get_budget(program: Program) -> Budget:
    if program.options.budget:
        return program.options.budget
    arguments = _internals.count_device_arguments(program.traced, program.lowered)
    return _limits.get_default_budget(program.devices, arguments)


def fit(program: Program) -> Fit:
    """Raises a `BudgetError` if the budget is out of reach."""
    check_host(program)
    with _progress.Progress(program.name):
        budget = get_budget(program)
        _warn_of_unknown_names(program)
        result = try_to_fit(program, budget)
        if not result.is_met:
            _progress.tell("finding what holds the peak")
            raise explain_miss(program, result, budget)
        _progress.conclude(_summarize(program, result))
    warn_of_limit(program, result.budget)
    return result


def _summarize(program: Program, result: Fit) -> str:
    trial, original = result.trial, result.result["original"]
    peak = format_bytes(trial.peak)
    if trial.host_bytes:
        peak += f" and {format_bytes(trial.host_bytes)} on the host"
    if trial.plan.module == program.text:
        return f"peak {peak}; it fits as written, in no extra time"
    measured = original.get("measured_bytes")
    before = format_bytes(measured) if measured else f"about {format_bytes(original['peak_bytes'])}"
    extra = trial.plan.nanoseconds / max(original["estimated_nanoseconds"], 1) - 1
    return f"peak {before} -> {peak}, for {extra:+.1%} estimated time"


def check_host(program: Program) -> None:
    """A script that is meant for a GPU can still be tried on a CPU."""
    if not program.options.host_budget or program.devices.has_host:
        return
    if program.devices.platform != "cpu":
        raise Error(
            f"host_budget needs a pinned_host memory space, and {program.devices.name} has none"
        )
    warnings.warn(
        "host_budget has no effect on a CPU, which has no host memory space apart from its own: "
        "nothing is offloaded, and arrays in pinned_host memory count against budget",
        stacklevel=1,
    )


def try_to_fit(program: Program, budget: Budget) -> Fit:
    """On a miss, returns the lowest trial."""
    key = program.get_cache_key(budget)
    if budget.size is not None:
        check_limit(program, budget.size)
    result = _recall(program, key)
    if not result:
        result = program.search(budget)
        if result.is_met:
            cache.store(key, result)
    if budget.share is not None:
        check_limit(program, result.budget)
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
    entry = cache.load(key)
    # Unless all ranks have the same entry, all of them search.
    digest = entry and zlib.crc32(repr((entry[0].nanoseconds, entry[1:3])).encode())
    if len(set(program.devices.gather([entry is not None, digest or 0]))) > 1 or not entry:
        return None
    result = Fit(program.compile(entry[0]), *entry[1:])
    return result if result.is_met else None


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
