"""The error for a budget that is out of reach."""

from ebb._causes import find_causes
from ebb._core.budget import Budget, format_bytes, format_exact_bytes
from ebb._core.errors import BudgetError
from ebb._core.search import Fit
from ebb._program import Program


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
        str(find_causes(program, trial, miss.lowest)),
    ]
    if budget.reserved:
        lines.append(
            f"The default budget leaves {format_bytes(budget.reserved)} for other arrays that are "
            "on the device."
        )
    if miss.stopped_by == "resident":
        lines.append(
            f"The arguments, results and constants alone take {format_bytes(trial.resident)}, and "
            "a budget covers them too. A donated argument lends its buffer to a result."
        )
    elif miss.stopped_by == "max-work":
        lines.append("max_work stopped the search; a higher one may go lower.")
    return BudgetError("\n".join(lines), trial.peak)
