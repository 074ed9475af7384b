"""The function that `ebb.jit` returns: it finds the executable for each call, and runs it."""

import functools
import operator
import types
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import jax

from ebb import _host, _internals
from ebb._core.errors import Error
from ebb._core.options import Options
from ebb._program import Program
from ebb._progress import Progress
from ebb._selection import Arguments
from ebb._stages import Compiler, make_traced
from ebb._tracer import Form, Tracer, finish, needs_finishing


@dataclass(frozen=True)
class _Entry:
    compiled: Any
    direct: _internals.DirectCall | None


class Step:
    """A function with a memory budget. It is used as one from `jax.jit` is."""

    def __init__(
        self, function: Callable[..., Any], options: Options, jit_options: dict[str, Any]
    ) -> None:
        self.options, self.tracer = options, Tracer(function, jit_options)
        self._function, self._jit_options = function, jit_options
        self._compiler = Compiler(options)
        # By jaxpr, so that they go when JAX's own caches drop that.
        self._entries: WeakKeyDictionary[Any, dict[Hashable, _Entry]] = WeakKeyDictionary()
        # For arguments that Python has converted.
        self._dispatchers: dict[Form, Any] = {}
        self._call: Callable[..., Any] = self._call_first
        self.__name__ = self.tracer.name
        functools.update_wrapper(self, function, updated=())

    # A method would add a frame of Python to each call, which shows in the time of a small one.
    __call__: Any = property(operator.attrgetter("_call"))

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Step, (self._function, self.options, self._jit_options)

    def __repr__(self) -> str:
        return f"<ebb.jit of {self._function!r}>"

    def trace(self, /, *args: Any, **kwargs: Any) -> Any:
        trace = functools.partial(make_traced, self.tracer, self._compiler)
        return self.tracer.apply(trace, (args, kwargs))

    def lower(self, /, *args: Any, **kwargs: Any) -> Any:
        with Progress(self.__name__):
            return self.trace(*args, **kwargs).lower()

    def eval_shape(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.tracer.eval_shape(*args, **kwargs)

    def clear_cache(self) -> None:
        self._call = self._call_first
        self._dispatchers.clear()
        self._entries.clear()
        self.tracer.clear_cache()

    def _call_first(self, /, *args: Any, **kwargs: Any) -> Any:
        """Chooses how to dispatch. That starts JAX's backend, which a decorator must not do."""
        if _is_jit_disabled():
            return self._call_eagerly(*args, **kwargs)
        self._check_can_run((args, kwargs))
        self._call = self._call_in_python
        if not self.tracer.get_form(self.tracer.static.drop((args, kwargs))).as_graph:
            self._call = self._make_dispatcher(self._call_eagerly, self._miss) or self._call
        return self._call(*args, **kwargs)

    def _make_dispatcher(self, eager: Callable[..., Any], miss: Callable[[Arguments], Any]) -> Any:
        static = self.tracer.static.positions, self.tracer.static.names
        return _internals.make_dispatcher(self.__name__, static, eager, miss)

    def _call_eagerly(self, /, *args: Any, **kwargs: Any) -> Any:
        if _is_jit_disabled():
            warnings.warn("jit is disabled, so ebb's budget does not hold", stacklevel=3)
        if not _host.find_places(self.tracer.static.drop((args, kwargs)), None):
            return self._function(*args, **kwargs)

        def run(form: Form, converted: Arguments) -> Any:
            result = self.tracer.get_function(form)(*converted[0], **converted[1])
            return finish(result, self.tracer.static.drop(converted))

        return self.tracer.apply(run, (args, kwargs))

    def _call_in_python(self, /, *args: Any, **kwargs: Any) -> Any:
        if _is_jit_disabled():
            return self._call_eagerly(*args, **kwargs)
        return self.tracer.apply(self._call_converted, (args, kwargs))

    def _call_converted(self, form: Form, arguments: Arguments) -> Any:
        if form not in self._dispatchers:
            self._check_can_run(arguments)
            run = functools.partial(self._run, form)
            self._dispatchers[form] = self._make_dispatcher(self.tracer.get_function(form), run)
        if dispatcher := self._dispatchers[form]:
            result = dispatcher(*arguments[0], **arguments[1])
        else:
            result, _ = self._run(form, arguments)
        return finish(result, self.tracer.static.drop(arguments))

    def _miss(self, arguments: Arguments) -> tuple[Any, Any]:
        """Takes a call for the dispatcher that gets the caller's own arguments."""

        def run(form: Form, converted: Arguments) -> tuple[Any, Any]:
            result, shortcut = self._run(form, converted)
            if not any(form) and not needs_finishing(result):
                return result, shortcut
            self._call = self._call_in_python
            return finish(result, self.tracer.static.drop(converted)), None

        return self.tracer.apply(run, arguments)

    def _check_can_run(self, arguments: Arguments) -> None:
        if _internals.is_transforming(arguments):
            raise Error(
                f"{self.__name__} has a budget, which holds only for a whole "
                "program. Put ebb.jit outermost: write ebb.jit(jax.grad(f)), not "
                "jax.grad(ebb.jit(f)), and likewise for jax.vmap, jax.jit and loops."
            )
        if self.options.device:
            raise Error(f'with device="{self.options.device}", a step can be lowered but not run')

    def _run(self, form: Form, arguments: Arguments) -> tuple[Any, Any]:
        """Takes converted arguments, and returns what `DirectCall.run` does."""
        self._check_can_run(arguments)
        with Progress(self.__name__):
            traced = self.tracer.trace_converted(form, arguments)
            args, kwargs = self.tracer.static.drop(arguments)
            leaves = traced.in_tree.flatten_up_to((args, kwargs))
            entries = self._entries.setdefault(traced.jaxpr, {})
            placement = _internals.get_placement(traced, leaves)
            if not (entry := entries.get(placement)):
                program = Program(traced, self.options, function=self.tracer.function)
                _, compiled = self._compiler.compile(program)
                direct = _internals.make_direct_call(traced, compiled)
                entry = entries[placement] = _Entry(compiled, direct)
        try:
            if entry.direct:
                return entry.direct.run(leaves)
            return entry.compiled(*args, **kwargs), None
        except Exception as error:
            _internals.translate(error, self.tracer.get_function(form), *arguments)
            raise


def _is_jit_disabled() -> bool:
    return jax.config.jax_disable_jit  # type: ignore[attr-defined]
