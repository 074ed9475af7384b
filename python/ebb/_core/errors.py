"""The exceptions that ebb raises."""

from collections.abc import Sequence
from typing import Any


class Error(RuntimeError):
    """ebb cannot do what it was asked to."""

    __module__ = "ebb"


class BudgetError(Error):
    """No plan was found that XLA keeps within the budget.

    `least_bytes` is the lowest peak that XLA reached, or an estimate if it compiled no plan.
    `advice` is as in `ebb.Report`.
    """

    __module__ = "ebb"
    advice: Sequence[Any] = ()

    def __init__(self, message: str, least_bytes: int = 0) -> None:
        super().__init__(message)
        self.least_bytes = least_bytes
