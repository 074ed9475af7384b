"""Options and fixtures of the end-to-end tests, which know ebb by its command line alone."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from ebb_opt import EbbOpt
from job import Job
from ranks import local_ranks

# JAX reads these when it is first imported.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "8"


def pytest_addoption(parser):
    parser.addoption("--build", default=Path(__file__).parents[2] / "build", help="build folder")
    parser.addoption("--seeds", type=int, default=24, help="number of random modules")
    parser.addoption("--first-seed", type=int, default=0, help="seed of the first random module")


@pytest.fixture(scope="session")
def paths(request):
    build = Path(request.config.getoption("build"))
    return json.loads((build / "test/EndToEnd/paths.json").read_text())


@pytest.fixture(scope="session")
def ebb(paths):
    return EbbOpt(paths["ebb-opt"])


@pytest.fixture(scope="session")
def toolkit():
    """Where `need_cuda_tools` of the scripts finds or puts it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    system = Path(os.environ.get("CUDA_ROOT", "/usr/local/cuda"))
    for folder in system, cache / "ebb/cuda-13.0/nvidia/cu13":
        if (folder / "bin/ptxas").exists():
            return folder
    pytest.skip(f"{system} has no ptxas; run scripts/test, or set CUDA_ROOT")


@pytest.fixture
def gpu(paths, toolkit, monkeypatch, tmp_path):
    """Puts the doubles in CUDA's place, and returns what reads the last process's counts."""
    log = tmp_path / "calls.txt"
    monkeypatch.setenv("LD_LIBRARY_PATH", paths["cuda-doubles"])
    monkeypatch.setenv("CUDA_ROOT", str(toolkit))
    monkeypatch.setenv("EBB_PTX_WITH_IR", "1")
    monkeypatch.setenv("EBB_DOUBLE_PTXAS", str(toolkit / "bin/ptxas"))
    monkeypatch.setenv("EBB_DOUBLE_LOG", str(log))
    return lambda: Counter(
        {name: int(count) for name, count in map(str.split, log.read_text().splitlines())}
    )


@pytest.fixture(scope="session")
def seeds(request):
    first = request.config.getoption("first_seed")
    return range(first, first + request.config.getoption("seeds"))


@pytest.fixture
def job(request, paths):
    transport = getattr(request, "param", None)
    if transport and not (paths["has-mpi"] and shutil.which("mpirun")):
        pytest.skip("needs a build with Open MPI (Debian: libopenmpi-dev openmpi-bin)")
    with local_ranks() as ranks:
        yield Job(ranks, paths["ebb-run"], transport)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """The flag of ebb-run for the CPU, and then for the doubles."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return f"--device={request.param}"
