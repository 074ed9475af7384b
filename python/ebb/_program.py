"""One lowering of a function: fits it with `ebb-opt`, and compiles it with XLA."""

import logging
import os
import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax

from ebb import _internals, _progress, _shardings
from ebb._core import cache, opt, refusal, search
from ebb._core.budget import Budget, format_bytes
from ebb._core.errors import Error
from ebb._core.options import Options
from ebb._core.search import Fit, Plan, Trial
from ebb._devices import Devices, describe
from ebb._selection import name_positions

_log = logging.getLogger("ebb")

# How a compile ended. Of the ranks' outcomes, the highest counts.
_COMPILED, _REFUSED, _FAILED = range(3)
# These calls name a Python object by its address, which differs from one process to the next.
_ADDRESS = re.compile(
    r'backend_config = ("(?:[^"\\]|\\.)*")'
    r'(?=, call_target_name = "(?:CustomSPMDPartitioning|InspectSharding)")'
)
_STAND_IN = re.compile(r'"ebb\.address\.(\d+)"')


@dataclass(frozen=True)
class Compilation:
    lowered: Any
    executable: Any  # None if XLA refused the module.
    argument_bytes: int
    # Those that no donated argument lends a buffer to.
    result_bytes: int


@dataclass(frozen=True)
class _Source:
    """The module that `ebb-opt` reads, with a stand-in for each address."""

    text: str
    addresses: list[str]
    # Only of a sharded module whose shards `ebb-opt` can see.
    report: dict[str, Any] | None = None


def _print(module: Any) -> str:
    return module.get_asm(enable_debug_info=True, print_generic_op_form=True)


class Program:
    """A traced function, lowered for its devices.

    A `module`, as text or bytecode, takes the place of the function's own. The function then only
    stands in for it, with the same arguments, results, shardings and donation.
    `function` is what was traced. It gives the arguments their names.
    """

    def __init__(
        self,
        traced: Any,
        options: Options,
        compiler_options: dict[str, Any] | None = None,
        module: str | bytes | None = None,
        function: Callable[..., Any] | None = None,
    ) -> None:
        self.name: str = traced.fun_name
        self.traced, self.options, self.function = traced, options, function
        # The positional ones, static or not.
        self.parameters = () if function is None else name_positions(function)
        self._has_own_module = module is None
        self._compiles = 0
        _progress.tell("lowering")
        gpu = describe(options.device, 1)[0] if options.device else None
        self.lowered = _internals.lower(traced, options.keep, gpu)
        if module is not None:
            parsed = _internals.parse(self.lowered, module)
            self.lowered = _internals.replace_module(self.lowered, parsed)
        if options.device:
            count = _internals.count_devices(self.lowered)
            self.devices = Devices(describe(options.device, count), options.device)
            self.lowered = _internals.replace_devices(self.lowered, self.devices.all)
        else:
            self.devices = Devices(_internals.get_devices(self.lowered))
        if not self.devices.all:
            raise Error('XLA cannot compile for an abstract mesh; use devices, or device="h100"')
        self.card = options.card or self.devices.card
        self.compiler_options = self.devices.get_compiler_options(
            _internals.get_compiler_options(self.lowered) | (compiler_options or {})
        )

    @cached_property
    def _written(self) -> _Source:
        numbers: dict[str, int] = {}

        def hide(found: re.Match[str]) -> str:
            return f'backend_config = "ebb.address.{numbers.setdefault(found[1], len(numbers))}"'

        text = _ADDRESS.sub(hide, _print(self.lowered.compiler_ir().operation))
        return _Source(text, list(numbers))

    @cached_property
    def _propagated(self) -> Any:
        if len(self.devices.all) == 1:
            return None
        # As XLA does. Around calls, Shardy can find other shardings.
        return _shardings.propagate(_internals.parse(self.lowered, opt.inline(self._written.text)))

    @cached_property
    def _source(self) -> _Source:
        if self._propagated:
            text = _print(self._propagated)
            report = self._report(text)
            if not (note := report.get("global_shapes")):
                return replace(self._written, text=text, report=report)
            # Shardings on all ops would only tie the hands of a plan for global shapes.
            _log.info("%s: ebb's figures are %s", self.name, note)
        return self._written

    @property
    def text(self) -> str:
        """The module, the same in every process."""
        return self._source.text

    def _parse(self, text: str) -> Any:
        written = self.lowered.compiler_ir()
        if text == self.text:
            return written
        addresses = self._source.addresses
        module = _internals.parse(self.lowered, _STAND_IN.sub(lambda n: addresses[int(n[1])], text))
        if self._propagated:
            shardings = _shardings.find_result_shardings(written, self._propagated)
            _shardings.set_result_shardings(module, shardings)
        return module

    def _report(self, text: str) -> dict[str, Any]:
        return opt.report(text, self.card.option, self.card.contents)

    @cached_property
    def plain(self) -> Plan:
        return Plan.from_report(self.text, self._source.report or self._report(self.text))

    @property
    def host_arguments(self) -> list[bool]:
        """For each leaf of the arguments, whether it counts against the host and not the device."""
        if self._has_own_module:
            # The module leaves out those that are not used.
            kinds = _internals.get_memory_kinds(self.traced)
        else:
            kinds = _shardings.get_memory_kinds(self.lowered.compiler_ir())
        has_host = self.devices.has_host
        return [has_host and kind == "pinned_host" for kind in kinds]

    @property
    def host_budget(self) -> Budget | None:
        return self.options.host_budget if self.devices.has_host else None

    @property
    def fit_options(self) -> str:
        host = f" host-budget={self.host_budget}" if self.host_budget else ""
        return f"{self.options.fit} {self.card.option}{host}"

    def get_fit_flags(self, budget: Budget) -> list[str]:
        has_own_shapes = len(self.devices.all) == 1 or self._source.report is not None
        is_modelled = self.devices.platform == "gpu" and has_own_shapes
        return search.get_flags(budget, self.fit_options, is_modelled)

    def search(self, budget: Budget) -> Fit:
        def compile_plan(plan: Plan) -> Trial:
            trial = self.compile(plan)
            _progress.tell(f"planning; the last plan took {format_bytes(trial.peak)}")
            return trial

        _progress.tell("planning")
        flags = self.get_fit_flags(budget)
        return search.search(self.text, flags, compile_plan, self.card.contents)

    def compile(self, plan: Plan) -> Trial:
        is_plain = plan.module == self.text
        name = f"{self.name}, {'as written' if is_plain else 'fitted'}"
        self._compiles += not is_plain
        _progress.tell(f"XLA compiles {'it as written' if is_plain else f'plan {self._compiles}'}")
        reason = "another rank ran out of memory"
        try:
            lowered, executable = self.compile_module(self._parse(plan.module))
            own = [_COMPILED, *self._measure(executable)]
        except Exception as error:
            if not refusal.is_refusal(str(error)):
                # The other ranks would wait for our figures.
                self.devices.gather([_FAILED, 0, 0, 0, 0])
                raise
            reason = refusal.summarize(str(error))
            own = [_REFUSED, 0, 0, refusal.get_stated_peak(str(error)), 0]
        rows = self.devices.gather(own)
        outcome, *sizes, _ = max(rows, key=lambda row: (row[0], sum(row[1:-1])))
        if outcome == _FAILED:
            raise Error(f"another rank failed to compile {self.name}; see its error")
        if outcome == _REFUSED:
            _log.info("%s: XLA refuses it: %s", name, reason)
            return self._estimate(plan, reason, sum(sizes))

        arguments, results, temporaries = sizes
        compilation = Compilation(lowered, executable, arguments, results)
        # XLA's figures leave the constants out.
        resident = arguments + results + plan.constant_bytes
        host = max(row[-1] for row in rows)
        trial = Trial(plan, resident, temporaries, compilation, host_bytes=host)
        _log.info(
            "%s: XLA's peak is %s; its temporaries are %s, and the model's %s",
            name,
            *map(format_bytes, (trial.peak, temporaries, plan.temporary_bytes)),
        )
        return trial

    def _measure(self, executable: Any) -> tuple[int, int, int, int]:
        """Returns the arguments, results and temporaries of the device, and the host's peak."""
        figures = executable.memory_analysis()
        if figures is None:
            raise Error(f"XLA does not tell what it allocates on {self.devices.name}")
        results = figures.output_size_in_bytes - figures.alias_size_in_bytes
        host = figures.host_argument_size_in_bytes + figures.host_temp_size_in_bytes
        host += figures.host_output_size_in_bytes - figures.host_alias_size_in_bytes
        return figures.argument_size_in_bytes, results, figures.temp_size_in_bytes, host

    def _estimate(self, plan: Plan, reason: str, stated_peak: int) -> Trial:
        """Returns the trial of a module that XLA has no figures for."""
        peak = stated_peak or plan.resident + plan.temporary_bytes
        resident = min(plan.resident, peak)
        compilation = Compilation(self.lowered, None, plan.argument_bytes, plan.result_bytes)
        return Trial(plan, resident, peak - resident, compilation, reason, not stated_peak)

    def compile_module(self, module: Any) -> tuple[Any, Any]:
        """Returns the lowering and the executable. JAX caches the work by `module`."""
        lowered = _internals.replace_module(self.lowered, module)
        try:
            return lowered, self._run_xla(lowered, self.compiler_options)
        except jax.errors.JaxRuntimeError:
            if self.devices.are_real or self.devices.platform != "gpu":
                raise
        # Without autotuning, XLA cannot tile some products for Triton.
        options = {"xla_gpu_enable_triton_gemm": False} | self.compiler_options
        return lowered, self._run_xla(lowered, options)

    def _run_xla(self, lowered: Any, options: dict[str, Any]) -> Any:
        # XLA calls back into a custom partitioning, which needs this thread's settings.
        with nullcontext() if self._written.addresses else _internals.interruptible_compiles():
            return _internals.compile_without_pgle(lowered, options)

    def get_cache_key(self, budget: object) -> str:
        return cache.make_key(
            [self.text, budget, self.fit_options, self.card.contents, opt.hash_tool()],
            [jax.__version__, self.devices.name, self.devices.all[0].client.platform_version],
            [sorted(self.compiler_options.items()), os.environ.get("XLA_FLAGS")],
        )
