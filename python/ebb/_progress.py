"""Shows what a slow first call is doing, on a terminal or in a notebook."""

import sys
import threading
import time
from contextvars import ContextVar
from typing import Any

import jax

# In seconds.
_DELAY, _TICK = 2.0, 0.2

_current: ContextVar["Progress | None"] = ContextVar("ebb_progress", default=None)


def _is_watched() -> bool:
    stream = sys.stderr
    if stream is None or getattr(stream, "closed", False):
        return False
    is_notebook = type(stream).__module__.startswith("ipykernel.")
    is_terminal = hasattr(stream, "isatty") and stream.isatty()
    is_other_rank = jax.distributed.is_initialized() and jax.process_index() != 0
    return (is_notebook or is_terminal) and not is_other_rank


class Progress:
    """A context for `tell` and `conclude`. Within another, it does nothing.

    It costs next to nothing until there is something to tell, so it can go around every call.
    """

    def __init__(self, name: str) -> None:
        self.name, self.start = name, time.monotonic()
        self.bar: _Bar | None = None
        # What stands before each activity, and the last line.
        self.subject = self.conclusion = ""

    def __enter__(self) -> "Progress":
        self._token = _current.set(_current.get() or self)
        return self

    def __exit__(self, kind: Any, *_: Any) -> None:
        _current.reset(self._token)
        if self.bar:
            self.bar.close("" if kind else self.conclusion)


class _Bar:
    """A thread draws it, since the caller's is busy in XLA or waits for `ebb-opt`."""

    def __init__(self, name: str, start: float, activity: str) -> None:
        self.activity = activity
        self._name, self._start = name, start
        self._last_line, self._closed = "", threading.Event()
        self._thread = threading.Thread(target=self._draw, name="ebb progress", daemon=True)
        self._thread.start()

    def _draw(self) -> None:
        if self._closed.wait(self._start + _DELAY - time.monotonic()):
            return
        from tqdm import tqdm

        def describe() -> str:
            elapsed = tqdm.format_interval(time.monotonic() - self._start)
            return f"ebb: {self._name} [{elapsed}]: {self.activity}"

        with tqdm(desc=describe(), bar_format="{desc}", leave=False, dynamic_ncols=True) as bar:
            while not self._closed.wait(_TICK):
                bar.set_description_str(describe())
            # TQDM_DISABLE silences it.
            is_shown = not bar.disable
        if self._last_line and is_shown:
            tqdm.write(f"ebb: {self._name}: {self._last_line}", sys.stderr)

    def close(self, last_line: str) -> None:
        self._last_line = last_line
        self._closed.set()
        self._thread.join()


def tell(activity: str) -> None:
    if not (progress := _current.get()):
        return
    activity = progress.subject + activity
    if progress.bar:
        progress.bar.activity = activity
    elif _is_watched():
        progress.bar = _Bar(progress.name, progress.start, activity)


def conclude(text: str) -> None:
    """Sets the line that takes the bar's place, unless an error ends the work."""
    if progress := _current.get():
        progress.conclusion = text
