"""What would lower a peak, in terms of `ebb.jit`. No figure here takes a compile."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ebb._causes import Causes
from ebb._core.budget import format_bytes
from ebb._core.opt import run_opt
from ebb._core.search import Fit, Trial
from ebb._program import Program

# Of the peak. Advice that is worth less is not given.
_LEAST_SHARE = 0.02
# Enough for any plan that someone would wait for.
_MOST_WORK = 100
_CALLBACK = re.compile(r"xla_ffi_python_\w+_callback")


@dataclass(frozen=True)
class Advice:
    """One thing that would lower the peak.

    Attributes:
      kind: "donate", "host-budget", "host-state", "shard", "max-work", "split", "pure" or
        "unsplit".
      bytes: By about how much. For "unsplit", and for "pure" in a report, how much is in the way.
      options: The keywords to give to `ebb.jit`, if that is all it takes.
    """

    kind: str
    bytes: int
    text: str
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.text


def describe_advice(advice: Sequence[Advice]) -> list[str]:
    return ["what would help:", *(f"  - {one}" for one in advice)] if advice else []


def _join(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def _spell(options: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}".replace("'", '"') for name, value in options.items())


def _promise(trial: Trial, saved: int) -> str:
    left = format_bytes(trial.peak - saved)
    return f"would lower the peak by about {format_bytes(saved)}, to {left}"


def _get_donation_options(program: Program, causes: Causes, roots: Sequence[str]) -> dict[str, Any]:
    """Returns nothing if an argument has neither a position nor a keyword."""
    keys = {one.key for one in causes.arguments if one.is_donated or one.root in roots}
    keys = {program.parameters.index(key) if key in program.parameters else key for key in keys}
    positions = tuple(sorted(key for key in keys if isinstance(key, int)))
    names = tuple(sorted(key for key in keys if isinstance(key, str)))
    if None in keys:
        return {}
    if not names:
        return {"donate_argnums": positions}
    # Given both options, JAX infers neither from the other.
    names += tuple(name for i, name in enumerate(program.parameters) if i in positions)
    return ({"donate_argnums": positions} if positions else {}) | {"donate_argnames": names}


def _advise_donating(program: Program, trial: Trial, causes: Causes, found: Any) -> Advice:
    options = _get_donation_options(program, causes, found["subjects"])
    # XLA keeps temporaries in the buffers of results that are not computed yet. If it is below
    # the model, it has done so, and a donated buffer has no such room.
    saved = min(found["bytes"], trial.compiled.result_bytes)
    saved += min(causes.report["unmodelled_bytes"], 0)
    names = _join(found["subjects"])
    text = (
        f"{_spell(options) or f'donating {names}'} {_promise(trial, saved)}, if you do not need "
        f"the old {names} after the call"
    )
    return Advice("donate", saved, text, options)


def _advise_host_state(found: Any) -> Advice:
    names = _join(found["subjects"])
    text = (
        f"the step reads {names} only to update it; on the host, by jax.device_put(..., "
        f"jax.memory.Space.Host), it would lower the peak under ebb.jit by about "
        f"{format_bytes(found['bytes'])}"
    )
    return Advice("host-state", found["bytes"], text)


def _get_pure_options(program: Program, targets: Sequence[str]) -> dict[str, Any]:
    given = re.search(r"pure=\{(.*)\}", program.options.fit)
    targets = [*(json.loads(f"[{given[1]}]") if given else []), *targets]
    names = tuple(dict.fromkeys(_CALLBACK.sub("pure_callback", target) for target in targets))
    return {"pure": names if len(names) > 1 else names[0]}


def _advise_sharding(program: Program, causes: Causes) -> Iterator[Advice]:
    sizes: Counter[str] = Counter()
    for argument in causes.arguments:
        sizes[argument.root] += argument.bytes * argument.is_replicated
    count = len(program.devices.all)
    for root, size in sizes.items():
        saved = size - size // count
        text = (
            f"{format_bytes(size)} of {root} is not sharded, so each of the {count} devices holds "
            f"it whole; sharding it would free {format_bytes(saved)} of arguments on each"
        )
        yield Advice("shard", saved, text)


def _translate(program: Program, trial: Trial, causes: Causes) -> Iterator[Advice]:
    """Yields what the module shows by itself."""
    for found in causes.report["advice"]:
        kind, size = found["kind"], found["bytes"]
        if kind == "host-state":
            if program.devices.has_host:
                yield _advise_host_state(found)
        elif kind == "donate":
            yield _advise_donating(program, trial, causes, found)
        elif kind == "pure":
            options = _get_pure_options(program, found["subjects"])
            text = (
                f"{_spell(options)} would let a fit recompute the {format_bytes(size)} that this "
                "call leaves at the peak, if it may run twice"
            )
            yield Advice(kind, size, text, options)
        else:
            yield Advice(kind, size, found["text"].replace("stablehlo.", ""))
    yield from _advise_sharding(program, causes)


def _rank(trial: Trial, advice: Sequence[Advice]) -> list[Advice]:
    useful = [one for one in advice if one.bytes > _LEAST_SHARE * trial.peak]
    return sorted(useful, key=lambda one: -one.bytes)


def advise(program: Program, trial: Trial, causes: Causes) -> list[Advice]:
    """Returns the most useful first."""
    return _rank(trial, list(_translate(program, trial, causes)))


class _Replanner:
    """Plans a missed budget again under other options, and scales the model's peak to XLA's."""

    def __init__(self, program: Program, miss: Fit) -> None:
        self._program, self._miss, self._trial = program, miss, miss.trial
        self._scale = max(self._trial.temporaries, 1) / max(self._trial.plan.temporary_bytes, 1)

    def find_saving(self, model_peak: int) -> int:
        plan = self._trial.plan
        saved = round((plan.resident + plan.temporary_bytes - model_peak) * self._scale)
        return min(saved, self._trial.temporaries)

    def plan(self, options: str) -> tuple[int, float]:
        """Returns the bytes saved, and the time as a multiple of the original's."""
        program, trial = self._program, self._trial
        room = max(self._miss.budget - trial.resident, 0) / self._scale
        goal = max(trial.plan.resident + int(room), 1)
        flag = f"--ebb-fit=budget={goal} best-effort=true json=fit.json {program.fit_options}"
        files = run_opt(program.text, f"{flag} {options}", card=program.card.contents)
        result = json.loads(files["fit.json"])
        before = max(result["original"]["estimated_nanoseconds"], 1)
        return self.find_saving(result["peak_bytes"]), result["estimated_nanoseconds"] / before

    def advise(self, kind: str, options: dict[str, Any], saved: int, remark: str = "") -> Advice:
        text = f"{_spell(options)} {_promise(self._trial, saved)}{remark}"
        return Advice(kind, saved, text, options)


def _replan(program: Program, miss: Fit, hints: Sequence[Any]) -> Iterator[Advice]:
    replanner = _Replanner(program, miss)
    if miss.with_host and program.devices.has_host:
        # XLA's host memory has gaps too.
        size = math.ceil(1.05 * miss.with_host["host_budget_bytes"] / 2**20)
        budget = f"{math.ceil(size / 1024)}GiB" if size > 4096 else f"{size}MiB"
        saved = replanner.find_saving(miss.with_host["peak_bytes"])
        yield replanner.advise("host-budget", {"host_budget": budget}, saved)
    if miss.stopped_by == "max-work":
        saved, work = replanner.plan(f"max-work={_MOST_WORK}")
        remark = f", for {work - 1:+.0%} estimated time"
        # The search may have to aim lower than this plan before XLA agrees.
        yield replanner.advise("max-work", {"max_work": math.ceil(1.5 * work)}, saved, remark)
    if not program.options.splits:
        yield replanner.advise("split", {"split": True}, replanner.plan("split=true")[0])
    targets = [hint["subjects"][0] for hint in hints if hint["kind"] == "pure"]
    if targets := [target for target in targets if not set(target) & set("\"'{}")]:
        quoted = ",".join(f'"{target}"' for target in targets)
        saved, _ = replanner.plan(f"pure={{{quoted}}}")
        options = _get_pure_options(program, targets)
        yield replanner.advise("pure", options, saved, ", if those calls may run twice")


def advise_on_miss(program: Program, miss: Fit, causes: Causes) -> list[Advice]:
    """As `advise`, and with the options of the search, each tried by a plan."""
    advice = [one for one in _translate(program, miss.trial, causes) if one.kind != "pure"]
    if miss.stopped_by != "resident":
        advice += _replan(program, miss, causes.report["advice"])
    return _rank(miss.trial, advice)
