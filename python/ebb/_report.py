"""`ebb.report`: the peak of a function, and its causes."""

import html
import json
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

from ebb import _progress
from ebb._advice import Advice, advise, describe_advice
from ebb._causes import MEASURED_FILE, Causes, Layer
from ebb._configured import ConfiguredFunction
from ebb._core.budget import Budget, format_bytes, format_exact_bytes
from ebb._core.opt import run_opt
from ebb._core.search import Fit, Trial
from ebb._fit import fit
from ebb._limits import explain_excess
from ebb._program import Program

# The largest size that `ebb-opt` takes.
_MAX_BYTES = 2**60
_HINT = (
    'With a budget, ebb recomputes and splits temporaries; one of "min" shows how far that goes.'
)


class Report:
    """The peak of a compiled function on one device. It prints as text, and draws in a notebook.

    Attributes:
      peak_bytes: XLA's count of the arguments, results and temporaries, plus the constants.
      budget_bytes: The budget that the function was fitted to, or None.
      arguments: The bytes of each argument, by name, largest first.
      call_sites: The bytes of the temporaries that are alive at the peak, by the "file:line" that
        made them, largest first. These come from ebb's model of XLA.
      argument_paths: The bytes of each array of the arguments, by its path in the pytree.
      layers: Those temporaries by name and line, with repeated layers folded, largest first.
      times: The estimated nanoseconds by name, likewise.
      unmodelled_bytes: What XLA takes beyond the temporaries in `layers`. It can be negative.
      host_bytes: XLA's count of what is in pinned host memory.
      advice: What would lower the peak, the most useful first.
    """

    __module__ = "ebb"

    def __init__(self, program: Program, result: Fit | Trial, tradeoff: bool) -> None:
        self._fit: Fit | None = result if isinstance(result, Fit) else None
        trial = result.trial if isinstance(result, Fit) else result
        self._program, self._plan, self._tradeoff = program, trial.plan, tradeoff
        self._refusal = trial.refusal
        self._causes = Causes(program, trial)
        self.peak_bytes: int = trial.peak
        self.budget_bytes: int | None = self._fit.budget if self._fit else None
        self.arguments: dict[str, int] = self._causes.roots
        self.call_sites: dict[str, int] = self._causes.call_sites
        by_size = sorted(self._causes.arguments, key=lambda argument: -argument.bytes)
        self.argument_paths: dict[str, int] = {one.path: one.bytes for one in by_size}
        self.layers: list[Layer] = self._causes.layers
        self.times: list[Layer] = self._causes.times
        self.unmodelled_bytes: int = self._causes.report["unmodelled_bytes"]
        self.host_bytes: int = trial.host_bytes
        self.advice: list[Advice] = advise(program, trial, self._causes)

    def __repr__(self) -> str:
        program, count = self._program, len(self._program.devices.all)
        where = program.devices.name + (f", on each of {count}" if count > 1 else "")
        lines = [f"peak memory of {program.name} on {where}: {format_exact_bytes(self.peak_bytes)}"]
        if self.budget_bytes is not None and self._is_fitted():
            extra = self._plan.nanoseconds / max(program.plain.nanoseconds, 1) - 1
            budget = format_bytes(self.budget_bytes)
            lines.append(f"  fitted into {budget}, for {extra:+.1%} estimated time")
        elif self.budget_bytes is not None:
            lines.append(f"  within {format_bytes(self.budget_bytes)} as written")
        if self.host_bytes:
            lines.append(f"  and on the host: {format_bytes(self.host_bytes)}")
        if other := program.devices.stand_in:
            lines.append(f"  compiled for {other}, the nearest card that XLA can be told of")
        if self._refusal:
            lines.append(f"  by ebb's model, since XLA refuses to compile it: {self._refusal}")
        is_described = self.budget_bytes is not None and program.devices.described
        if is_described and (excess := explain_excess(program.devices, self.budget_bytes or 0)):
            lines.append(f"  {excess}")
        lines += [*self._causes.describe_memory(), *self._causes.describe_time()]
        if not self._fit and sum(layer.total for layer in self.layers) > self.peak_bytes / 4:
            lines.append(_HINT)
        return "\n".join([*lines, *describe_advice(self.advice)])

    def save(self, file: str | os.PathLike[str]) -> None:
        """Writes the picture as one self-contained HTML page."""
        Path(file).write_text(self._page, "utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles apart from the notebook's.
        return (
            f"<pre>{html.escape(repr(self))}</pre>"
            f'<iframe srcdoc="{html.escape(self._page)}" sandbox="allow-scripts" '
            'title="Memory over the program" style="width:100%;height:48em;border:0"></iframe>'
        )

    def _is_fitted(self) -> bool:
        return self._plan.module != self._program.text

    @cached_property
    def _page(self) -> str:
        program = self._program
        flags = [f"--ebb-tradeoff={program.fit_options}"] if self._tradeoff else []
        # The page shows the module before and after, so the search is played again.
        answers = iter(self._fit.answers if self._fit else ())
        if self._fit and self._is_fitted():
            flags += program.get_fit_flags(program.options.budget or Budget(self._fit.budget))
        flags.append(
            f"--ebb-report=top=0 html=page.html measured={MEASURED_FILE} {program.card.option}"
        )
        more = {
            "budget_bytes": self.budget_bytes and min(self.budget_bytes, _MAX_BYTES),
            "peak_bytes_before": self._fit and self._fit.result["original"].get("measured_bytes"),
            "advice": list(map(str, self.advice)),
        }
        files = run_opt(
            program.text,
            *flags,
            answer=lambda _: next(answers),
            card=program.card.contents,
            files={MEASURED_FILE: json.dumps(self._causes.measured | more).encode()},
        )
        return files["page.html"]


def report(fun: Callable[..., Any], /, *args: Any, tradeoff: bool = False, **kwargs: Any) -> Report:
    """Compiles `fun` for these arguments, and says what holds its memory. Nothing is run.

    Args:
      fun: A function, which may come from `jax.jit` or `ebb.jit`.
      *args: Its arguments. A `jax.ShapeDtypeStruct` can stand for any array.
      tradeoff: Whether the picture also shows the extra time that each lower peak would cost.
      **kwargs: The options of `ebb.jit`, such as `device="h100"` or `donate_argnums`; the others go
        to `fun`. With a budget, or a function from `ebb.jit`, the report is on the fitted one.
    """
    function = ConfiguredFunction(fun, kwargs)
    with _progress.Progress(getattr(fun, "__name__", "report")):
        program = function.lower(args)
        result = fit(program) if function.is_fitted else program.compile(program.plain)
        return Report(program, result, tradeoff)
