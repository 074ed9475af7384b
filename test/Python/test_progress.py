"""What a slow first call shows, and what Ctrl-C leaves, on a real terminal."""

import io
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import threading
from contextlib import suppress
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

import ebb
from ebb import _progress
from ebb._core.budget import format_bytes
from steps import make_shapes, make_step, peak

HERE = Path(__file__).parent
# It takes the terminal as its own, so that a typed Ctrl-C signals its whole process group.
START = """
import atexit, fcntl, os, signal, sys, termios, time
fcntl.ioctl(0, termios.TIOCSCTTY)
signal.signal(signal.SIGINT, signal.default_int_handler)
log = open(os.path.join(os.environ["TMPDIR"], "log"), "w")
atexit.register(log.write, "ended")
import jax, jax.numpy as jnp, ebb, steps
"""


class Terminal:
    def __init__(self, program, folder):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 120))
        self.text = ""
        self.process = subprocess.Popen(
            [sys.executable, "-B", "-c", START + program],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            env=os.environ
            | {"PYTHON_COLORS": "0"}
            | {"PYTHONPATH": f"{HERE}:{HERE.parents[1] / 'python'}", "TMPDIR": str(folder)},
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self._ours)

    def read(self, until=None):
        """Without `until`, reads to the end."""
        while not (until and re.search(until, self.text)):
            assert select.select([self._ours], [], [], 300)[0], self.text
            try:
                self.text += os.read(self._ours, 4096).decode()
            except OSError:
                assert not until, self.text
                return

    def type(self, keys):
        os.write(self._ours, keys)

    @property
    def screen(self):
        """The lines that stay to be seen."""
        lines = []
        for written in self.text.split("\r\n"):
            line = ""
            for part in written.split("\r"):
                line = part + line[len(part) :]
            lines.append(line.strip())
        return list(filter(None, lines))


def test_a_terminal_gets_a_bar_and_then_one_line(tmp_path):
    program = """if True:
        def slow(weights, x):
            input()
            return steps.make_step()(weights, x)

        step = ebb.jit(slow, budget="70%")
        step(*steps.make_args()), step(*steps.make_args())
        print(steps.peak(step, *steps.make_args()))
    """
    with Terminal(program, tmp_path) as terminal:
        terminal.read(until=r"ebb: slow \[\d\d:\d\d\]: tracing")
        terminal.type(b"\n")
        terminal.read()
    assert "[00:00]" not in terminal.text and "[00:01]" not in terminal.text
    # The typed newline has left the first bar standing.
    _, line, after = terminal.screen
    before = peak(jax.jit(make_step()), *make_shapes())
    sizes = re.fullmatch(r"ebb: slow: peak (.*) -> (.*), for [-+][\d.]+% estimated time", line)
    assert sizes and sizes[1] == format_bytes(before)
    assert sizes[2].split()[0][:3] == format_bytes(int(after))[:3]


# Both would take far longer than the test waits.
ENDLESS = {
    "XLA compiles": """if True:
        from jax._src import compiler

        def compile_for_ever(*args, **kwargs):
            # Like native code, it heeds no signal.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            time.sleep(3600)

        compiler.backend_compile_and_load = compile_for_ever
        ebb.jit(jnp.sin, budget="1GB").lower(1.0)
    """,
    "planning": """if True:
        from ebb._core import opt
        start = opt.Popen

        def start_and_freeze(*args, **kwargs):
            tool = start(*args, **kwargs)
            tool.send_signal(signal.SIGSTOP)
            return tool

        opt.Popen = start_and_freeze
        ebb.jit(steps.make_step(), budget="min").lower(*steps.make_shapes())
    """,
}


@pytest.mark.parametrize("activity", ENDLESS)
def test_ctrl_c_stops_it_and_leaves_nothing(tmp_path, activity):
    with Terminal(ENDLESS[activity], tmp_path) as terminal:
        terminal.read(until=f"]: {activity}")
        terminal.type(b"\x03")
        assert terminal.process.wait(120) == -signal.SIGINT
        with pytest.raises(ProcessLookupError):
            os.killpg(terminal.process.pid, 0)
        terminal.read()
    assert terminal.screen[-1] == "KeyboardInterrupt"
    assert not list(tmp_path.glob("ebb-*")) and (tmp_path / "log").read_text() == "ended"


class Stream(io.StringIO):
    """Tells when it is first written to."""

    def __init__(self, is_terminal=False):
        super().__init__()
        self.isatty, self.written = lambda: is_terminal, threading.Event()

    def write(self, text):
        self.written.set()
        return super().write(text)


class Notebook(Stream):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize("where", ["notebook", "log", "other rank", "quick"])
def test_who_gets_a_bar(monkeypatch, where):
    stream = Notebook() if where == "notebook" else Stream(is_terminal=where != "log")
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_progress, "_DELAY", 3600 if where == "quick" else 0)
    if where == "other rank":
        monkeypatch.setattr(jax.distributed, "is_initialized", lambda: True)
        monkeypatch.setattr(jax, "process_index", lambda: 1)

    def function(x):
        stream.written.wait(120 if where == "notebook" else 0.3)
        return jnp.sin(x)

    ebb.jit(function, budget="1MB")(1.0)
    if where == "notebook":
        assert stream.getvalue().endswith("it fits as written, in no extra time\n")
    else:
        assert not stream.getvalue()
