"""`sharded_jit.py NAME FORM` compiles a sharded step for H100s, and prints JSON.

FORM is `plain`, `by-hand`, or a budget for `ebb.jit`. Run it through `judge python`.
"""

import json
import sys
import time
from typing import Any

import jax

import ebb
import judge
import kernels
import sharded
from ebb import _shardings
from ebb._core import opt


def measure(name: str, form: str) -> dict[str, Any]:
    compiles: list[float] = []

    def count(event: str, duration_secs: float, **_: Any) -> None:
        if event == "/jax/core/compile/backend_compile_duration":
            compiles.append(duration_secs)

    sizes = sharded.MODELS[name]
    jax.config.update("jax_num_cpu_devices", sizes.mesh[0] * sizes.mesh[1])
    jax.monitoring.register_event_duration_secs_listener(count)
    step, args, options = sharded.build(sizes, *[jax.checkpoint] * (form == "by-hand"))
    budget = form if form[0].isdigit() else "100%"
    traced = ebb.jit(step, budget=budget, device="h100", **options).trace(*args)
    start = time.perf_counter()
    try:
        lowered = traced.lower()
    except ebb.BudgetError as error:
        return dict(refused=str(error).splitlines()[0])
    seconds, number = time.perf_counter() - start - sum(compiles), len(compiles)
    compiled = lowered.compile()
    memory = compiled.memory_analysis()
    results = memory.output_size_in_bytes - memory.alias_size_in_bytes
    return dict(
        peak=memory.argument_size_in_bytes + results + memory.temp_size_in_bytes,
        predicted=opt.report(str(_shardings.propagate(lowered.compiler_ir())))["peak_bytes"],
        temp=memory.temp_size_in_bytes,
        flops=judge.work(lowered.as_text())["flops"],
        compiles=number,
        fit_seconds=seconds,
        **kernels.count_collectives(compiled.as_text()),
    )


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
