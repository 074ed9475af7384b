"""`ebb.jit`, and the stages that it gives for compiling ahead of time."""

import functools
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import jax

from ebb import _internals, _modules
from ebb._errors import Error
from ebb._fit import fit
from ebb._options import Names, Options, parse_options
from ebb._program import Program
from ebb._tracer import Tracer

Function = Callable[..., Any]


def jit(
    fun: Function | None = None,
    /,
    *,
    budget: str | float | None = None,
    device: Any = None,
    keep: Names = (),
    pure: Names = (),
    repeat_collectives: bool = True,
    max_work: float = 4,
    effort: str = "default",
    **jit_options: Any,
) -> Any:
    """As `jax.jit`, but the compiled function stays within a memory budget.

    It reorders and recomputes for the least estimated time, until XLA's own count of the peak is
    within the budget. If that cannot be done, the first call raises `ebb.BudgetError`.

    Args:
      fun: The function. Without it, this returns a decorator.
      budget: What each device may hold at once, arguments and results included: bytes, a size such
        as "40GiB" or "40GB", a share of the peak under `jax.jit` such as "60%", or "min". The
        default is 95% of the device's memory limit.
      device: "h100" compiles for that card without having one. The result cannot be called.
      keep: Names given to `jax.ad_checkpoint.checkpoint_name`, whose values are never recomputed.
      pure: Targets of custom calls that may run more than once, or "pure_callback".
      repeat_collectives: Whether a collective may run again, as to gather a weight twice.
      max_work: The most that a plan may cost, as a multiple of the original's estimated time.
      effort: How long to search for a plan: "fast", "default" or "high".
      **jit_options: Any of `jax.jit`'s.
    """
    if device is not None and not isinstance(device, str):
        jit_options["device"], device = device, None
    options = parse_options(budget, device, keep, pure, repeat_collectives, max_work, effort)

    def decorate(function: Function) -> Any:
        return Step(function, options, jit_options).make_dispatcher()

    return decorate if fun is None else decorate(fun)


@dataclass
class _Entry:
    executable: Any
    needs_finishing: bool | None = None


class Step:
    """What is behind a function that `ebb.jit` returns."""

    def __init__(self, function: Function, options: Options, jit_options: dict[str, Any]) -> None:
        self.function, self.options = function, options
        self.tracer = Tracer(function, jit_options)
        # By jaxpr and by lowered module, so that they go when JAX's own caches drop those.
        self._entries: WeakKeyDictionary[Any, dict[Hashable, _Entry]] = WeakKeyDictionary()
        self._modules: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()

    def make_dispatcher(self) -> Any:
        # The dispatcher takes its signature from this one.
        @functools.wraps(self.function, updated=())
        def run_eagerly(*args: Any, **kwargs: Any) -> Any:
            warnings.warn("jit is disabled, so ebb's budget does not hold", stacklevel=2)
            return self.function(*args, **kwargs)

        dispatcher = _internals.make_dispatcher(self.tracer.jitted, run_eagerly, self._run)
        functools.update_wrapper(dispatcher, self.function, updated=())
        clear_dispatcher = dispatcher._clear_cache

        def clear_cache() -> None:
            clear_dispatcher()
            self.tracer.jitted.clear_cache()

        dispatcher.__dict__.update(
            _ebb_step=self,
            clear_cache=clear_cache,
            eval_shape=self._eval_shape,
            lower=lambda *args, **kwargs: self._trace(*args, **kwargs).lower(),
            trace=self._trace,
        )
        return dispatcher

    def compile(self, program: Program) -> tuple[Any, Any]:
        """Returns the fitted lowering, and its executable."""
        original = _internals.get_module(program.lowered)
        known = self._modules.setdefault(original, {})
        key = program.devices, repr(program.compiler_options)
        if key in known:
            return program.compile_module(known[key] or original)
        compilation = fit(program).trial.compiled
        module = _internals.get_module(compilation.lowered)
        known[key] = None if module is original else module
        return compilation.lowered, compilation.executable

    def _run(self, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if _internals.is_transforming():
            raise Error(
                f"{self.tracer.jitted.__name__} has a budget, which holds only for a whole "
                "program. Put ebb.jit outermost: write ebb.jit(jax.grad(f)), not "
                "jax.grad(ebb.jit(f)), and likewise for jax.vmap, jax.jit and loops."
            )
        if self.options.device:
            raise Error(f'with device="{self.options.device}", a step can be lowered but not run')
        trace = functools.partial(_internals.Call.trace, self.tracer.jitted)
        call = self.tracer.apply(trace, args, kwargs)
        entries, placement = self._entries.setdefault(call.jaxpr, {}), call.get_placement()
        if not (entry := entries.get(placement)):
            program = Program(call.jitted.trace(*call.args, **call.kwargs), self.options)
            entry = entries[placement] = _Entry(self.compile(program)[1])

        result, shortcut = call.run(entry.executable)
        if entry.needs_finishing is None:
            entry.needs_finishing = _modules.needs_finishing(result)
        if entry.needs_finishing:
            return _modules.finish(result, (args, kwargs)), None
        return result, None if self.tracer.hides_leaves else shortcut

    def _eval_shape(self, /, *args: Any, **kwargs: Any) -> Any:
        return _modules.unwrap(self.tracer.trace(*args, **kwargs).out_info)

    def _trace(self, /, *args: Any, **kwargs: Any) -> "_Traced":
        original = self.tracer.trace(*args, **kwargs)
        traced = _internals.recast(original, _Traced)
        traced.step, traced.original = self, original
        return traced


class _Traced(jax.stages.Traced):
    step: Step
    original: Any

    def lower(self, **options: Any) -> Any:
        if any(option is not None for option in options.values()):
            raise Error(
                "ebb checks a budget by compiling, so it can neither export a step nor lower it "
                'for another platform; device="h100" compiles for a GPU without one'
            )
        program = Program(self.original, self.step.options)
        fitted, executable = self.step.compile(program)
        lowered = _internals.recast(fitted, _Lowered)
        lowered.traced, lowered.executable = self, executable
        return lowered


class _Lowered(jax.stages.Lowered):
    """Its text is the fitted module. Checking the budget has compiled it already."""

    traced: _Traced
    executable: Any

    def compile(self, compiler_options: Any = None, *, device_assignment: Any = None) -> Any:
        step, executable = self.traced.step, self.executable
        if device_assignment and tuple(device_assignment) != _internals.get_devices(self):
            raise ValueError("device_assignment must be the devices that the step was lowered for")
        if compiler_options:
            program = Program(self.traced.original, step.options, compiler_options)
            _, executable = step.compile(program)
        if not step.tracer.hides_leaves and not _modules.needs_finishing(self.traced.out_info):
            return executable
        compiled = _internals.recast(executable, _Compiled)
        compiled.hides_leaves = step.tracer.hides_leaves
        return compiled


class _Compiled(jax.stages.Compiled):
    hides_leaves: bool

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        given = args, kwargs
        if self.hides_leaves:
            args, kwargs = _modules.hide_other_leaves(given)
        return _modules.finish(super().__call__(*args, **kwargs), given)
