"""Times each workload under XLA as written, as an expert writes it, and as ebb fits it.

The budget is the expert's peak. On a GPU the steps have their full size, and the table has the
peaks that the allocator saw. On a CPU only the workloads with a medium size run. Each form of a
step runs in a process of its own, since an allocator's peak cannot be reset. On a GPU a second
table has the steps that use host memory, beside the same steps with more room on the device.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from statistics import mean, median
from typing import Any

import jax
import numpy as np

import ebb
import oversized
from export import training_step
from models import MEDIUM, MODELS, Function, Tree

FORMS = ["plain", "expert", "fitted"]
MIB, GIB = 2**20, 2**30
# For each step that offloads: the workload, the budget, and the host budget. Without a host budget,
# the optimizer's state is on the host.
OFFLOADS = {
    "long_lm, 19 GiB": ("long_lm", 19 * GIB, 32 * GIB),
    "long_lm on 262,144 tokens, 72 GiB": ("long_lm_262144", 72 * GIB, 128 * GIB),
    "llama with its state on the host, 56 GiB": ("llama", 56 * GIB, 0),
}
# As `ebb.jit` does: otherwise XLA:CPU undoes `jax.checkpoint`, and XLA:GPU adds its own.
DISABLED = {"cpu": "cse_barrier_expander", "gpu": "rematerialization"}


def build(name: str, expert: bool) -> tuple[Function, Tree]:
    on_cpu = jax.default_backend() == "cpu"
    if name not in MODELS:
        return oversized.find_builder(name)("medium" if on_cpu else "full", expert)
    model = MEDIUM[name] if on_cpu else MODELS[name]
    return training_step(model, False, jax.checkpoint if expert else lambda block: block)


def put_on_host(shape: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
    host = jax.sharding.SingleDeviceSharding(jax.devices()[0], memory_kind="pinned_host")
    return jax.ShapeDtypeStruct(shape.shape, shape.dtype, sharding=host)


def make_array(shape: jax.ShapeDtypeStruct, seed: int) -> jax.Array:
    """Positive, as optimizer state must be."""
    if np.issubdtype(shape.dtype, np.integer):
        return jax.random.randint(jax.random.key(seed), shape.shape, 0, 8, shape.dtype)
    return jax.random.uniform(jax.random.key(seed), shape.shape, shape.dtype, 0.001, 0.02)


def measure(name: str, form: str, budget: int, host_budget: int, steps: int) -> dict[str, Any]:
    step, shapes = build(name, form == "expert")
    options = {"xla_disable_hlo_passes": DISABLED[jax.default_backend()]}
    jitted: Any = jax.jit(step, donate_argnums=(0, 1), compiler_options=options)
    if form == "fitted":
        jitted = ebb.jit(step, budget=budget, donate_argnums=(0, 1))
    elif form == "offloaded":
        jitted = ebb.jit(
            step, budget=budget, host_budget=host_budget or None, donate_argnums=(0, 1)
        )
        if not host_budget:
            shapes = shapes[0], jax.tree.map(put_on_host, shapes[1]), *shapes[2:]
    compiled = jitted.lower(*shapes).compile()
    sizes = compiled.memory_analysis()
    results = sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    figures = {"peak": sizes.argument_size_in_bytes + results + sizes.temp_size_in_bytes}
    limit = (jax.devices()[0].memory_stats() or {}).get("bytes_limit")
    if limit and figures["peak"] > limit:
        return figures

    leaves, tree = jax.tree.flatten(shapes)
    arrays = [
        jax.device_put(make_array(leaf, seed), leaf.sharding) for seed, leaf in enumerate(leaves)
    ]
    args = list(jax.tree.unflatten(tree, arrays))
    del arrays
    seconds = []
    for _ in range(steps + 1):
        start = time.perf_counter()
        args[:2] = jax.block_until_ready(compiled(*args))[:2]
        seconds.append(time.perf_counter() - start)
    seen = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    return figures | {"seconds": median(seconds[1:]), "seen": seen}


def call(*arguments: object) -> dict[str, Any]:
    command = [sys.executable, __file__, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout) if done.returncode == 0 else {}


def describe(figures: dict[str, Any]) -> str:
    if "seconds" not in figures:
        return f"does not fit ({figures['peak'] / MIB:.0f} MiB)" if figures else "failed"
    seen = f", {figures['seen'] / MIB:.0f} MiB seen" if figures["seen"] else ""
    return f"{1000 * figures['seconds']:.0f} ms, {figures['peak'] / MIB:.0f} MiB{seen}"


def print_offloads(device: str, names: list[str], steps: int) -> bool:
    """Returns whether all ran. The peer has all of the device, and no host memory."""
    print(f"\n| On {device} | With the host | Within 72 GiB, without it |\n{'|---' * 3}|")
    have_run = True
    for title, (name, budget, host) in OFFLOADS.items():
        if any(name.startswith(wanted) for wanted in names):
            common = name, f"--steps={steps}"
            ours = call(*common, "--form=offloaded", f"--budget={budget}", f"--host-budget={host}")
            peer = call(*common, "--form=fitted", f"--budget={72 * GIB}")
            print(f"| {title} | {describe(ours)} | {describe(peer)} |", flush=True)
            have_run &= "seconds" in ours
    return have_run


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/time-steps", description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads; by default all")
    parser.add_argument("--steps", type=int, default=5, help="how many steps a median is of")
    parser.add_argument("--form", choices=[*FORMS, "offloaded"], help=argparse.SUPPRESS)
    parser.add_argument("--budget", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--host-budget", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.form:
        budgets = options.budget, options.host_budget
        print(json.dumps(measure(options.names[0], options.form, *budgets, options.steps)))
        return 0

    # This process must leave the card's memory to the others.
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    probe = [sys.executable, "-c", "import jax; print(jax.devices()[0].device_kind)"]
    device = subprocess.check_output(probe, env=environment, text=True).strip()
    known = [*oversized.MODELS, *(MEDIUM if device == "cpu" else MODELS)]
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"on {device}, {unknown[0]} is not one of {', '.join(known)}")

    print(f"| On {device} | Plain | Expert | Fitted | Time, fitted ÷ expert |\n{'|---' * 5}|")
    ratios, names = [], options.names or known
    for name in names:
        common = name, f"--steps={max(options.steps, 1)}"
        plain, expert = (call(*common, f"--form={form}") for form in FORMS[:2])
        # The guarantee also counts a module's constants, which XLA's figure leaves out.
        fitted = (
            call(*common, "--form=fitted", f"--budget={expert['peak'] + 4096}") if expert else {}
        )
        ratio = ""
        if "seconds" in expert and "seconds" in fitted:
            ratios.append(fitted["seconds"] / expert["seconds"])
            ratio = f"{ratios[-1]:.2f}"
        cells = " | ".join(map(describe, (plain, expert, fitted)))
        print(f"| `{name}` | {cells} | {ratio} |", flush=True)
    if ratios:
        print(f"| Mean | | | | {mean(ratios):.2f} |")
    have_run = device == "cpu" or print_offloads(device, names, max(options.steps, 1))
    return int(len(ratios) < len(names) or not have_run)


if __name__ == "__main__":
    sys.exit(main())
