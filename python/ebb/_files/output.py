"""Writes a file whole, or not at all."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from ebb._core.errors import Error


def check(outputs: dict[str, str], inputs: dict[str, str]) -> None:
    """Refuses, before any work, what could not be written or would replace another file in use.

    Both map an option to its path. Only `-o` may replace the module.
    """
    used = dict(inputs)
    for option, path in outputs.items():
        if path == "-" or _is_stream(Path(path)):
            continue
        target = Path(path).resolve()
        if target.is_dir() or not path:
            raise Error(f"cannot write {path!r}: it is a folder")
        if not target.parent.is_dir():
            raise Error(f"cannot write {path!r}: there is no such folder")
        if not all(
            os.access(place, os.W_OK) for place in (target, target.parent) if place.exists()
        ):
            raise Error(f"cannot write {path!r}: permission denied")
        for other, other_path in used.items():
            if (option, other) != ("-o", "the module") and _is_same(target, Path(other_path)):
                raise Error(f"{option} would overwrite {path!r}, which is also {other}")
        used[f"the output of {option}"] = path


def write(path: str, data: bytes) -> None:
    try:
        if path == "-":
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        elif _is_stream(Path(path)):
            Path(path).write_bytes(data)
        else:
            _replace(Path(path).resolve(), data)
    except OSError as error:
        raise Error(f"cannot write {path!r}: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def _is_same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one == other.resolve()


def _replace(target: Path, data: bytes) -> None:
    with tempfile.TemporaryDirectory(prefix=".ebb-", dir=target.parent) as folder:
        partial = Path(folder) / "partial"
        partial.write_bytes(data)
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
