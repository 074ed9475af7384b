"""Budgets as people write them. `ebb-opt` reads the same forms."""

import math
import re
from dataclasses import dataclass, field
from numbers import Real

_PREFIXES = "kmgtp"
_SYNTAX = re.compile(
    r"(?P<amount>[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*"
    r"(?:(?P<percent>%)|(?P<prefix>[kmgtp])(?P<suffix>i?b?)|b|bytes?|)"
)
_MAX_BYTES = 2**62
# A larger number that is not whole comes from arithmetic, as in `0.8 * peak`, and means bytes.
_LEAST_ROUNDED = 1024


@dataclass(frozen=True)
class Budget:
    """A number of bytes, a share of the peak under `jax.jit`, or with neither, the least peak."""

    size: int | None = None
    share: float | None = None
    # What a default budget has left aside for other arrays. The fit does not depend on it.
    reserved: int = field(default=0, repr=False)

    def __str__(self) -> str:
        """As `ebb-opt` takes it."""
        return f"{100 * self.share}%" if self.share else str(self.size or "min")


def parse_budget(budget: str | float) -> Budget:
    if isinstance(budget, bool) or not isinstance(budget, str | Real):
        raise TypeError(f"a budget is a string or a number of bytes, not {budget!r}")
    text = str(budget).strip().lower()
    if text == "min":
        return Budget()
    advice = 'write it as in "40GiB", "40GB", 1.5e9, "60%" or "min"'
    found = _SYNTAX.fullmatch(text)
    if not found:
        raise ValueError(f"cannot read the budget {budget!r}; {advice}")
    amount = float(found["amount"])
    if found["prefix"]:
        base = 1000 if found["suffix"] == "b" else 1024
        amount *= base ** (_PREFIXES.index(found["prefix"]) + 1)
    amount = min(amount, _MAX_BYTES)
    if found["percent"] and amount > 0:
        return Budget(share=amount / 100)
    is_computed = not isinstance(budget, str) and amount >= _LEAST_ROUNDED
    if amount > 0 and amount % 1 and not found["prefix"] and not is_computed:
        if amount < 1:
            advice = f'for a share of the peak, write "{100 * amount:g}%"'
        raise ValueError(f"the budget {budget!r} has a fraction of a byte; {advice}")
    if amount < 1:
        raise ValueError(f"the budget {budget!r} is less than a byte; {advice}")
    return Budget(size=math.floor(amount + 0.5))


def format_bytes(size: int) -> str:
    power = min((size.bit_length() - 1) // 10, len(_PREFIXES))
    if power <= 0:
        return f"{size} B"
    return f"{size / 1024**power:.2f} {_PREFIXES[power - 1].upper()}iB"


def format_exact_bytes(size: int) -> str:
    return format_bytes(size) + (f" ({size} bytes)" if size >= 1024 else "")
