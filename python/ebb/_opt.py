"""Runs `ebb-opt`. It is a process of its own, since jaxlib has another LLVM."""

import functools
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ebb_tools
from ebb._errors import Error


@dataclass(frozen=True)
class Output:
    module: str
    report: dict[str, Any]
    messages: str
    page: str = ""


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


def run_opt(module: str, *passes: str, page: bool = False) -> Output:
    """Runs `passes` on `module`, and reports on the result."""
    command = [
        str(_find_tool()),
        "step.mlir",
        *passes,
        "--ebb-report=top=0 json=report.json" + (" html=report.html" if page else ""),
        "--allow-unregistered-dialect",
        # The generic form is the same in every version of StableHLO.
        "--mlir-print-op-generic",
    ]
    # A pass's options end at a space, so the files get names without a folder.
    with tempfile.TemporaryDirectory(prefix="ebb-") as name:
        folder = Path(name)
        (folder / "step.mlir").write_text(module, "utf-8")
        done = subprocess.run(
            command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            raise Error(f"ebb-opt failed with status {done.returncode}:\n{done.stderr.rstrip()}")
        return Output(
            done.stdout,
            json.loads((folder / "report.json").read_bytes()),
            done.stderr,
            (folder / "report.html").read_text("utf-8") if page else "",
        )
