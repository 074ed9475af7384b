"""The wheel that `scripts/wheel` leaves in the build folder runs by itself."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel

C_LIBRARY = r"(ld-linux.*|lib(c|dl|m|mvec|pthread|rt))\.so.*"
PROGRAM = """
import jax, ebb, steps
step = steps.make_step()
assert steps.peak(ebb.jit(step, budget=700_000), *steps.make_shapes()) <= 700_000
print(ebb.__file__)
"""


def test_it_needs_nothing_but_the_c_library(request, tmp_path):
    (wheel,) = Path(request.config.getoption("build")).glob("dist/ebb-*.whl")
    site = tmp_path / "a site"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--target", site, wheel], check=True)

    def run(*command, **options):
        environment = {"PYTHONPATH": f"{site}:{Path(__file__).parent}", "PATH": os.defpath}
        environment |= {"HOME": str(tmp_path), "JAX_PLATFORMS": "cpu"}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, **options)

    for tool in (site / "ebb_tools/bin").iterdir():
        for name, path in re.findall(r"(\S+) => (.*)", run("ldd", tool)):
            assert path.startswith(str(site)) or re.fullmatch(C_LIBRARY, name), (tool, name, path)
    for script in (site / "bin").iterdir():
        assert script.name in run(script, "--help")
    module = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }"
    assert "@main" in run(site / "bin/ebb-opt", input=module)
    run(site / "bin/ebb-run", "-", input=module)
    assert run(sys.executable, "-B", "-c", PROGRAM).startswith(str(site))
    assert all((site / f"ebb/{name}.txtpb").is_file() for name in ("a100", "b200", "h100"))
