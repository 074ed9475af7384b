"""The rows on remote calls: their latency and bandwidth, beside a plain MPI ping-pong."""

import json
import os
import shutil
import subprocess

from bench import HERE, Bench, say
from ranks import LOOPBACK, SHARED_MEMORY, Ranks, local_ranks
from row import Row, Rows

ROUNDS = 12
LARGE = 64 << 20
# The argument is donated, so the callee computes and copies nothing.
ECHO = f"""
!t = tensor<{LARGE}xi8>
func.func private @echo(%x: !t {{tf.aliasing_output = 0 : i32}}) -> !t {{
  return %x : !t
}}
func.func @main(%x: !t) -> !t {{
  %y = ebb.remote_call @echo on "cpu:1" (%x) : (!t) -> !t
  return %y : !t
}}
"""
TRIPS = 200
EMPTY = f"""
func.func private @nothing() {{
  return
}}
func.func @main() {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %trips = arith.constant {TRIPS} : index
  scf.for %i = %zero to %trips step %one {{
    ebb.remote_call @nothing on "cpu:1" () : () -> ()
  }}
  return
}}
"""


def check(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def time_step(ranks: Ranks, ebb_run: str, module: str, transport: str | None) -> float:
    """The fastest step; in one process if there is no transport."""
    (ranks.folder / "step.mlir").write_text(module)
    summary = ranks.folder / f"{transport}.json"
    command = [
        ebb_run,
        str(ranks.folder / "step.mlir"),
        f"--steps={ROUNDS}",
        f"--summary={summary}",
    ]
    if transport:
        check(ranks.run("-n", "2", *command, transport=transport))
    else:
        check(subprocess.run(command, capture_output=True, text=True))
    return min(json.loads(summary.read_text())["step_seconds"])


def device_rows(bench: Bench, names: list[str]) -> Rows:
    if not shutil.which("mpicc"):
        raise SystemExit("these rows need Open MPI (Debian: libopenmpi-dev openmpi-bin)")
    with local_ranks() as ranks:
        ebb_run, peer = ranks.add(bench.ebb_run), str(ranks.folder / "ping_pong")
        compiler = {"OMPI_CC": shutil.which("clang-22") or "cc"}
        command = ["mpicc", "-O2", str(HERE / "ping_pong.c"), "-o", peer]
        subprocess.run(command, env=compiler | os.environ, check=True)

        def ping_pong(size: int, trips: int, transport: str) -> float:
            words = map(str, ["-n", 2, peer, size, trips, ROUNDS])
            return float(check(ranks.run(*words, transport=transport)))

        ways = ("one process", None), ("shared memory", SHARED_MEMORY), ("TCP loopback", LOOPBACK)
        for name, transport in ways:
            say("call over", name)
            call = time_step(ranks, ebb_run, EMPTY, transport) / TRIPS
            rate = 2 * LARGE / time_step(ranks, ebb_run, ECHO, transport)
            latency, bandwidth = f"{call * 1e6:.2f} µs", f"{rate / 1e9:.2f} GB/s"
            if transport:
                trip = ping_pong(0, TRIPS, transport)
                plain = 2 * LARGE / ping_pong(LARGE, 1, transport)
                latency += f", {call / trip:.2f} of MPI's {trip * 1e6:.2f}"
                bandwidth += f", {rate / plain:.2f} of MPI's {plain / 1e9:.2f}"
            yield Row("Round trip of an empty call", name, latency)
            yield Row("Bandwidth at 64 MiB each way", name, bandwidth)
