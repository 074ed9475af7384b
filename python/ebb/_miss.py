"""The error for a budget that is out of reach."""

from ebb._advice import advise_on_miss, describe_advice
from ebb._causes import Causes
from ebb._core.budget import Budget, format_bytes, format_exact_bytes
from ebb._core.errors import BudgetError
from ebb._core.search import Fit
from ebb._program import Program


def explain_miss(program: Program, miss: Fit, budget: Budget) -> BudgetError:
    trial = miss.trial
    if miss.host_budget is not None and trial.host_bytes > miss.host_budget:
        return BudgetError(
            f"cannot fit {program.name} into a host budget of "
            f"{format_exact_bytes(miss.host_budget)}: it needs "
            f"{format_exact_bytes(trial.host_bytes)} there. That budget also covers the arguments "
            "and results that are in pinned_host memory.",
            trial.peak,
        )

    goal = f" into {format_exact_bytes(miss.budget)}" if budget != Budget() else ""
    found = f"the least peak found is {format_exact_bytes(trial.peak)}"
    if trial.refusal:
        found = (
            f"XLA refuses even the least plan, of about {format_bytes(trial.peak)}: {trial.refusal}"
        )
    causes = Causes(program, trial)
    lines = [
        f"cannot fit {program.name}{goal} on {program.devices.name}: {found}",
        *causes.describe_memory(),
    ]
    if budget.reserved:
        lines.append(
            f"The default budget leaves {format_bytes(budget.reserved)} for other arrays that are "
            "on the device."
        )
    if miss.stopped_by == "resident":
        lines.append(
            f"The arguments, results and constants alone take {format_bytes(trial.resident)}, and "
            "a budget covers them too."
        )
    advice = advise_on_miss(program, miss, causes)
    if any(one.kind == "max-work" for one in advice):
        lines.append("max_work stopped the search.")
    error = BudgetError("\n".join([*lines, *describe_advice(advice)]), trial.peak)
    error.advice = advice
    return error
