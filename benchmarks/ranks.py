"""Starts MPI ranks on this machine alone, for the benchmark and the tests."""

import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SHARED_MEMORY, LOOPBACK = "vader", "tcp"


class Ranks:
    """Runs commands in `folder`. mpirun will not run as root, so root runs them as nobody."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        if self.user:
            os.chown(folder, self.user.pw_uid, self.user.pw_gid)

    def add(self, program: str | Path) -> str:
        """Returns a path to `program` that the ranks can reach."""
        return str(shutil.copy(program, self.folder) if self.user else program)

    def start(self, *words: str, transport: str = SHARED_MEMORY) -> subprocess.Popen[str]:
        settings = {
            "pml": "ob1",
            "osc": "sm",
            "btl": f"self,{transport}",
            "btl_tcp_if_include": "lo",
            "oob_tcp_if_include": "lo",
            "rmaps_base_oversubscribe": "1",
        }
        environment = os.environ | {f"OMPI_MCA_{key}": value for key, value in settings.items()}
        # Open MPI does not free all that it allocates.
        environment["ASAN_OPTIONS"] = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
        environment["HOME"] = environment["TMPDIR"] = str(self.folder)
        return subprocess.Popen(
            ["mpirun", *words],
            cwd=self.folder,
            env=environment,
            user=self.user.pw_uid if self.user else None,
            group=self.user.pw_gid if self.user else None,
            extra_groups=[] if self.user else None,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *words: str, transport: str = SHARED_MEMORY) -> subprocess.CompletedProcess[str]:
        return finish(self.start(*words, transport=transport))


def finish(job: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
    try:
        output, errors = job.communicate(timeout=300)
    finally:
        job.terminate()  # mpirun takes its ranks with it.
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)


@contextmanager
def local_ranks() -> Iterator[Ranks]:
    with tempfile.TemporaryDirectory() as folder:
        yield Ranks(Path(folder))
