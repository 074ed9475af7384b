"""A row of the benchmark table."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    workload: str
    figure: str
    target: str = ""
    met: bool | None = None  # None for a figure that only feeds a mean.


Rows = Iterator[Row]


def at_most(measure: str, workload: str, figure: float, limit: float) -> Row:
    return Row(measure, workload, f"{figure:.3f}", f"≤ {limit:g}", figure <= limit)
