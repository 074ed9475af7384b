"""Has `ebb-opt` search for a module that a front end's compiler keeps within a budget.

The search is `lib/Fit/AimSearch`. One `ebb-opt` lives for all of it, and asks for the compiler's
figures for each module that is worth compiling.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ebb._core.budget import Budget
from ebb._core.opt import run_opt

Answer = dict[str, int | bool]


@dataclass(frozen=True)
class Plan:
    """A module, with ebb's own figures for it."""

    module: str
    argument_bytes: int
    result_bytes: int
    constant_bytes: int
    temporary_bytes: int
    nanoseconds: int

    @classmethod
    def from_report(cls, module: str, report: dict[str, Any]) -> "Plan":
        parts = "argument_bytes", "result_bytes", "constant_bytes", "temporary_bytes"
        sizes = {part: report[part] for part in parts}
        return cls(module, **sizes, nanoseconds=report["estimated_nanoseconds"])

    @property
    def resident(self) -> int:
        return self.argument_bytes + self.result_bytes + self.constant_bytes


@dataclass(frozen=True)
class Trial:
    """A plan, with the compiler's figures for it."""

    plan: Plan
    resident: int
    temporaries: int
    compiled: Any = None
    # Why the compiler would not compile the module, if it is too large.
    refusal: str = ""
    # Whether its message stated no size either, so that the figures are ebb's own.
    is_estimate: bool = False
    # The peak in the host's memory, for one device. It is no part of `peak`.
    host_bytes: int = 0

    @property
    def peak(self) -> int:
        return self.resident + self.temporaries

    def is_within(self, budget: int, host_budget: int | None = None) -> bool:
        fits_host = host_budget is None or self.host_bytes <= host_budget
        return not self.refusal and self.peak <= budget and fits_host


@dataclass(frozen=True)
class Fit:
    """The fastest trial found within the budget, or else the lowest."""

    trial: Trial
    budget: int
    # What `ebb-opt` was told. Told the same again, it repeats the search.
    answers: Sequence[Answer] = ()
    # In the format `ebb-fit`. If the module as written was compiled, that is `measured_bytes` of
    # "original".
    result: dict[str, Any] = field(default_factory=dict)

    @property
    def host_budget(self) -> int | None:
        return self.result.get("host_budget_bytes")

    @property
    def stopped_by(self) -> str:
        return self.result.get("stopped_by", "budget")

    @property
    def with_host(self) -> dict[str, int] | None:
        return self.result.get("with_host")

    @property
    def is_split(self) -> bool:
        return bool(self.result.get("splits"))

    @property
    def is_met(self) -> bool:
        return self.trial.is_within(self.budget, self.host_budget)


def get_flags(budget: Budget, options: str, is_modelled: bool) -> list[str]:
    """`is_modelled` says whether ebb's figures are close to the compiler's."""
    return [
        f"--ask-caller={'near' if is_modelled else 'far'}",
        f"--ebb-fit=budget={budget} best-effort=true json=fit.json {options}",
    ]


def search(
    module: str,
    flags: Sequence[str],
    compile_plan: Callable[[Plan], Trial],
    card: bytes | None = None,
) -> Fit:
    """Compiles no module twice."""
    trials: dict[str, Trial] = {}
    answers: list[Answer] = []

    def answer(candidate: dict[str, Any]) -> Answer:
        text = candidate["module"] or module
        if text not in trials:
            trials[text] = compile_plan(Plan.from_report(text, candidate))
        trial = trials[text]
        answers.append(
            {
                "id": list(trials).index(text),
                "resident_bytes": trial.resident,
                "temporary_bytes": trial.temporaries,
                "host_bytes": trial.host_bytes,
                "refused": bool(trial.refusal),
                "estimate": trial.is_estimate,
            }
        )
        return answers[-1]

    result = json.loads(run_opt(module, *flags, answer=answer, card=card)["fit.json"])
    trial = list(trials.values())[result["measured"]["id"]]
    if plain := trials.get(module):
        result["original"]["measured_bytes"] = None if plain.is_estimate else plain.peak
    budget = trial.peak if result["budget_bytes"] is None else result["budget_bytes"]
    return Fit(trial, budget, answers, result)
