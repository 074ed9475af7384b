"""Makes a JAX function fit a memory budget.

step = ebb.jit(train_step, budget="40GiB", donate_argnums=(0, 1))
"""

from ebb._batch import largest_batch
from ebb._core.errors import BudgetError, Error
from ebb._jit import jit
from ebb._keras import jit_keras
from ebb._report import Report, report

__all__ = ["BudgetError", "Error", "Report", "jit", "jit_keras", "largest_batch", "report"]
