"""Which arguments of a call are static, or donated, by the rules that `jax.jit` documents."""

import inspect
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class Selection:
    positions: tuple[int, ...]
    names: tuple[str, ...]

    def _has(self, index: int, count: int) -> bool:
        return index in self.positions or index - count in self.positions

    def pick(self, arguments: Arguments) -> list[Any]:
        args, kwargs = arguments
        picked = [arg for index, arg in enumerate(args) if self._has(index, len(args))]
        return picked + [kwargs[name] for name in self.names if name in kwargs]

    def drop(self, arguments: Arguments) -> Arguments:
        if not self.positions and not self.names:
            return arguments
        args, kwargs = arguments
        return (
            tuple(arg for index, arg in enumerate(args) if not self._has(index, len(args))),
            {name: value for name, value in kwargs.items() if name not in self.names},
        )

    def replace_others(self, arguments: Arguments, others: Arguments) -> Arguments:
        """`others` stand for what `drop` leaves of `arguments`."""
        if not self.positions and not self.names:
            return others
        (args, kwargs), rest = arguments, iter(others[0])
        return (
            tuple(arg if self._has(i, len(args)) else next(rest) for i, arg in enumerate(args)),
            kwargs | others[1],
        )


def _get_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _is_positional(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)


def name_positions(function: Callable[..., Any]) -> tuple[str, ...]:
    """Returns the names of the positional parameters, as far as they are known."""
    return tuple(p.name for p in filter(_is_positional, _get_parameters(function)))


def select(function: Callable[..., Any], options: dict[str, Any], kind: str) -> Selection:
    """Reads `KIND_argnums` and `KIND_argnames`. If only one is given, it implies the other.

    The options are left in a form that every version of JAX reads alike.
    """
    parameters = _get_parameters(function)
    positional = list(filter(_is_positional, parameters))
    count = 0 if any(p.kind == p.VAR_POSITIONAL for p in parameters) else len(positional)
    either = {i: p.name for i, p in enumerate(positional) if p.kind == p.POSITIONAL_OR_KEYWORD}

    positions, names = options.get(f"{kind}_argnums"), options.get(f"{kind}_argnames")
    if positions is not None:
        given = map(operator.index, positions if isinstance(positions, Iterable) else [positions])
        positions = tuple(i + count if -count <= i < 0 else i for i in given)
        options[f"{kind}_argnums"] = positions
    if names is not None:
        names = options[f"{kind}_argnames"] = (names,) if isinstance(names, str) else tuple(names)
    if positions is None:
        positions = tuple(i for i, name in either.items() if name in (names or ()))
    elif names is None:
        names = tuple(name for i, name in either.items() if i in positions)
    return Selection(positions, names or ())
