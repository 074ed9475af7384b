"""RNNs under ebb-run, against JAX's plain LSTM and against cuDNN's recorded vectors."""

import json
import re
import struct
import subprocess
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import rnn
from jax.interpreters import mlir
from jaxlib import gpu_rnn

CASES = json.loads((Path(__file__).parents[1] / "Rnn/Inputs/rnn-vectors.json").read_text())["cases"]
BATCH, STEPS, WIDTH = 3, 6, 8
DEVICES = ["cpu", "cuda"]


@pytest.fixture
def run(paths, tmp_path, gpu, monkeypatch):
    """Runs a module, and returns the process with its results and its peak. CUDA is the double."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))

    def run_module(text, *flags, inputs=(), num_results=0, status=0):
        for index, array in enumerate(inputs):
            np.save(tmp_path / f"in{index}.npy", array)
        outputs = [f"out{index}.npy" for index in range(num_results)]
        flags += tuple(f"--inputs=in{index}.npy" for index in range(len(inputs)))
        flags += tuple(f"--outputs={name}" for name in outputs)
        (tmp_path / "module.mlir").write_text(text)
        done = subprocess.run(
            [paths["ebb-run"], "module.mlir", "--summary=summary.json", *flags],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        if status == 0:
            done.results = [np.load(tmp_path / name) for name in outputs]
            done.peak = json.loads((tmp_path / "summary.json").read_text())["peak_bytes"]
        return done

    return run_module


def ask_for_sizes(inputs, hidden, layers, batch, steps, dropout, bidirectional, tf32):
    """Stands in for cuDNN, whose reserve for an LSTM has this size."""
    return 1 << 16, 256 + 4 * batch * steps * hidden * (1 + bidirectional) * (6 * layers - 1)


@pytest.fixture(scope="module")
def export():
    """Exports a function for a GPU, by JAX's own lowering of its LSTM."""
    plugin = SimpleNamespace(build_rnn_descriptor=partial(struct.pack, "<5if2i2Q"))
    gpu_rnn.compute_rnn_workspace_reserve_space_sizes = ask_for_sizes
    for primitive, lower in [
        (rnn.rnn_fwd_p, gpu_rnn._rnn_fwd_lowering),
        (rnn.rnn_bwd_p, gpu_rnn._rnn_bwd_lowering),
    ]:
        mlir.register_lowering(primitive, partial(lower, plugin, "cu"), platform="cuda")
    return lambda f, *args: jax.jit(f).trace(*args).lower(lowering_platforms=("cuda",)).as_text()


def plain_lstm(x, h, c, weights, lengths, *sizes):
    inputs, hidden, layers, _, bidirectional = sizes
    parts = rnn.unpack_lstm_weights(weights, inputs, hidden, layers, bidirectional)
    return rnn.lstm_ref(x, h, c, *parts, lengths, *sizes)


def stacked(lstm, weights, x, lengths):
    """The gradient of four blocks of one layer, each in a function of its own."""
    state = jnp.zeros((1, BATCH, WIDTH))
    block = jax.jit(lambda x, w, n: lstm(x, state, state, w, n, WIDTH, WIDTH, 1, 0.0, False)[0])

    def loss(weights):
        y = x
        for w in weights:
            y = block(y, w, lengths)
        return jnp.sum(y * y)

    return jax.value_and_grad(loss)(weights)


def scanned(lstm, weights, x, lengths):
    """The reserves go through a stack, and the states have gradients."""

    def block(carry, w):
        y, h, c = lstm(*carry, w, lengths, WIDTH, WIDTH // 2, 2, 0.0, True)
        return (y, h, c), None

    def loss(weights):
        state = jnp.full((4, BATCH, WIDTH // 2), 0.25)
        y, h, c = jax.lax.scan(block, (x, state, -state), weights)[0]
        return jnp.sum(y * y) + jnp.sum(h * c)

    return jax.value_and_grad(loss)(weights)


def draw_arguments(model, lengths):
    sizes = (WIDTH, 1, False) if model is stacked else (WIDTH // 2, 2, True)
    random = np.random.default_rng(0)
    shapes = [(4, rnn.get_num_params_in_lstm(WIDTH, *sizes)), (BATCH, STEPS, WIDTH)]
    floats = [random.uniform(-0.6, 0.6, shape).astype(np.float32) for shape in shapes]
    return [*floats, np.array(lengths, np.int32)]


@pytest.mark.parametrize("model, lengths", [(stacked, [6, 6, 6]), (scanned, [2, 6, 5])])
def test_jax_lstm_runs_as_it_is_converted_and_fitted(ebb, run, export, model, lengths):
    arguments = draw_arguments(model, lengths)
    expected = jax.jit(partial(model, plain_lstm))(*arguments)
    exported = export(partial(model, rnn.lstm), *arguments)
    converted = ebb.run(exported, "--ebb-convert-rnn")
    assert "cudnn_rnn" in exported and "cudnn_rnn" not in converted
    fitted = [ebb.fit(text, "min", "target=ebb") for text in (exported, converted)]
    assert re.search(r"ebb.rnn_forward.*ebb.recomputed", fitted[1])
    for text in [exported, converted, *fitted]:
        for device in DEVICES:
            done = run(text, f"--device={device}", "--steps=2", inputs=arguments, num_results=2)
            assert done.peak == ebb.peak(text, "target=ebb")
            for ours, theirs in zip(done.results, expected, strict=True):
                np.testing.assert_allclose(ours, theirs, atol=2e-5)


def write_case(case, attributes=""):
    """Returns a module that runs a recorded case, its arguments, and its expected results."""
    dtype = {"half": np.float16, "float": np.float32, "double": np.float64}[case["dataType"]]
    directions = 1 + (case["dirMode"] == "BIDIRECTIONAL")
    rows = (case["maxSeqLength"], case["batchSize"])
    if case["layout"].startswith("BATCH"):
        rows, attributes = rows[::-1], ", ".join(filter(None, ["batch_major", attributes]))
    state = (case["numLayers"] * directions, case["batchSize"], case["hiddenSize"])
    shapes = {"x": (*rows, -1), "y": (*rows, -1), "w": (-1,)}
    arrays = {
        name: np.array(values, dtype).reshape(shapes.get(name.removeprefix("d"), state))
        for name, values in {**case["inputs"], **case["outputs"]}.items()
    }
    arrays["n"] = np.array(case["seqLengths"], np.int32)
    reserve = 256 + (6 * case["numLayers"] + 1) * arrays["y"].nbytes
    arrays["r"] = np.zeros(reserve + -reserve % 16, np.int8)

    def spell(names, form):
        def get_type(array):
            element = f"{array.dtype.kind}{8 * array.itemsize}"
            return f"tensor<{'x'.join(map(str, array.shape))}x{element}>"

        present = [name for name in names.split() if name in arrays]
        return ", ".join(form.format(name=name, type=get_type(arrays[name])) for name in present)

    values, types = partial(spell, form="%{name}"), partial(spell, form="{type}")
    inputs, outputs = "x w hx cx n dy dhy dcy", "y hy cy dx dw dhx dcx"
    cell = case["cellMode"].removeprefix("RNN_").lower()
    network = f"{cell} %x, %w state({values('hx cx')}) lengths(%n)"
    text = f"""func.func @main({spell(inputs, "%{name}: {type}")}) -> ({types(outputs)}) {{
      {values("y hy cy r")} = ebb.rnn_forward {network} {{{attributes}}}
          : ({types("x w hx cx n")}) -> ({types("y hy cy r")})
      {values("dx dw dhx dcx")} = ebb.rnn_backward {network} saved(%y, %r)
          gradients({values("dy dhy dcy")}) {{{attributes}}}
          : ({types("x w hx cx n y r dy dhy dcy")}) -> ({types("dx dw dhx dcx")})
      return {values(outputs)} : {types(outputs)}
    }}"""
    return text, *(
        [arrays[name] for name in names.split() if name in arrays] for names in (inputs, outputs)
    )


def find_case(name):
    return next(case for case in CASES if case["name"] == name)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "name, tolerance",
    [
        ("lstm-2bi-batchmajor-double", 1e-13),
        ("lstm-2bi-empty-double", 1e-13),
        ("relu-2bi-full-double", 1e-13),
        ("tanh-1uni-uneven-double", 1e-13),
        ("gru-1uni-full-float", 2e-6),
        ("gru-2bi-uneven-half", 4e-3),
    ],
)
def test_ops_give_the_recorded_vectors(run, device, name, tolerance):
    text, inputs, expected = write_case(find_case(name))
    done = run(text, f"--device={device}", inputs=inputs, num_results=len(expected))
    for ours, theirs in zip(done.results, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def read_table(done):
    """Returns the workspace and the remark of each algorithm."""
    rows = re.findall(r"^  (\S+) +\S+ +\S+ +(\d+) +\d+ *(.*)$", done.stderr, re.MULTILINE)
    return {name: (int(workspace), remark) for name, workspace, remark in rows}


@pytest.mark.parametrize("device", DEVICES)
def test_slots_decide_which_algorithms_run_and_grow_with_the_budget(ebb, run, tmp_path, device):
    case, flags = find_case("lstm-1uni-full-float"), [f"--device={device}", "--rnn-cache="]
    table = read_table(run(write_case(case)[0], *flags))
    (default, (least, _)), (other, (most, _)) = list(table.items())[:2]
    assert not (tmp_path / "ebb").exists()

    tight, inputs, _ = write_case(case, f"workspace_bytes = {max(least, most // 4 + 1)}")
    table = read_table(run(tight, *flags))
    assert "chosen" in table[default][1] and table[other][1] == "does not fit"
    error = run(tight, *flags, f"--rnn-algorithm={other}", inputs=inputs, status=1).stderr
    assert f"module.mlir:2: cannot use the algorithm {other}: it needs a workspace of" in error

    peak = ebb.peak(tight, "target=ebb")
    grown = ebb.fit(tight, peak + 4 * most, "target=ebb")
    assert read_table(run(grown, *flags))[other][1] in ("", "chosen")
    for budget in (peak, peak + least):
        assert budget - least / 2 < run(ebb.fit(grown, budget, "target=ebb"), *flags).peak <= budget

    too_small = write_case(case, "workspace_bytes = 16")[0]
    assert (
        f"{default} needs a workspace of {least} bytes" in run(too_small, *flags, status=1).stderr
    )


@pytest.mark.parametrize("device", DEVICES)
def test_an_emitted_program_draws_the_same_lengths_and_agrees(run, paths, tmp_path, device):
    text, _, results = write_case(find_case("lstm-2bi-uneven-float"))
    run(text, "--seed=2", num_results=len(results))
    emit = [paths["ebb-run"], "module.mlir", "--emit=program", f"--device={device}"]
    subprocess.run(emit, cwd=tmp_path, check=True)
    expected = [f"--expected=out{index}.npy" for index in range(len(results))]
    launch = ["program/run", "--seed=2", *expected]
    done = subprocess.run(launch, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "chosen" in done.stderr, done.stderr


def write_stages(forward, backward, attributes=""):
    """A GRU whose passes are remote calls on two devices. The attributes are the backward's."""
    given = "%x: !x, %w: !w, %h: !h"
    return f"""
    !x = tensor<5x3x2xf32>  !y = tensor<5x3x4xf32>  !h = tensor<1x3x4xf32>
    !w = tensor<96xf32>  !r = tensor<2720xi8>
    func.func private @forward({given}) -> (!y, !r) {{
      %y, %hy, %r = ebb.rnn_forward gru %x, %w state(%h) : (!x, !w, !h) -> (!y, !h, !r)
      return %y, %r : !y, !r
    }}
    func.func private @backward({given}, %y: !y, %r: !r) -> !w {{
      %dx, %dw, %dh = ebb.rnn_backward gru %x, %w state(%h) saved(%y, %r) gradients(%y, %h)
          {{{attributes}}} : (!x, !w, !h, !y, !r, !y, !h) -> (!x, !w, !h)
      return %dw : !w
    }}
    func.func @main({given}) -> !w {{
      %y, %r = ebb.remote_call @forward on "{forward}" (%x, %w, %h) : (!x, !w, !h) -> (!y, !r)
      %dw = ebb.remote_call @backward on "{backward}" (%x, %w, %h, %y, %r)
          : (!x, !w, !h, !y, !r) -> !w
      return %dw : !w
    }}"""


@pytest.mark.parametrize("device", ["cpu:1", "cuda:0"])
def test_passes_in_two_remote_calls_use_one_algorithm(run, device):
    roomy = run(write_stages(device, device), num_results=1)
    (default, (least, _)), (other, _) = list(read_table(roomy).items())[:2]
    tight = run(write_stages(device, device, f"workspace_bytes = {least}"), num_results=1)
    assert tight.stderr.count("chosen") == 1
    table = read_table(tight)
    assert "chosen" in table[default][1] and "does not fit" in table[other][1]
    np.testing.assert_allclose(tight.results[0], roomy.results[0], atol=1e-5)


@pytest.mark.parametrize("forward", ["cpu:1", "cuda:1"])
def test_a_gpu_refuses_the_reserve_of_another_device(run, forward):
    error = run(write_stages(forward, "cuda:0"), status=1).stderr
    assert re.search(r"@backward on cuda:0: .*module.mlir:9: the reserve is not from", error)


def test_drawn_lengths_are_cut_for_a_remote_callee(run):
    text, _, results = write_case(find_case("gru-1uni-full-float"))
    given, types = re.match(r"func.func @main\((.*)\) -> (.*) {", text).groups()
    names, operands = (", ".join(re.findall(form, given)) for form in (r"%\w+", r"tensor<.*?>"))
    returned = ", ".join(f"%r{index}" for index in range(len(results)))
    remote = f"""{text.replace("@main", "private @network")}
    func.func @main({given}) -> {types} {{
      {returned} = ebb.remote_call @network on "cpu:1" ({names}) : ({operands}) -> {types}
      return {returned} : {types[1:-1]}
    }}"""
    for seed in range(3):
        flags = f"--seed={seed}", "--rnn-algorithm=by-step"
        ours, theirs = (run(one, *flags, num_results=len(results)) for one in (remote, text))
        np.testing.assert_equal(ours.results, theirs.results)


def test_uneven_lengths_fall_back_to_the_default(run):
    text, inputs, expected = write_case(find_case("lstm-2bi-uneven-float"))
    flags = ["--device=cuda", "--rnn-algorithm=persist-dynamic"]
    done = run(text, *flags, inputs=inputs, num_results=len(expected))
    for ours, theirs in zip(done.results, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-6)


@pytest.mark.parametrize("function", ["cudnnRNNForward", "cudnnRNNBackwardWeights_v8"])
def test_a_failure_of_cudnn_ends_the_run(run, monkeypatch, function):
    monkeypatch.setenv("EBB_DOUBLE_FAIL", function)
    text = write_case(find_case("gru-1uni-full-float"))[0]
    for algorithm in ("", "standard"):
        done = run(text, "--device=cuda", f"--rnn-algorithm={algorithm}", status=1)
        assert f"{function} failed with CUDNN_STATUS_EXECUTION_FAILED" in done.stderr


def test_a_second_run_reads_the_cache(run, tmp_path):
    text = write_case(find_case("gru-1uni-full-float"))[0]
    first, second = read_table(run(text)), read_table(run(text))
    assert len(first) == 3 and (tmp_path / "ebb/rnn-1.json").exists()
    for name, (_, remark) in first.items():
        assert second[name][1] == (f"{remark}, cached" if remark else "cached")
    (tmp_path / "notes.txt").write_text("no cache")
    assert "warning: cannot use 'notes.txt' as an" in run(text, "--rnn-cache=notes.txt").stderr


@pytest.mark.parametrize("device", DEVICES)
def test_mistakes_are_errors(run, export, device):
    flag = f"--device={device}"
    text, inputs, _ = write_case(find_case("gru-1uni-full-float"))
    inputs[3] = np.array([1, -1, 5], np.int32)
    assert "sequence 1 has the length -1" in run(text, flag, inputs=inputs, status=1).stderr
    assert (
        "unknown RNN algorithm 'best'" in run(text, flag, "--rnn-algorithm=best", status=1).stderr
    )

    def two_gradients(weights, x, lengths):
        state = jnp.zeros((1, BATCH, WIDTH))
        sizes = (WIDTH, WIDTH, 1, 0.0, False)
        y, pull = jax.vjp(lambda w: rnn.lstm(x, state, state, w, lengths, *sizes)[0], weights[0])
        return pull(y), pull(y * y)

    text = export(two_gradients, *draw_arguments(stacked, [6, 6, 6]))
    assert "uses a reserve again" in run(text, flag, status=1).stderr
