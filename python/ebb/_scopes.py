"""Puts the modules of Flax NNX and Equinox on JAX's name stack, as Flax linen and Keras do.

NNX names nothing, and Equinox only its own classes, so all layers would look alike in a report.
While a step is traced, each call of a module runs in a scope: the path under which the calling
module holds it, such as `.blocks[3]`, or else the name of its class.
"""

import functools
import threading
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import jax

from ebb._trees import get_classes

# Equinox's transformations are modules too, but no layers.
_HELPERS = "equinox._", "equinox.internal"
_MAX_DEPTH = 3

_lock = threading.Lock()
_originals: dict[type, Callable[..., Any]] = {}
_tracing = 0


class _Thread(threading.local):
    # The modules that are running, each with the paths of what it holds. None outside a trace.
    running: list[tuple[Any, dict[int, str]]] | None = None


_thread = _Thread()


def _find_paths(holder: Any, prefix: str = "", depth: int = _MAX_DEPTH) -> dict[int, str]:
    """Returns by id what `holder` has as attributes, or in lists and dictionaries of those."""
    if isinstance(holder, Mapping | Sequence) and not isinstance(holder, str | bytes | range):
        items = holder.items() if isinstance(holder, Mapping) else enumerate(holder)
        members = [(f"[{key!r}]", member) for key, member in items]
    elif isinstance(holder, _get_bases()):
        members = [(f".{key}", member) for key, member in vars(holder).items()]
    else:
        return {}
    paths: dict[int, str] = {}
    for key, member in reversed(members if depth > 1 else []):
        paths |= _find_paths(member, prefix + key, depth - 1)
    return paths | {id(member): prefix + key for key, member in reversed(members)}


def _get_bases() -> tuple[type, ...]:
    return get_classes("flax.nnx", "Module") + get_classes("equinox", "Module")


def _wrap(call: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(call)
    def named(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        running = _thread.running
        if running is None or (running and running[-1][0] is self):
            return call(self, *args, **kwargs)
        name = running[-1][1].get(id(self)) if running else None
        running.append((self, _find_paths(self)))
        try:
            with jax.named_scope(name or type(self).__name__):
                return call(self, *args, **kwargs)
        finally:
            running.pop()

    return named


def _patch_classes() -> None:
    pending = list(_get_bases())
    while pending:
        kind = pending.pop()
        pending += type.__subclasses__(kind)
        call = vars(kind).get("__call__")
        is_layer = isinstance(call, types.FunctionType) and not kind.__module__.startswith(_HELPERS)
        if call and is_layer and kind not in _originals:
            _originals[kind] = call
            type.__setattr__(kind, "__call__", _wrap(call))


@contextmanager
def name_modules() -> Iterator[None]:
    """Goes around a trace. The classes are as before once no thread is within this."""
    global _tracing
    outer, _thread.running = _thread.running, []
    with _lock:
        _tracing += 1
        _patch_classes()
    try:
        yield
    finally:
        _thread.running = outer
        with _lock:
            _tracing -= 1
            while _originals and not _tracing:
                kind, call = _originals.popitem()
                type.__setattr__(kind, "__call__", call)
