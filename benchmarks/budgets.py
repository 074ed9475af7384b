"""The rows for the whole range of budgets, by ebb's own figures."""

from bench import Bench, Refused
from row import Row, Rows, at_most


def rows(bench: Bench, names: list[str]) -> Rows:
    """At twenty budgets from the least peak up to the plain one, without splitting."""
    for name in names:
        plain = bench.report(bench.file(name))
        least = bench.estimate(name, "min", "split=false")["peak_bytes"]
        resident = plain["peak_bytes"] - plain["temporary_bytes"]
        budgets = [int(least + (plain["peak_bytes"] - least) * step / 19) for step in range(20)]
        try:
            fits = [bench.estimate(name, budget, "split=false") for budget in budgets]
        except Refused as refusal:
            yield Row("Twenty budgets", name, f"refused: {refusal}", "all met", False)
            continue
        times = [fit["estimated_nanoseconds"] for fit in fits]
        # The last budget leaves the module as it is, whatever a rewrite could save.
        worst = max(times[step] / min(times[:step]) for step in range(1, 19))
        yield at_most("Estimated time ÷ that of a tighter budget", name, worst, 1.005)

        shares = [
            (fit["peak_bytes"] - resident) / (budget - resident)
            for step, (fit, budget) in enumerate(zip(fits, budgets, strict=True))
            if fit["loops"] and min(times[step:]) < 0.995 * times[step]
        ]
        if shares:
            title = "Share of the room that a plan with loops uses, where more would pay"
            yield Row(title, name, f"{min(shares):.3f}", "≥ 0.9", min(shares) >= 0.9)
