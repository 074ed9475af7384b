"""Traces a function as `jax.jit` does, and with the modules of Equinox and NNX too."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax

from ebb import _internals, _modules

T = TypeVar("T")
Args = tuple[Any, ...]
Kwargs = dict[str, Any]


class Tracer:
    def __init__(self, function: Callable[..., Any], jit_options: dict[str, Any]) -> None:
        if not callable(function):
            raise TypeError(f"expected a function, not {function!r}")
        can_update = jit_options.get("out_shardings") is None
        adapted = _modules.adapt(function, self._select_donated, can_update)
        # These would pass for the attributes of a jitted function, or be copies of a module's.
        adapted.__dict__ = {"__wrapped__": function}
        if not hasattr(function, "__name__"):
            inner = getattr(function, "func", function)
            adapted.__name__ = getattr(inner, "__name__", type(inner).__name__)
        self.jitted: Any = jax.jit(adapted, **jit_options)
        self.hides_leaves = False

    def _select_donated(self, args: Args, kwargs: Kwargs) -> list[Any]:
        positions, names = _internals.get_donated(self.jitted)
        selected = [argument for index, argument in enumerate(args) if index in positions]
        return selected + [kwargs[name] for name in names if name in kwargs]

    def apply(self, trace: Callable[[Args, Kwargs], T], args: Args, kwargs: Kwargs) -> T:
        """Calls `trace`, with only the arrays of Equinox modules traced if `jax.jit` needs that."""
        if self.hides_leaves:
            return trace(*_modules.hide_other_leaves((args, kwargs)))
        try:
            return trace(args, kwargs)
        except TypeError:
            if not _modules.has_other_leaves((args, kwargs)):
                raise
        self.hides_leaves = True
        return self.apply(trace, args, kwargs)

    def trace(self, *args: Any, **kwargs: Any) -> Any:
        return self.apply(lambda args, kwargs: self.jitted.trace(*args, **kwargs), args, kwargs)
