"""Lets Ctrl-C end the wait for native code, which cannot itself be stopped."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

# A signal that another thread receives does not wake a wait.
_POLL_SECONDS = 0.1

_abandoned: list[threading.Event] = []


def call(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Runs it on another thread. After a `KeyboardInterrupt`, it ends there unheeded."""
    if threading.current_thread() is not threading.main_thread():
        return function(*args, **kwargs)
    outcome: Future[T] = Future()
    finished = threading.Event()

    def run() -> None:
        try:
            outcome.set_result(function(*args, **kwargs))
        except BaseException as error:
            outcome.set_exception(error)
        finished.set()

    threading.Thread(target=run, name="ebb compile", daemon=True).start()
    try:
        while not finished.wait(_POLL_SECONDS):
            pass
    except BaseException:
        _abandoned.append(finished)
        raise
    return outcome.result()


class _Exit:
    """Python cannot shut down around a thread that is in XLA: the process would crash."""

    def wait(self) -> None:
        if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
            for finished in _abandoned:
                finished.wait()

    def __del__(self) -> None:
        """Runs once all exit handlers have. Ends by the signal, as Python would a moment later."""
        if all(finished.is_set() for finished in _abandoned):
            return
        for file in gc.get_objects():
            with suppress(Exception):
                if issubclass(type(file), io.IOBase):
                    file.flush()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)


atexit.register(_Exit().wait)
# A child has none of the threads.
os.register_at_fork(after_in_child=_abandoned.clear)
