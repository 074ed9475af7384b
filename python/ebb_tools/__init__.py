"""Starts ebb's command-line tools, which the wheel keeps here with their libraries.

This is apart from the package `ebb`, so that starting a tool does not import JAX.
"""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

FOLDER = Path(__file__).parent / "bin"


def _start(name: str) -> NoReturn:
    # Python ignores this signal, and the tool would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(FOLDER / name, [name, *sys.argv[1:]])


def opt() -> NoReturn:
    _start("ebb-opt")


def run() -> NoReturn:
    _start("ebb-run")


def plan() -> NoReturn:
    _start("ebb-plan")
