"""Writes each program as StableHLO for CUDA: `python export.py FOLDER [NAME...]`.

NAME.mlir is the plain form, and NAME.by-hand.mlir has a checkpoint on each block.
"""

import importlib
import os
import sys
from pathlib import Path

import jax


def export(names: list[str], folder: Path) -> None:
    here = Path(__file__).resolve().parent
    sys.path.append(str(here.parent))
    os.environ["KERAS_BACKEND"] = "jax"
    # Equinox raises errors from host callbacks, which cannot be lowered for an absent GPU.
    os.environ["EQX_ON_ERROR"] = "off"
    modules = [importlib.import_module(f"corpus.{f.stem}") for f in sorted(here.glob("with_*.py"))]
    homes = {name: module for module in modules for name in module.PROGRAMS}
    if unknown := [name for name in names if name not in homes]:
        sys.exit(f"no program {', '.join(unknown)}; there are {', '.join(homes)}")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or homes:
        plain_only = name in getattr(homes[name], "PLAIN_ONLY", ())
        for by_hand in (False,) if plain_only else (False, True):
            function, args = homes[name].PROGRAMS[name](by_hand)
            text = jax.jit(function).trace(*args).lower(lowering_platforms=("cuda",)).as_text()
            (folder / f"{name}{'.by-hand' if by_hand else ''}.mlir").write_text(text)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    export(sys.argv[2:], Path(sys.argv[1]))
