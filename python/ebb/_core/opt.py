"""Runs `ebb-opt`. It is a process of its own, since jaxlib has another LLVM."""

import functools
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from subprocess import PIPE, Popen, check_output
from typing import Any

import ebb_tools
from ebb._core.errors import Error

# Where `run_opt` puts a card of the user's.
CARD_FILE = "card.json"


def _find_tool() -> Path:
    """`EBB_OPT` names another build than the wheel's."""
    if given := os.environ.get("EBB_OPT"):
        found = shutil.which(given)
        if not found:
            raise Error(f"EBB_OPT is {given!r}, which is not a program")
    else:
        found = shutil.which("ebb-opt", path=ebb_tools.FOLDER) or shutil.which("ebb-opt")
        if not found:
            raise Error("cannot find ebb-opt; install ebb with pip, or set EBB_OPT to its path")
    return Path(found).resolve()


def hash_tool() -> str:
    """Tells builds apart, wherever and whenever they were installed."""
    tool = _find_tool()
    return _hash_file(tool, tool.stat().st_mtime_ns)


@functools.cache
def _hash_file(file: Path, modified: int) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@functools.cache
def list_cards() -> dict[str, dict[str, Any]]:
    return json.loads(check_output([_find_tool(), "--print-cards"]))


def check_card(card: bytes, name: str) -> None:
    try:
        report("func.func @main() { return }", f"card={CARD_FILE}", card)
    except Error as error:
        _, found, reason = str(error).partition("as a card: ")
        raise ValueError(f"cannot use {name!r} as a card: {reason if found else error}") from None


def run_opt(
    module: str,
    *flags: str,
    answer: Callable[[Any], Any] | None = None,
    card: bytes | None = None,
    output: str = os.devnull,
    files: Mapping[str, bytes] | None = None,
) -> dict[str, str]:
    """Returns the files that `flags` have it write, by name. `files` are more for it to read.

    With `--ask-caller`, it sends lines of JSON, and `answer` gives the reply to each.
    """
    command = [
        str(_find_tool()),
        "step.mlir",
        *flags,
        "--allow-unregistered-dialect",
        # The generic form is the same in every version of StableHLO.
        "--mlir-print-op-generic",
        f"-o={output}",
    ]
    # A pass's options end at a space, so the files get names without a folder.
    with tempfile.TemporaryDirectory(prefix="ebb-") as name, tempfile.TemporaryFile() as messages:
        source = Path(name) / "step.mlir"
        source.write_text(module, "utf-8")
        if card is not None:
            (Path(name) / CARD_FILE).write_bytes(card)
        for file, contents in (files or {}).items():
            (Path(name) / file).write_bytes(contents)
        given = set(Path(name).iterdir())
        with Popen(command, cwd=name, stdin=PIPE, stdout=PIPE, stderr=messages) as tool:
            assert tool.stdin and tool.stdout
            try:
                for line in tool.stdout:
                    assert answer
                    os.write(
                        tool.stdin.fileno(), json.dumps(answer(json.loads(line))).encode() + b"\n"
                    )
            except BaseException:
                tool.kill()
                # After Ctrl-C, Popen itself would not wait.
                tool.wait()
                raise
        if tool.returncode:
            messages.seek(0)
            text = messages.read().decode(errors="replace").rstrip()
            raise Error(f"ebb-opt failed with status {tool.returncode}:\n{text}")
        return {f.name: f.read_text("utf-8") for f in Path(name).iterdir() if f not in given}


def inline(module: str) -> str:
    return run_opt(module, "--ebb-inline", output="flat.mlir")["flat.mlir"]


def report(module: str, options: str = "", card: bytes | None = None) -> dict[str, Any]:
    flag = f"--ebb-report=top=0 json=report.json {options}".strip()
    return json.loads(run_opt(module, flag, card=card)["report.json"])
