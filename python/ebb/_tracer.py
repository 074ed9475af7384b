"""Traces a function as `jax.jit` does, and with the modules of Equinox and NNX too."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple, TypeVar

import jax

from ebb import _equinox, _host, _nnx, _progress
from ebb._scopes import name_modules
from ebb._selection import Arguments, select
from ebb._trees import Tree

T = TypeVar("T")


class Form(NamedTuple):
    """How the arguments of a call are turned into something that `jax.jit` takes."""

    as_graph: bool
    hides_leaves: bool


class _WrongForm(Exception):
    """A trace has shown that the arguments need another form."""


def needs_finishing(result: Tree) -> bool:
    return _nnx.needs_finishing(result) or _equinox.has_hidden(result)


def finish(result: Tree, arguments: Arguments) -> Tree:
    """Turns what an executable returns into what the function does, given converted arguments."""
    return _nnx.finish(_equinox.reveal(result), arguments)


class Tracer:
    def __init__(self, function: Callable[..., Any], jit_options: dict[str, Any]) -> None:
        if not callable(function):
            raise TypeError(f"expected a function, not {function!r}")
        inner = getattr(function, "func", function)
        self.name: str = getattr(function, "__name__", None) or getattr(
            inner, "__name__", type(inner).__name__
        )
        self.function, jit_options = function, dict(jit_options)
        self.static = select(function, jit_options, "static")
        self._donated = select(function, jit_options, "donate")
        self._graphs = _nnx.Graphs(jit_options)
        self._jitted: dict[tuple[bool, _host.Places], Any] = {}
        self._get_options = functools.cache(self._graphs.get_jit_options)
        # These two are learnt from a trace that fails without them.
        self._hides_leaves = self._updates_states = False
        # JAX checks the options here.
        self._get_jitted(as_graph=False)

    def _get_jitted(self, as_graph: bool, places: _host.Places = ()) -> Any:
        if (key := (as_graph, places)) not in self._jitted:
            self._jitted[key] = jax.jit(self._adapt(*key), **self._get_options(as_graph))
        return self._jitted[key]

    def _adapt(self, as_graph: bool, places: _host.Places) -> Callable[..., Any]:
        """Returns what to trace in place of the function. It undoes `convert`."""
        function, static, donated = self.function, self.static, self._donated
        graphs, out_shardings = self._graphs, self._get_options(as_graph).get("out_shardings")

        @functools.wraps(function)
        def adapted(*args: Any, **kwargs: Any) -> Tree:
            def apply(dynamic: Arguments) -> Tree:
                all_args, all_kwargs = static.replace_others((args, kwargs), dynamic)
                with name_modules():
                    return function(*all_args, **all_kwargs)

            def pick_donated(dynamic: Arguments) -> list[Any]:
                return donated.pick(static.replace_others((args, kwargs), dynamic))

            def call(given: Arguments, versions: _host.Pairs | None = None) -> Tree:
                dynamic = _equinox.reveal(given)
                if as_graph:
                    result = graphs.call_as_graph(apply, dynamic, pick_donated(dynamic), versions)
                else:
                    result = graphs.call_as_tree(apply, dynamic, pick_donated(dynamic))
                others = _equinox.find_other_leaves(result)
                if dynamic is given and all(isinstance(x, int | float | complex) for x in others):
                    return result
                return _equinox.hide_other_leaves(result)

            _progress.tell("tracing")
            given = static.drop((args, kwargs))
            if not places:
                return call(given)
            return _host.call(call, given, places, pick_donated(given), out_shardings)

        # These would pass for the attributes of a jitted function, or be copies of a module's.
        adapted.__dict__ = {"__wrapped__": function}
        adapted.__name__ = self.name
        return adapted

    def get_function(self, form: Form) -> Callable[..., Any]:
        """Returns what runs op by op, for arguments in this form."""
        adapted = self._get_jitted(form.as_graph).__wrapped__

        @functools.wraps(adapted)
        def run(*args: Any, **kwargs: Any) -> Tree:
            dynamic = _host.fetch(self.static.drop((args, kwargs)))
            args, kwargs = self.static.replace_others((args, kwargs), dynamic)
            return adapted(*args, **kwargs)

        return run

    def get_form(self, dynamic: Arguments) -> Form:
        return Form(_nnx.has_objects(dynamic, self._updates_states), self._hides_leaves)

    @contextmanager
    def convert(self, dynamic: Arguments, form: Form) -> Iterator[Arguments]:
        """Gives the arguments that an executable takes. `finish` must be called within this."""
        splitting = self._graphs.split_arguments if form.as_graph else nullcontext
        with splitting(dynamic) as split:
            yield _equinox.hide_other_leaves(split) if form.hides_leaves else split

    def apply(self, use: Callable[[Form, Arguments], T], arguments: Arguments) -> T:
        """Calls `use` with the converted arguments, and again if `trace_converted` asks for it."""
        given = self.static.drop(arguments)
        while True:
            form = self.get_form(given)
            with suppress(_WrongForm), self.convert(given, form) as dynamic:
                return use(form, self.static.replace_others(arguments, dynamic))

    def trace_converted(self, form: Form, arguments: Arguments) -> Any:
        """Must be called within `apply`."""
        dynamic = self.static.drop(arguments)
        places = _host.find_places(dynamic, self._get_options(form.as_graph).get("in_shardings"))
        if places:
            arguments = self.static.replace_others(arguments, _host.make_stand_ins(dynamic, places))
            places = _host.normalize(places)
        try:
            return self._get_jitted(form.as_graph, places).trace(*arguments[0], **arguments[1])
        except _nnx.StateIsUpdated:
            self._updates_states = True
        except TypeError:
            if form.hides_leaves or not _equinox.find_other_leaves(dynamic):
                raise
            self._hides_leaves = True
        raise _WrongForm

    def trace(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.apply(self.trace_converted, (args, kwargs))

    def eval_shape(self, /, *args: Any, **kwargs: Any) -> Tree:
        return _nnx.merge_result(_equinox.reveal(self.trace(*args, **kwargs).out_info))

    def clear_cache(self) -> None:
        for jitted in self._jitted.values():
            jitted.clear_cache()
