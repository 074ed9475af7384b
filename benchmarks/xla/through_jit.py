"""Measures `ebb.jit`, and prints JSON. Run it through `judge python`.

through_jit.py fit NAME BUDGET OUT   fits a workload for an H100, and writes its module to OUT
through_jit.py refuse NAME BUDGET    the time to refuse a budget, less that of XLA's compiles
through_jit.py state NAME BUDGET     XLA's peak with the optimizer's state on the host, and without
through_jit.py calls                 the time of a call, as a ratio to that under `jax.jit`
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

import ebb
from export import training_step
from models import MODELS


def count_peak(compiled: Any, prefix: str = "") -> int:
    figures = compiled.memory_analysis()
    arguments, results, aliased, temporaries = (
        getattr(figures, f"{prefix}{part}_size_in_bytes")
        for part in ("argument", "output", "alias", "temp")
    )
    return arguments + results - aliased + temporaries


def fit(name: str, budget: int, out: Path) -> dict[str, Any]:
    compiles = 0

    def count(event: str, duration_secs: float, **_: Any) -> None:
        nonlocal compiles
        compiles += event == "/jax/core/compile/backend_compile_duration"

    step, args = training_step(MODELS[name], False)
    jax.monitoring.register_event_duration_secs_listener(count)
    try:
        lowered = ebb.jit(step, budget=budget, device="h100", donate_argnums=(0, 1)).lower(*args)
    except ebb.BudgetError as error:
        return dict(refused=str(error).splitlines()[0])
    out.write_text(lowered.as_text())
    return dict(peak=count_peak(lowered.compile()), compiles=compiles)


def refuse(name: str, budget: str) -> dict[str, float]:
    compiling = 0.0

    def add(event: str, duration_secs: float, **_: Any) -> None:
        nonlocal compiling
        compiling += duration_secs * (event == "/jax/core/compile/backend_compile_duration")

    step, args = training_step(MODELS[name], False)
    jax.monitoring.register_event_duration_secs_listener(add)
    start = time.perf_counter()
    traced = ebb.jit(step, budget=budget, device="h100", donate_argnums=(0, 1)).trace(*args)
    tracing = time.perf_counter() - start
    try:
        traced.lower()
    except ebb.BudgetError:
        return dict(seconds=time.perf_counter() - start - compiling, tracing=tracing)
    sys.exit(f"{name} fits {budget}")


def move_state(name: str, budget: str) -> dict[str, int]:
    """The step is the same both times. With its state on the device, it gets the least peak."""
    step, (params, state, *batch) = training_step(MODELS[name], False)
    host = jax.device_put(0).sharding.with_memory_kind("pinned_host")
    on_host = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=host), state)
    before, after = (
        ebb.jit(step, budget=goal, device="h100", donate_argnums=(0, 1))
        .lower(params, placed, *batch)
        .compile()
        for goal, placed in (("min", state), (budget, on_host))
    )
    return dict(
        state=sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(state)),
        before=count_peak(before),
        after=count_peak(after),
        host=count_peak(after, "host_"),
    )


def compare_calls(function: Any, *args: Any) -> float:
    """The steps do next to nothing. They take turns, and each counts with its best round."""
    steps = ebb.jit(function, budget="1GiB"), jax.jit(function)
    best = [float("inf")] * 2
    for index in [0, 1] * 30:
        start = time.perf_counter()
        for _ in range(100):
            result = steps[index](*args)
        jax.block_until_ready(result)
        jax.effects_barrier()
        best[index] = min(best[index], time.perf_counter() - start)
    return best[0] / best[1]


def with_callback(tree: Any) -> Any:
    jax.debug.callback(lambda: None)
    return tree[0] + 1


def calls() -> dict[str, float]:
    arrays = [jnp.full(4, float(i)) for i in range(100)]
    return {
        "one array": compare_calls(lambda x: x + 1, arrays[0]),
        "100 arrays": compare_calls(lambda tree: [x + 1 for x in tree], arrays),
        "100 arrays and a callback": compare_calls(with_callback, arrays),
    }


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["fit", name, budget, out]:
            print(json.dumps(fit(name, int(budget), Path(out))))
        case ["refuse", name, budget]:
            print(json.dumps(refuse(name, budget)))
        case ["state", name, budget]:
            print(json.dumps(move_state(name, budget)))
        case ["calls"]:
            print(json.dumps(calls()))
        case _:
            sys.exit(__doc__)
