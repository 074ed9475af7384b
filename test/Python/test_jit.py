"""ebb.jit on one device, against jax.jit."""

import inspect
import pickle
import re

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.ad_checkpoint import checkpoint_name

import ebb
import steps
from ebb import _internals
from steps import LAYERS, assert_close, make_args, make_shapes, make_step, normal, peak

STEP = make_step()
BUDGET = 680_000


def test_keeps_the_budget_and_the_results(compiles, monkeypatch):
    expected = jax.jit(STEP)(*make_args())
    assert peak(jax.jit(STEP), *make_args()) > 1.2 * BUDGET
    step = ebb.jit(STEP, budget=BUDGET, donate_argnums=0)
    weights, x = jax.device_put(make_args())
    assert_close(step(weights, x), expected)
    assert all(w.is_deleted() for w in weights)

    compiles.clear()
    assert 0.8 * BUDGET < peak(step, *make_shapes()) <= BUDGET
    assert "ebb.recomputed" in step.trace(*make_shapes()).lower().as_text()
    assert_close(step.lower(*make_args()).compile()(*make_args()), expected)
    assert_close(step(*make_args()), expected)
    assert compiles == []

    # Later calls do not reach Python.
    monkeypatch.setattr(_internals, "is_transforming", None)
    assert_close(step(*jax.device_put(make_args())), expected)


def test_takes_what_jit_takes(compiles):
    @ebb.jit(budget="1MiB", static_argnames="power", donate_argnames="state")
    def update(state, unused, power, *, key, scale=1.0):
        """The docstring."""
        return {"y": scale * state["x"] ** power, "key": jax.random.fold_in(key, 1)}

    key = jax.random.key(0)
    for power, size in (2, 3), (3, 3), (2, 3), (2, 4), (3, 3):
        x = np.arange(size, dtype=np.float32)
        result = update({"x": x}, 7, power, key=key, scale=2.0)
        assert_close(result["y"], 2 * x**power)
    assert result["key"] == jax.random.fold_in(key, 1)
    assert sum("update" in name for name in compiles) == 3
    assert update.__doc__ == "The docstring."
    assert "power" in inspect.signature(update).parameters
    assert update.eval_shape({"x": x}, 7, 2, key=key)["y"].shape == (3,)
    with pytest.raises(TypeError, match="abstract array"):
        update({"x": "text"}, 7, 2, key=key)
    with pytest.raises(TypeError, match="not a valid JAX type"):
        update({"x": jax.ShapeDtypeStruct(x.shape, x.dtype)}, 7, 2, key=key, scale=2.0)


def test_methods_refs_and_constants():
    table = normal(64, 64) > 0

    class Model:
        @ebb.jit(budget="min", static_argnums=0)
        def add(self, total, x):
            total[...] += jnp.where(table, x, 0).sum()

    total = jax.new_ref(0.0)
    for _ in range(2):
        Model().add(total, 1.0)
    assert total[...] == 2 * table.sum()


def test_ops_that_depend_on_the_version_of_jax():
    def function(x):
        noise = jax.random.normal(jax.random.key(0), x.shape)
        return noise + jnp.exp2(x) * jnp.log2(x), jax.lax.top_k(x, 2)

    x = np.arange(1, 5, dtype=np.float32)
    assert_close(ebb.jit(function, budget="min")(x), function(x))


def test_effects_run_once_and_in_order():
    seen = []

    def layer(w, x):
        h = jnp.tanh(x @ w)
        jax.debug.callback(lambda mean: seen.append(float(mean)), h.mean(), ordered=True)
        return x + h

    jax.jit(make_step(layer))(*make_args())
    jax.effects_barrier()
    expected = seen.copy()
    # The second finds its module on disk, and must call its own callbacks.
    for step in [ebb.jit(make_step(layer), budget="80%") for _ in range(2)]:
        for _ in range(2):
            seen.clear()
            step(*make_args())
            jax.effects_barrier()
            assert_close(seen, expected)
    assert len(expected) == LAYERS


def test_a_custom_call_is_repeated_only_if_vouched_for():
    calls = []

    def on_host(x):
        calls.append(None)
        return np.repeat(x, 16, axis=1)

    def layer(w, x):
        shape = jax.ShapeDtypeStruct((len(x), 16 * x.shape[1]), x.dtype)
        wide = jax.pure_callback(on_host, shape, jax.lax.stop_gradient(x))
        return x + wide @ jnp.tile(w, (16, 1)) / 16

    def count(**options):
        calls.clear()
        result = jax.block_until_ready(ebb.jit(make_step(layer), budget="min", **options)(*args))
        return result, len(calls)

    args = make_args(64)
    (once, few), (again, many) = count(), count(pure="pure_callback")
    assert few == LAYERS < many
    assert_close(again, once)


@pytest.fixture(params=[False, True], ids=["remat", "remat3"])
def either_remat(request):
    before = jax.config.jax_remat3
    jax.config.update("jax_remat3", request.param)
    yield
    jax.config.update("jax_remat3", before)


@pytest.mark.parametrize("scans", [False, True])
def test_a_kept_name_is_not_recomputed(scans, either_remat):
    def layer(w, x):
        return x + jnp.tanh(checkpoint_name(x @ w, "product"))

    def loss(weights, x):
        return jax.lax.scan(lambda x, w: (layer(w, x), None), x, jnp.stack(weights))[0].mean()

    def count(**options):
        function = steps.descend(loss) if scans else make_step(layer)
        step = ebb.jit(function, budget="min", split=False, **options)
        lowered = step.lower(*make_args())
        # The products of the backward pass contract other dimensions.
        clones = re.findall(r"dot_general.*\[1\] x \[0\].*ebb.recomputed", lowered.as_text())
        return lowered.compile()(*make_args()), len(clones)

    (free, some), (kept, none) = count(), count(keep=["product"])
    assert some > none == 0
    assert_close(kept, free)


def test_a_name_is_kept_in_a_function_that_jax_has_lowered_before(either_remat, compiles):
    inner = jax.jit(lambda x: jnp.sin(checkpoint_name(2 * x, "double")))
    outer = jax.jit(jax.grad(lambda x: inner(x) ** 2))
    expected = outer(1.0)
    step = ebb.jit(lambda x: outer(x), budget="1MB", keep="double")
    assert 'ebb.keep = "double"' in step.lower(1.0).as_text()
    assert "ebb.keep" not in outer.lower(1.0).as_text()
    compiles.clear()
    for _ in range(2):
        assert_close(step(1.0), expected)
    assert not any("lambda" in name for name in compiles)


def test_a_misspelt_name_gets_a_warning():
    with pytest.warns(UserWarning, match="no checkpoint_name 'prodcut'"):
        ebb.jit(lambda x: checkpoint_name(x, "product"), budget="1MB", keep="prodcut")(1.0)


def test_a_miss_names_the_source_line_and_a_budget_that_works(compiles):
    with pytest.raises(ebb.BudgetError) as caught:
        ebb.jit(STEP, budget=150_000)(*make_args())
    assert 0 < compiles.count("jit(step)") <= 3
    message, least = str(caught.value), caught.value.least_bytes
    assert f"steps.py:{steps.dense.__code__.co_firstlineno + 1}" in message
    assert "weights" in message and f"({least} bytes)" in message
    assert pickle.loads(pickle.dumps(caught.value)).least_bytes == least
    assert peak(ebb.jit(STEP, budget=least), *make_shapes()) <= least

    with pytest.raises(ebb.BudgetError, match="alone take"):
        ebb.jit(jnp.sin, budget=100)(np.zeros(100, np.float32))


def test_captured_arrays_count():
    table = normal(256, 256)
    with pytest.raises(ebb.BudgetError, match=r"constants 256\.00 KiB|256\.00 KiB  \(captured"):
        ebb.jit(lambda x: x @ table, budget="100KiB")(normal(256))


@pytest.mark.parametrize(
    "transform",
    [jax.grad, jax.vmap, jax.jit, lambda f: jax.jit(lambda _: f(np.ones(3, np.float32)[0]))],
)
def test_must_be_outermost(transform):
    inner = ebb.jit(lambda x: (x**2).sum(), budget="1MiB")
    inner(np.ones(3, np.float32))
    with pytest.raises(ebb.Error, match="outermost"):
        transform(inner)(np.ones(3, np.float32))


def test_debugging_modes():
    step = ebb.jit(jnp.log, budget="1MiB")
    with jax.disable_jit(), pytest.warns(UserWarning, match="does not hold"):
        assert step(1.0) == 0
    with jax.debug_nans():
        # The first goes through Python, and the last does not.
        with pytest.raises(FloatingPointError, match="log"):
            step(-1.0)
        assert step(1.0) == 0
        with pytest.raises(FloatingPointError, match="log"):
            step(-1.0)


def test_pgle_is_said_not_to_apply_and_leaves_cuda_graphs_on(monkeypatch):
    from jax._src import compiler, config

    def spy(backend, module, devices, options, *args, **kwargs):
        overrides.append(dict(options.env_option_overrides))
        return compile_and_load(backend, module, devices, options, *args, **kwargs)

    overrides, compile_and_load = [], compiler.backend_compile_and_load
    monkeypatch.setattr(compiler, "backend_compile_and_load", spy)
    with config.enable_pgle(True):
        jax.jit(lambda x: x + 1).lower(1.0).compile()
        with pytest.warns(UserWarning, match="PGLE"):
            ebb.jit(lambda x: x + 1, budget="1MB").lower(1.0)
    assert ["xla_gpu_enable_command_buffer" in given for given in overrides] == [True, False]


def test_a_step_survives_pickling():
    @ebb.jit(budget="1MB", static_argnames="power", donate_argnums=0)
    def step(x, power):
        return x**power

    for _ in range(2):
        copy, x = cloudpickle.loads(cloudpickle.dumps(step)), jnp.full(3, 2.0)
        assert_close(copy(x, power=3), np.full(3, 8))
        assert x.is_deleted() and copy.__name__ == "step"
        with pytest.raises(ebb.BudgetError):
            copy(jnp.zeros(10**6), 2)
        # The second copy is of a step that has run.
        step(jnp.ones(3), 3)


@pytest.mark.parametrize(
    "options",
    [
        dict(static_argnums=1, donate_argnums=2),
        dict(static_argnums=-2, donate_argnames="y"),
        dict(static_argnames=["power"], donate_argnums=[0]),
    ],
)
@pytest.mark.parametrize("named", range(3))
def test_static_and_donated_arguments_are_those_of_jit(options, named):
    def function(x, power, y):
        return x ** int(power), y + 1

    def call(step):
        given = dict(x=jnp.full(3, 2.0), power=2, y=jnp.ones(4))
        args, kwargs = list(given.values())[: 3 - named], dict(list(given.items())[3 - named :])
        return step(*args, **kwargs), [given[name].is_deleted() for name in "xy"]

    # JAX's versions differ on a negative position if some arguments go by name.
    same = options | dict(static_argnums=1) if "static_argnums" in options else options
    assert_close(call(ebb.jit(function, budget="1MB", **options)), call(jax.jit(function, **same)))


def test_a_view_of_a_ref_is_taken_as_by_jit():
    def add(view):
        view[...] += 1

    def call(step):
        ref = jax.new_ref(jnp.zeros(3))
        try:
            view = ref.at[1]
        except NotImplementedError:
            pytest.skip("this JAX has no views of a ref outside of jit")
        step(view)
        return ref[...].tolist()

    assert call(ebb.jit(add, budget="1MB")) == call(jax.jit(add))


@pytest.mark.thorough
def test_compiler_options_keep_the_budget():
    lowered = ebb.jit(STEP, budget=BUDGET).lower(*make_shapes())
    figures = lowered.compile({"xla_disable_hlo_passes": "algsimp"}).memory_analysis()
    assert figures.temp_size_in_bytes < BUDGET


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (dict(budget="40 gigs"), "cannot read the budget"),
        (dict(budget=0), "less than a byte"),
        (dict(budget=0.6), 'fraction of a byte.*"60%"'),
        (dict(budget="0.125B"), 'fraction of a byte.*"12.5%"'),
        (dict(budget=1.5), "fraction of a byte"),
        (dict(budget="4096.5"), "fraction of a byte"),
        (dict(budget=float("nan")), "cannot read the budget"),
        (dict(budget=True), "a string or a number"),
        (dict(device="tpu"), "no description"),
        (dict(max_work=0.5), "at least 1"),
        (dict(effort="most"), "one of"),
        (dict(keep=3), "as strings"),
        (dict(pure='a"} entry=x'), "targets of custom calls"),
        (dict(donate=0), "donate"),
    ],
)
def test_bad_options_are_refused_at_once(options, error):
    with pytest.raises((TypeError, ValueError), match=error):
        ebb.jit(jnp.sin, **options)


def test_a_missing_tool_is_named(monkeypatch):
    monkeypatch.setenv("EBB_OPT", "/no/such/ebb-opt")
    with pytest.raises(ebb.Error, match="EBB_OPT"):
        ebb.jit(jnp.sin, budget="1MiB")(1.0)
