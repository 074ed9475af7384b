"""Configures lit. `config` and `lit_config` are lit's; CMake fills in the paths."""

import os
import subprocess

import lit.formats

config.name = "ebb"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".test"]
config.excludes = ["EndToEnd", "Inputs", "unit"]
config.test_source_root = os.path.dirname(__file__)

# ebb-opt, then FileCheck, not, count, split-file, mlir-opt and mlir-runner.
config.environment["PATH"] = os.pathsep.join(
    [config.ebb_tools_dir, config.llvm_tools_dir, config.environment["PATH"]]
)
config.environment["JAX_PLATFORMS"] = "cpu"
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

config.substitutions += [
    ("%python", f'"{config.python}"'),
    ("%ebb_source_dir", config.ebb_source_dir),
    ("%ebb_runtime", f"{config.ebb_tools_dir}/../lib/libebb_runtime.so"),
    ("%mlir_c_runner_utils", f"{config.llvm_lib_dir}/libmlir_c_runner_utils.so"),
    ("%mlir_runner_utils", f"{config.llvm_lib_dir}/libmlir_runner_utils.so"),
]

# mlir-runner cannot load a library that needs a sanitizer's runtime.
if "-fsanitize" in config.cxx_flags:
    config.available_features.add("sanitizers")

FIND_JAX = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('jax'))"
if subprocess.run([config.python, "-c", FIND_JAX], check=False).returncode == 0:
    config.available_features.add("jax")
else:
    lit_config.note(
        f"tests with 'REQUIRES: jax' are skipped: {config.python} has no JAX "
        "(run scripts/test, or configure with -DPython3_EXECUTABLE=...)"
    )
