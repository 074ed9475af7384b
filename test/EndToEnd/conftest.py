"""Options and fixtures of the end-to-end tests, which know ebb by its command line alone."""

import json
import os
from pathlib import Path

import pytest

from ebb_opt import EbbOpt

# JAX reads these when it is first imported.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"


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
def seeds(request):
    first = request.config.getoption("first_seed")
    return range(first, first + request.config.getoption("seeds"))
