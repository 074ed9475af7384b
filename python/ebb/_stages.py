"""The stages that a step gives for compiling ahead of time."""

import warnings
from collections.abc import Hashable
from typing import Any
from weakref import WeakKeyDictionary

import jax

from ebb import _internals
from ebb._core.errors import Error
from ebb._core.options import Options
from ebb._fit import fit
from ebb._program import Program
from ebb._selection import Arguments
from ebb._tracer import Form, Tracer, finish, needs_finishing


class Compiler:
    """Fits each module of a step once, whether a call or `lower` asks first."""

    def __init__(self, options: Options) -> None:
        self.options = options
        # By lowered module, so that they go when JAX's own caches drop that.
        self._modules: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()

    def compile(self, program: Program) -> tuple[Any, Any]:
        """Returns the fitted lowering, and its executable."""
        original = program.lowered.compiler_ir()
        known = self._modules.setdefault(original, {})
        key = program.devices, repr(program.compiler_options)
        if key in known:
            return program.compile_module(known[key] or original)
        if _internals.is_pgle_on():
            warnings.warn(
                f"profile-guided latency estimation (PGLE) does not apply to {program.name}: "
                "ebb.jit does not profile a step, since a new schedule could break its budget",
                stacklevel=1,
            )
        compilation = fit(program).trial.compiled
        module = compilation.lowered.compiler_ir()
        known[key] = None if module is original else module
        return compilation.lowered, compilation.executable


def make_traced(tracer: Tracer, compiler: Compiler, form: Form, arguments: Arguments) -> Any:
    original = tracer.trace_converted(form, arguments)
    traced = _internals.recast(original, _Traced)
    traced.original, traced.form, traced.tracer, traced.compiler = original, form, tracer, compiler
    return traced


class _Traced(jax.stages.Traced):
    original: Any
    form: Form
    tracer: Tracer
    compiler: Compiler

    def fit(self, compiler_options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        options, function = self.compiler.options, self.tracer.function
        program = Program(self.original, options, compiler_options, function=function)
        return self.compiler.compile(program)

    def lower(self, **options: Any) -> Any:
        if any(option is not None for option in options.values()):
            raise Error(
                "ebb checks a budget by compiling, so it can neither export a step nor lower it "
                'for another platform; device="h100" compiles for a GPU without one'
            )
        fitted, executable = self.fit()
        lowered = _internals.recast(fitted, _Lowered)
        lowered.traced, lowered.executable = self, executable
        return lowered


class _Lowered(jax.stages.Lowered):
    """Its text is the fitted module. Checking the budget has compiled it already."""

    traced: _Traced
    executable: Any

    def compile(self, compiler_options: Any = None, *, device_assignment: Any = None) -> Any:
        traced, executable = self.traced, self.executable
        if device_assignment and tuple(device_assignment) != _internals.get_devices(self):
            raise ValueError("device_assignment must be the devices that the step was lowered for")
        if compiler_options:
            _, executable = traced.fit(compiler_options)
        if not any(traced.form) and not needs_finishing(traced.out_info):
            return executable
        compiled = _internals.recast(executable, _Compiled)
        compiled.tracer, compiled.form = traced.tracer, traced.form
        return compiled


class _Compiled(jax.stages.Compiled):
    """One that takes or returns the modules of Equinox or NNX."""

    tracer: Tracer
    form: Form

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with self.tracer.convert((args, kwargs), self.form) as dynamic:
            return finish(super().__call__(*dynamic[0], **dynamic[1]), dynamic)
