"""Runs ebb-run in one process, or as MPI ranks on this machine."""

import json
import subprocess

import pytest


class Job:
    """Runs ebb-run in a folder of its own; under mpirun if there is a transport."""

    def __init__(self, ranks, ebb_run, transport):
        self.ranks, self.transport, self.folder = ranks, transport, ranks.folder
        self.ebb_run = ranks.add(ebb_run) if transport else ebb_run

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def attempt(self, text, *flags, size=3):
        command = [self.ebb_run, self.write("step.mlir", text), "--num-threads=2", *flags]
        if self.transport:
            return self.ranks.run("-n", str(size), *command, transport=self.transport)
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=300)

    def run(self, text, *flags, size=3):
        done = self.attempt(text, "--summary=s.json", *flags, size=size)
        assert done.returncode == 0, done.stderr
        return done

    def peaks(self):
        return {one["device"]: one["peak_bytes"] for one in self.read("s.json").get("devices", [])}


def over(*transports):
    """Gives the fixture `job` each of these; None stands for one process."""
    return pytest.mark.parametrize("job", transports, indirect=True)
