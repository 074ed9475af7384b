"""Keeps fitted modules on disk. An entry is only a guess: it is compiled and checked again."""

import gzip
import hashlib
import json
import os
import tempfile
import warnings
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ebb._core.search import Answer, Fit, Plan

# Raise this when a plan that an earlier release made must not be used again.
_VERSION = 3
_SUFFIX = ".fit.gz"
_MAX_BYTES = 2**30


def make_key(*parts: object) -> str:
    return hashlib.sha256(json.dumps([_VERSION, *parts], default=repr).encode()).hexdigest()


def _get_folder() -> Path | None:
    if (given := os.environ.get("EBB_CACHE_DIR")) is not None:
        return Path(os.path.expanduser(given)) if given else None
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache")) / "ebb/fits"


def load(key: str) -> tuple[Plan, int, list[Answer], dict[str, Any]] | None:
    """Returns the plan of a fit, and its other fields. A damaged entry counts as missing."""
    if not (folder := _get_folder()):
        return None
    file = folder / (key + _SUFFIX)
    try:
        entry = json.loads(gzip.decompress(file.read_bytes()))
        if entry["version"] != _VERSION:
            return None
        plan, result = Plan(**entry["plan"]), dict(entry.get("result", {}))
        found = plan, int(entry["budget"]), list(entry["answers"]), result
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError):
        return None
    with suppress(OSError):
        file.touch()
    return found


def store(key: str, fit: Fit) -> None:
    if not (folder := _get_folder()):
        return
    fields = {"budget": fit.budget, "answers": fit.answers, "result": fit.result}
    entry = json.dumps({"version": _VERSION, "plan": asdict(fit.trial.plan), **fields})
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Other ranks may read or write the same entry at the same time.
        with tempfile.TemporaryDirectory(dir=folder) as name:
            partial = Path(name) / "entry"
            partial.write_bytes(gzip.compress(entry.encode(), 1))
            partial.replace(folder / (key + _SUFFIX))
    except OSError as error:
        warnings.warn(f"ebb cannot write its cache ({error}); see EBB_CACHE_DIR", stacklevel=1)
        return
    with suppress(OSError):
        _evict(folder)


def _evict(folder: Path) -> None:
    """Removes the entries that were used least recently, until the rest fit."""
    entries = [(file.stat(), file) for file in folder.glob("*" + _SUFFIX)]
    total = 0
    for status, file in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total += status.st_size
        if total > _MAX_BYTES:
            file.unlink(missing_ok=True)
