"""Splits the keywords of `ebb.report` and `ebb.largest_batch` into options and arguments."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax

from ebb._core.options import Options, parse_options
from ebb._program import Program
from ebb._step import Step
from ebb._tracer import Tracer

_OWN_OPTIONS = inspect.signature(parse_options).parameters.keys()
# Those that can be changed for a function from `ebb.jit`.
_OVERRIDES = {"budget", "host_budget", "device", "card"}
_JIT_OPTIONS = inspect.signature(jax.jit).parameters.keys() - {"fun", "device"}


class ConfiguredFunction:
    """A function, whether plain or from `jax.jit` or `ebb.jit`, with the options to compile it by.

    Those of `keywords` that are no options of `ebb.jit` go to the function.
    """

    def __init__(self, function: Any, keywords: dict[str, Any]) -> None:
        own = {k: v for k, v in keywords.items() if k in _OWN_OPTIONS and v is not None}
        jit_options = {k: v for k, v in keywords.items() if k in _JIT_OPTIONS}
        self._kwargs = {k: v for k, v in keywords.items() if k not in {*_OWN_OPTIONS, *jit_options}}
        self.options: Options = parse_options(**own)
        self._trace: Callable[..., Any]
        self._function = function

        step = function if isinstance(function, Step) else None
        is_jitted = isinstance(function, Step | type(jax.jit(abs)))
        fixed = jit_options.keys() | (own.keys() - _OVERRIDES if step else set())
        if is_jitted and fixed:
            raise TypeError(f"the function is jitted already, so give {min(fixed)} there")
        self.is_fitted = bool(step or self.options.budget or self.options.host_budget)
        if step:
            self._trace = step.tracer.trace
            changes = {name: getattr(self.options, name) for name in own}
            self.options = replace(step.options, **changes)
        else:
            self._trace = function.trace if is_jitted else Tracer(function, jit_options).trace

    def lower(self, args: tuple[Any, ...]) -> Program:
        traced = self._trace(*args, **self._kwargs)
        return Program(traced, self.options, function=self._function)
