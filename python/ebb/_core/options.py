"""What `ebb.jit` takes beyond the arguments of `jax.jit`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

from ebb._core.budget import Budget, parse_budget
from ebb._core.cards import Card, list_described, parse_card

_EFFORTS = ("fast", "default", "high")
_CALLBACK_TARGETS = ("xla_ffi_python_cpu_callback", "xla_ffi_python_gpu_callback")

Names = str | Iterable[str]


@dataclass(frozen=True)
class Options:
    budget: Budget | None = None  # None for the device's own.
    device: str | None = None
    keep: frozenset[str] = frozenset()
    # Those of `--ebb-fit`, bar the budgets.
    fit: str = ""
    splits: bool = True
    card: Card | None = None  # None for the device's own.
    host_budget: Budget | None = None  # None if ebb may put nothing there.


def _parse_names(option: str, names: Names) -> list[str]:
    names = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{option} takes a name or several, as strings")
    return names


def _format_targets(pure: Names) -> str:
    targets: set[str] = set()
    for name in _parse_names("pure", pure):
        if not name or set(name) & set("\"'{}"):
            raise ValueError(f"pure takes the targets of custom calls, and {name!r} is none")
        targets.update(_CALLBACK_TARGETS if name == "pure_callback" else [name])
    return ",".join(f'"{target}"' for target in sorted(targets))


def parse_options(
    budget: str | float | None = None,
    device: str | None = None,
    keep: Names = (),
    pure: Names = (),
    repeat_collectives: bool = True,
    max_work: float = 4,
    effort: str = "default",
    split: bool = True,
    card: str | os.PathLike[str] | None = None,
    host_budget: str | float | None = None,
) -> Options:
    if device is not None and device.lower() not in (names := list_described()):
        raise ValueError(f"ebb has no description of {device!r}; it has {', '.join(names)}")
    if not isinstance(max_work, Real) or not max_work >= 1:
        raise ValueError("max_work is a multiple of the original cost, so it must be at least 1")
    if effort not in _EFFORTS:
        raise ValueError(f"effort is one of {', '.join(_EFFORTS)}, not {effort!r}")
    fit = [f"max-work={float(max_work)}", f"repeat-collectives={int(bool(repeat_collectives))}"]
    if effort != "default":
        fit.append(f"effort={effort}")
    if not split:
        fit.append("split=false")
    if targets := _format_targets(pure):
        fit.append(f"pure={{{targets}}}")
    return Options(
        None if budget is None else parse_budget(budget),
        device and device.lower(),
        frozenset(_parse_names("keep", keep)),
        " ".join(fit),
        bool(split),
        None if card is None else parse_card(card),
        None if host_budget is None else parse_budget(host_budget),
    )
