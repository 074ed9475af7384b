"""Fixtures of the tests of the Python package."""

import os
from pathlib import Path

import pytest

# JAX reads these when it is first imported.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
# This spares LLVM's time, and leaves XLA's buffers as they are.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"


def pytest_addoption(parser):
    parser.addoption("--build", default=Path(__file__).parents[2] / "build", help="build folder")


@pytest.fixture(autouse=True)
def environment(request, monkeypatch, tmp_path):
    build = Path(request.config.getoption("build")).resolve()
    monkeypatch.setenv("EBB_OPT", str(build / "bin/ebb-opt"))
    monkeypatch.setenv("EBB_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def compiles():
    """The names of the modules that XLA compiles, as JAX itself reports them."""
    import jax

    names = []

    def listen(event, _, fun_name="", **__):
        if event == "/jax/core/compile/backend_compile_duration":
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield names
    jax.monitoring.unregister_event_duration_listener(listen)
