"""Times `ebb.report` on a workload for an H100, and prints JSON. Run it through `judge python`.

through_report.py NAME
"""

import json
import sys
import time
from typing import Any

import jax

import ebb
from export import training_step
from models import MODELS


def main() -> None:
    seconds: dict[str, float] = {}

    def add(event: str, duration_secs: float, **_: Any) -> None:
        seconds[event] = seconds.get(event, 0) + duration_secs

    step, args = training_step(MODELS[sys.argv[1]], False)
    jax.monitoring.register_event_duration_secs_listener(add)
    start = time.perf_counter()
    str(ebb.report(step, *args, device="h100", donate_argnums=(0, 1)))
    total = time.perf_counter() - start
    compiling = seconds["/jax/core/compile/backend_compile_duration"]
    print(json.dumps({"ratio": total / compiling, "seconds": total, "compiling": compiling}))


if __name__ == "__main__":
    main()
