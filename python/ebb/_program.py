"""One lowering of a function: fits it with `ebb-opt`, and compiles it with XLA."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax

from ebb import _cache, _internals
from ebb._budget import format_bytes
from ebb._devices import Devices, describe
from ebb._errors import Error
from ebb._opt import hash_tool, run_opt
from ebb._options import Options
from ebb._search import Plan, Trial

_log = logging.getLogger("ebb")


@dataclass(frozen=True)
class Compilation:
    lowered: Any
    executable: Any
    argument_bytes: int
    # Those that no donated argument lends a buffer to.
    result_bytes: int


def _lower(traced: Any, options: Options) -> Any:
    if not options.device:
        return _internals.lower(traced, options.keep, None)
    try:
        return _internals.lower(traced, options.keep, ("cuda",))
    except ValueError as error:
        if "different from the lowering platform" not in str(error):
            raise
        raise Error(
            f'with device="{options.device}", a step can have no prints or callbacks: '
            "JAX lowers those only for a device that is there"
        ) from error


class Program:
    """The `Subject` of a search."""

    def __init__(
        self,
        traced: Any,
        options: Options,
        compiler_options: dict[str, Any] | None = None,
    ) -> None:
        self.name: str = traced.fun_name
        self.traced, self.options = traced, options
        self.lowered = _lower(traced, options)
        if options.device:
            count = _internals.count_devices(self.lowered)
            self.devices = Devices(describe(options.device, count), options.device)
        else:
            self.devices = Devices(_internals.get_devices(self.lowered))
        if not self.devices.all:
            raise Error('XLA cannot compile for an abstract mesh; use devices, or device="h100"')
        self.compiler_options = self.devices.get_compiler_options(
            _internals.get_compiler_options(self.lowered) | (compiler_options or {})
        )
        self.was_limited_by_work = False

    @cached_property
    def text(self) -> str:
        return _internals.get_text(self.lowered)

    @cached_property
    def _report(self) -> dict[str, Any]:
        return run_opt(self.text).report

    @cached_property
    def plain(self) -> Plan:
        temporaries = self._report["temporary_bytes"]
        return Plan(self.text, temporaries, temporaries, self._report["estimated_nanoseconds"])

    @property
    def constant_bytes(self) -> int:
        """XLA's figures leave these out."""
        return self._report["constant_bytes"]

    @property
    def expected_resident(self) -> int | None:
        is_modelled = self.devices.platform == "gpu" and len(self.devices.all) == 1
        return self._get_modelled_resident() if is_modelled else None

    def _get_modelled_resident(self) -> int:
        return self._report["peak_bytes"] - self._report["temporary_bytes"]

    def get_fit_pass(self, aim: int | None) -> str:
        budget = "min" if aim is None else max(self._get_modelled_resident() + aim, 1)
        return f"--ebb-fit=budget={budget} best-effort=true {self.options.fit}"

    def fit(self, aim: int | None) -> Plan:
        output = run_opt(self.text, self.get_fit_pass(aim))
        self.was_limited_by_work |= "stopped the search" in output.messages
        if "the module is unchanged" in output.messages:
            return self.plain
        temporaries = output.report["peak_bytes"] - self._get_modelled_resident()
        return Plan(output.module, aim, max(temporaries, 0), output.report["estimated_nanoseconds"])

    def compile(self, plan: Plan) -> Trial:
        is_plain = plan.module == self.text
        module = (
            _internals.get_module(self.lowered)
            if is_plain
            else _internals.parse(self.lowered, plan.module)
        )
        lowered, executable = self.compile_module(module)
        figures = executable.memory_analysis()
        if figures is None:
            raise Error(f"XLA does not tell what it allocates on {self.devices.name}")
        own = [
            figures.argument_size_in_bytes,
            figures.output_size_in_bytes - figures.alias_size_in_bytes,
            figures.temp_size_in_bytes,
        ]
        arguments, results, temporaries = max(self.devices.gather(own), key=sum)
        compilation = Compilation(lowered, executable, arguments, results)
        trial = Trial(plan, arguments + results + self.constant_bytes, temporaries, compilation)
        _log.info(
            "%s, %s: XLA's peak is %s; its temporaries are %s, and the model's %s",
            self.name,
            "as written" if is_plain else "fitted",
            *map(format_bytes, (trial.peak, temporaries, plan.temporaries)),
        )
        return trial

    def compile_module(self, module: Any) -> tuple[Any, Any]:
        """Returns the lowering and the executable. JAX caches the work by `module`."""

        def compile_with(options: dict[str, Any]) -> tuple[Any, Any]:
            lowered = _internals.replace(self.lowered, module, self.devices.all, options)
            return lowered, lowered.compile()

        try:
            return compile_with(self.compiler_options)
        except jax.errors.JaxRuntimeError:
            if not self.devices.described:
                raise
            # Without autotuning, XLA cannot tile some products for Triton.
            return compile_with({"xla_gpu_enable_triton_gemm": False} | self.compiler_options)

    def get_cache_key(self, budget: object) -> str:
        return _cache.make_key(
            [self.text, budget, self.options.fit, hash_tool()],
            [jax.__version__, self.devices.name, self.devices.all[0].client.platform_version],
            [sorted(self.compiler_options.items()), os.environ.get("XLA_FLAGS")],
        )
