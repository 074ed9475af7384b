"""`python -m ebb`, on each format of file."""

import collections
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend import mlir as converters
from jax.extend.mlir import ir
from jax.interpreters import mlir

import sharded_steps
from ebb.__main__ import main
from steps import assert_close, count_peak, descend, make_args, make_step, normal, peak

FORMATS = "text", "bytecode", "artifact", "exported", "hlo"
KEEP_PLAN = {"xla_disable_hlo_passes": "cse_barrier_expander"}


def save(kind, function, args):
    if kind in ("artifact", "exported"):
        exported = jax.export.export(function)(*args)
        return exported.mlir_module_serialized if kind == "artifact" else exported.serialize()
    lowered = function.lower(*args)
    if kind == "bytecode":
        buffer = io.BytesIO()
        lowered.compiler_ir().operation.write_bytecode(buffer)
        return buffer.getvalue()
    return lowered.as_text("hlo" if kind == "hlo" else "stablehlo", debug_info=True).encode()


def compile_file(kind, data, count=1):
    """Loads a file of that format and no other, without ebb."""
    from jax._src import compiler
    from jaxlib import _hlo, xla_client

    if kind == "exported":
        data = jax.export.deserialize(bytearray(data)).mlir_module_serialized
    if kind == "hlo":
        proto = _hlo.hlo_module_from_text(data.decode()).as_serialized_hlo_module_proto()
        data = converters.hlo_to_stablehlo(proto)
    options = compiler.get_compile_options(1, count, env_options_overrides=KEEP_PLAN)
    devices = xla_client.DeviceList(tuple(jax.devices()[:count]))
    with mlir.make_ir_context():
        if kind in ("artifact", "exported"):
            module = converters.deserialize_portable_artifact(data)
        else:
            assert data.startswith(b"ML\xefR") == (kind != "text")
            module = ir.Module.parse(data)
        return devices[0].client.compile_and_load(module, devices, options)


class Command:
    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *words):
        status = main(list(map(str, words)))
        self.out, self.err = self.capsys.readouterr()
        return status

    def peak(self, *words):
        assert self(*words) == 0, self.err
        return int(re.search(r"^peak memory.*?(\d+) (bytes\)|B$)", self.out, re.MULTILINE)[1])

    def refuses(self, data, message):
        Path("bad").write_bytes(data)
        assert self("fit", "bad", "--budget", "1GiB", "-o", "out") == 1
        assert re.search(message, self.err), self.err
        assert not self.out
        assert not Path("out").exists()


@pytest.fixture
def ebb(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture
def small():
    Path("small.mlir").write_bytes(save("text", jax.jit(jnp.sin), [normal(256)]))
    return "small.mlir"


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_reported_and_fitted(ebb, kind):
    step, args = jax.jit(make_step(), donate_argnums=0), make_args()
    Path("in").write_bytes(save(kind, step, args))
    constants = 64  # A few scalars, which XLA's figure leaves out.
    plain = peak(step, *args)
    assert plain <= ebb.peak("report", "in") <= plain + constants
    assert "weights" in ebb.out
    assert "steps.py:11" in ebb.out

    budget = int(0.7 * plain)
    assert ebb.peak("fit", "in", "--budget", budget, "-o", "out") <= budget
    executable = compile_file(kind, Path("out").read_bytes())
    figures = executable.get_compiled_memory_stats()
    assert figures.alias_size_in_bytes == sum(weight.nbytes for weight in args[0])
    assert figures.argument_size_in_bytes + figures.temp_size_in_bytes <= budget
    results = executable.execute(list(map(jnp.array, jax.tree.leaves(args))))
    assert_close(results, jax.tree.leaves(make_step()(*args)))


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_off_is_refused(ebb, kind):
    def step(x):
        return jax.lax.fori_loop(0, 3, lambda _, y: jnp.sin(y), x).sum()

    data = bytes(save(kind, jax.jit(step), [normal(8)])).rstrip(b"\n\0")
    sizes = {0, 3, 20, *range(len(data) - 1, 0, -len(data) // 12), data.find(b"ENTRY")} - {-1}
    for size in sizes:
        ebb.refuses(data[:size], r"^ebb: error: .*bad")


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name == "region per layer" else pytest.mark.thorough)
        for name in sharded_steps.STEPS
    ],
)
def test_shardings_come_through_every_format(ebb, name):
    step, args = jax.jit(sharded_steps.STEPS[name], donate_argnums=0), sharded_steps.make_args()
    plain = peak(step, *args)
    for kind in "text", "hlo", "exported":
        Path(kind).write_bytes(save(kind, step, args))
        assert plain <= ebb.peak("report", kind) <= plain + 256
        assert "on each of 4" in ebb.out
        assert "counts whole" not in ebb.out or name == "partly manual"


def test_a_sharded_export_is_fitted_and_called(ebb):
    step, args = jax.jit(sharded_steps.STEPS["automatic"]), sharded_steps.make_args()
    Path("in").write_bytes(save("exported", step, args))
    budget = int(0.75 * peak(step, *args))
    assert ebb.peak("fit", "in", "--budget", budget, "-o", "out") <= budget
    loaded = jax.export.deserialize(bytearray(Path("out").read_bytes()))
    compiled = jax.jit(loaded.call).lower(*args).compile(KEEP_PLAN)
    assert count_peak(compiled) <= budget
    assert_close(compiled(*args), step(*args))


def test_an_export_keeps_its_own_types_and_its_gradient(ebb, tmp_path):
    """The command has a process of its own, where the type is not registered."""
    state = collections.namedtuple("State", "weights key")
    jax.export.register_namedtuple_serialization(state, serialized_name="tests.State")

    def step(given, *, x, unused):
        weights, loss = make_step()(given.weights, x + jax.random.normal(given.key, x.shape))
        return state(weights, given.key + 1), loss

    weights, x = make_args()
    given, others = state(weights, jax.random.PRNGKey(0)), {"x": x, "unused": 1}
    Path("in").write_bytes(jax.export.export(jax.jit(step))(given, **others).serialize(1))
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2] / "python")}
    command = [sys.executable, "-B", "-m", "ebb", "fit", "in", "--budget", "75", "%", "-o", "out"]
    subprocess.run(command, env=environment, check=True)
    loaded = jax.export.deserialize(bytearray(Path("out").read_bytes()))
    assert "optimization_barrier" in loaded.mlir_module()
    assert loaded.has_vjp()
    assert_close(loaded.call(given, **others), step(given, **others))


def test_an_export_for_several_platforms_is_fitted_for_one(ebb):
    def layer(w, x):
        return x + jnp.tanh(x @ w) * jnp.linalg.cholesky(jnp.eye(2) + w[0, 0] ** 2)[0, 0]

    step, args, platforms = jax.jit(make_step(layer)), make_args(), ("tpu", "cuda", "cpu")
    Path("in").write_bytes(jax.export.export(step, platforms=platforms)(*args).serialize())
    plain = peak(step, *args)
    assert ebb.peak("report", "in") == pytest.approx(plain, rel=0.01)
    assert ebb("fit", "in", "--budget", int(0.8 * plain), "-o", "out") == 0
    loaded = jax.export.deserialize(bytearray(Path("out").read_bytes()))
    assert loaded.platforms == platforms
    assert "cusolver" in loaded.mlir_module()
    compiled = jax.jit(loaded.call).lower(*args).compile(KEEP_PLAN)
    assert count_peak(compiled) <= 0.8 * plain
    assert_close(compiled(*args), step(*args))


def test_an_export_for_another_platform_gets_a_warning(ebb):
    Path("in").write_bytes(jax.export.export(jax.jit(jnp.sin), platforms=["cuda"])(1.0).serialize())
    assert ebb("report", "in") == 0
    assert "--device h100" in ebb.err


def test_odd_signatures(ebb):
    def step(x, flags, z, key):
        jax.debug.print("{}", x.sum(), ordered=True)
        return x.astype(jnp.float8_e4m3fn), ~flags, z * 2, jax.random.split(key)

    with jax.enable_x64(True):
        args = np.ones(64), np.ones(64, bool), np.ones(64, np.complex64), jax.random.key(0)
        plain = peak(jax.jit(step), *args)
        Path("in").write_bytes(save("text", jax.jit(step), args))
    assert plain <= ebb.peak("report", "in") <= plain + 64


def test_loops_of_hlo_are_fitted_and_written_as_text(ebb):
    def loss(weights, x):
        return jax.lax.scan(lambda h, w: (h + jnp.tanh(h @ w), None), x, weights)[0].mean()

    step, args = jax.jit(descend(loss)), (normal(16, 32, 32), normal(256, 32))
    Path("in.hlo").write_bytes(save("hlo", step, args))
    assert ebb.peak("fit", "in.hlo", "--budget=50%", "-o", "out.mlir") <= 0.51 * peak(step, *args)
    results = compile_file("text", Path("out.mlir").read_bytes()).execute(
        list(map(jnp.array, args))
    )
    assert_close(results, list(step(*args)))


def test_wrong_files_are_refused(ebb):
    lowered = jax.jit(lambda x: jnp.sin(x) + np.arange(64.0)).lower(normal(64))
    archive = io.BytesIO()
    np.savez(archive, x=normal(8))
    sizes = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    nested = b"module attributes {a.b = " + b"[" * 100_000 + b"]" * 100_000 + b"} {}"
    call = b"""func.func @main() {
      stablehlo.custom_call @%s() {has_side_effect = true} : () -> ()
      return
    }"""
    for data, message in [
        (archive.getvalue(), "none of these: StableHLO"),
        (b'{"nodes": []}', r"bad:1:\d+: error"),
        (b"func.func @other() { return }", "no function @main"),
        (nested, "nests more than"),
        (lowered.compile().as_text().encode(), "optimized already"),
        (lowered.compiler_ir("hlo").as_hlo_text().encode(), "leaves out the values"),
        (save("exported", jax.jit(jnp.sin), [sizes]), r"tensor<\?xf32>, and memory depends"),
        (call % b"__cudnn$fmhaSoftmax", "(?s)XLA cannot compile.*--device"),
        (call % b"CustomSPMDPartitioning", "custom_partitioning"),
    ]:
        ebb.refuses(data, message)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", ["text", "hlo"])
def test_text_from_windows(ebb, small, kind, encoding):
    text = save(kind, jax.jit(jnp.sin), [normal(256)]).decode()
    Path("in").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert ebb.peak("report", "in") == 2 * 256 * 4


def test_a_parameter_is_donated_on_request(ebb, small):
    assert ebb.peak("fit", small, "--budget=1kib", "--donate-argnums=(0,)", "-o", "out") == 1024
    figures = compile_file("text", Path("out").read_bytes()).get_compiled_memory_stats()
    assert figures.alias_size_in_bytes == 1024
    assert ebb("report", small, "--donate-argnums=0,1") == 1
    assert "no parameter 1" in ebb.err


def test_a_budget_needs_no_quotes(ebb, small):
    for words in ["--budget", "40", "GiB", small], [small, "--budget=40", "gib"]:
        assert ebb("report", *words) == 0
        assert "40.00 GiB" in ebb.out
    assert ebb("report", small, "--budget", "40 gigs") == 1
    assert '"40GiB"' in ebb.err
    assert ebb("fit", small, "-o", "out") == 1
    assert "--budget 8GiB" in ebb.err


def test_nothing_is_written_on_a_miss_or_over_an_input(ebb, small):
    text = Path(small).read_text()
    Path("out").write_text("old")
    for words, message in [
        (["--budget=100", "-o", "out", "--html", "page"], "cannot fit small.mlir"),
        (["--budget=1GiB", "-o", "out", "--html", f"./{small}"], "also the module"),
        (["--budget=1GiB", "-o", "out", "--html", "out"], "also the output of -o"),
        (["--budget=1GiB", "-o", "out", "--html", "missing/page"], "no such folder"),
    ]:
        assert ebb("fit", small, *words) == 1
        assert message in ebb.err
    assert (Path(small).read_text(), Path("out").read_text()) == (text, "old")
    assert not Path("page").exists()
    assert ebb("report", small, "--html", "page") == 0
    assert "<html" in Path("page").read_text()
