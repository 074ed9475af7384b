"""The function that `ebb.jit` returns: it finds the executable for each call, and runs it."""

import functools
import types
import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import jax

from ebb import _internals
from ebb._errors import Error
from ebb._options import Options
from ebb._program import Program
from ebb._selection import Arguments
from ebb._stages import Compiler, make_traced
from ebb._tracer import Call, Tracer, finish, needs_finishing


@dataclass(frozen=True)
class _Entry:
    compiled: Any
    direct: _internals.DirectCall | None
    needs_finishing: bool


def _get_placement(leaves: list[Any]) -> Hashable:
    """Calls with the same jaxpr and the same placement can share an executable."""
    places = [
        (getattr(x, "sharding", None), getattr(x, "format", None), getattr(x, "committed", None))
        for x in leaves
    ]
    return jax.sharding.get_mesh(), jax.config.jax_default_device, *places  # type: ignore[attr-defined]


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
        self._call: Callable[..., Any] = self._call_first
        self.__name__ = self.tracer.name
        functools.update_wrapper(self, function, updated=())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Step, (self._function, self.options, self._jit_options)

    def __repr__(self) -> str:
        return f"<ebb.jit of {self._function!r}>"

    def trace(self, /, *args: Any, **kwargs: Any) -> Any:
        with self.tracer.begin((args, kwargs)) as call:
            return make_traced(call, self.tracer, self._compiler)

    def lower(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.trace(*args, **kwargs).lower()

    def eval_shape(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.tracer.eval_shape(*args, **kwargs)

    def clear_cache(self) -> None:
        self._call = self._call_first
        self._entries.clear()
        self.tracer.clear_cache()

    def _call_first(self, /, *args: Any, **kwargs: Any) -> Any:
        """Chooses how to dispatch. That starts JAX's backend, which a decorator must not do."""
        if _is_jit_disabled():
            return self._call_eagerly(*args, **kwargs)
        self._check_can_run((args, kwargs))
        static, dispatcher = self.tracer.static, None
        if not self.tracer.get_form(static.drop((args, kwargs))).as_graph:
            dispatcher = _internals.make_dispatcher(
                self.__name__,
                (static.positions, static.names),
                self._call_eagerly,
                lambda *args, **kwargs: self._run((args, kwargs), wants_shortcut=True),
            )
        self._call = dispatcher or self._call_in_python
        return self._call(*args, **kwargs)

    def _call_eagerly(self, /, *args: Any, **kwargs: Any) -> Any:
        if _is_jit_disabled():
            warnings.warn("jit is disabled, so ebb's budget does not hold", stacklevel=3)
        return self._function(*args, **kwargs)

    def _call_in_python(self, /, *args: Any, **kwargs: Any) -> Any:
        if _is_jit_disabled():
            return self._call_eagerly(*args, **kwargs)
        return self._run((args, kwargs), wants_shortcut=False)[0]

    def _check_can_run(self, arguments: Arguments) -> None:
        if _internals.is_transforming(arguments):
            raise Error(
                f"{self.__name__} has a budget, which holds only for a whole "
                "program. Put ebb.jit outermost: write ebb.jit(jax.grad(f)), not "
                "jax.grad(ebb.jit(f)), and likewise for jax.vmap, jax.jit and loops."
            )
        if self.options.device:
            raise Error(f'with device="{self.options.device}", a step can be lowered but not run')

    def _run(self, arguments: Arguments, wants_shortcut: bool) -> tuple[Any, Any]:
        """Returns what `DirectCall.run` does."""
        self._check_can_run(arguments)
        with self.tracer.begin(arguments) as call:
            leaves = call.traced.in_tree.flatten_up_to(call.dynamic)
            entry = self._get_entry(call, leaves)
            if any(call.form):
                # The dispatcher could only flatten such arguments in vain.
                self._call, wants_shortcut = self._call_in_python, False
            try:
                if entry.direct:
                    wants_shortcut &= not entry.needs_finishing
                    result, shortcut = entry.direct.run(leaves, wants_shortcut)
                else:
                    result, shortcut = entry.compiled(*call.dynamic[0], **call.dynamic[1]), None
            except Exception as error:
                _internals.translate(error, call.function, *call.arguments)
                raise
            return finish(result, call.dynamic) if entry.needs_finishing else result, shortcut

    def _get_entry(self, call: Call, leaves: list[Any]) -> _Entry:
        traced = call.traced
        entries, placement = self._entries.setdefault(traced.jaxpr, {}), _get_placement(leaves)
        if not (entry := entries.get(placement)):
            _, compiled = self._compiler.compile(Program(traced, self.options))
            direct = _internals.make_direct_call(traced, compiled)
            entry = entries[placement] = _Entry(compiled, direct, needs_finishing(traced.out_info))
        return entry


def _is_jit_disabled() -> bool:
    return jax.config.jax_disable_jit  # type: ignore[attr-defined]
