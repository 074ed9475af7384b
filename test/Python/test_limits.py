"""Budgets against the limits of a device: its allocator's, and its compiler's."""

import gc
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ebb
from backends import refuse_above, report_memory
from ebb import _limits, _program
from ebb._devices import Devices
from steps import assert_close, make_args, make_shapes, make_step, peak

STEP = make_step()
GIB = 2**30


@pytest.fixture(scope="module")
def plain():
    return peak(jax.jit(STEP), *make_shapes())


def test_a_device_without_a_limit_needs_a_budget():
    with pytest.raises(ValueError, match="needs a budget"):
        ebb.jit(jnp.sin)(1.0)


@pytest.mark.parametrize("budget", [4097, "1GiB", "60%"])
def test_a_budget_above_the_limit_is_refused(monkeypatch, budget):
    x = jnp.zeros(1000)
    report_memory(monkeypatch, 4096)
    with pytest.raises(ebb.Error, match=r"above the limit of 4.00 KiB \(4096 bytes\)"):
        ebb.jit(lambda x, y: x + y, budget=budget, donate_argnums=0)(x, x + 1)
    assert not x.is_deleted()
    assert ebb.jit(jnp.sin, budget=4096)(0.0) == 0


def test_the_limit_holds_for_a_cached_fit_and_for_the_largest_batch(monkeypatch):
    def lower():
        ebb.jit(jnp.sin, budget="100%").lower(np.zeros(1000, np.float32))

    for limit in 8000, 4096:
        report_memory(monkeypatch, limit)
        try:
            lower()
        except ebb.Error as error:
            assert "above the limit" in str(error)
            break
    else:
        pytest.fail("the cached fit was taken")
    assert limit == 4096
    with pytest.raises(ebb.Error, match="above the limit"):
        ebb.largest_batch(STEP, make_shapes, budget="1GiB")


@pytest.mark.parametrize(
    ("environment", "budget", "advice"),
    [
        ({}, 75, "XLA_PYTHON_CLIENT_MEM_FRACTION=0.94"),
        ({"XLA_CLIENT_MEM_FRACTION": "0.5"}, 61, "XLA_CLIENT_MEM_FRACTION=0.51"),
        ({}, 81, "above the 80.00 GiB that any"),
    ],
)
def test_a_gpu_is_told_how_to_raise_its_limit(monkeypatch, environment, budget, advice):
    def make_gpu(limit):
        return SimpleNamespace(
            platform="gpu",
            device_kind="NVIDIA H100",
            process_index=0,
            client=SimpleNamespace(process_index=lambda: 0, runtime_type="pjrt_ifrt"),
            memory_stats=lambda: {"bytes_limit": limit},
        )

    for name in "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION":
        monkeypatch.setenv(name, environment.get(name, ""))
    devices = Devices((make_gpu(70 * GIB), make_gpu(60 * GIB)))
    assert _limits.explain_excess(devices, 60 * GIB) is None
    message = _limits.explain_excess(devices, budget * GIB)
    assert "limit of 60.00 GiB" in message and advice in message


def test_hosts_that_are_only_described_exchange_nothing():
    client = SimpleNamespace(runtime_type="compile_only_runtime")
    devices = Devices(tuple(SimpleNamespace(client=client, process_index=i) for i in range(2)))
    assert devices.gather([7]) == [(7,)]
    assert _limits.get_limit(devices) == 0


def test_the_default_budget_leaves_room_for_other_arrays(monkeypatch):
    megabyte = 10**6
    report_memory(monkeypatch, 100 * megabyte)

    def make(megabytes, device=3):
        return jax.device_put(np.zeros(int(megabytes * megabyte), np.int8), jax.devices()[device])

    def get_budget(*args):
        gc.collect()
        report = ebb.report(ebb.jit(lambda a, b, unused: a[0] + b[0]), *args)
        return report.budget_bytes / megabyte

    a, b = make(10), make(5)
    assert get_budget(a, b, 0) == 95
    others = [make(20), make(10), make(50, device=2)]
    assert get_budget(a, b, 0) == 65
    # A shape stands for an array that is there. XLA's peak lacks an argument that is not used.
    assert get_budget(jax.ShapeDtypeStruct(a.shape, a.dtype), b, others[0]) == 65
    # This is not on the device yet, so `a` is one of the others.
    assert get_budget(np.zeros(a.shape, a.dtype), b, 0) == 55
    others.append(make(60))
    with pytest.raises(ebb.BudgetError, match=r"leaves 85\.83 MiB for other arrays"):
        get_budget(a, b, 0)


def test_a_few_more_bytes_in_use_keep_the_cached_fit(monkeypatch, plain):
    fits, fit = [], _program.Program.search
    monkeypatch.setattr(_program.Program, "search", lambda *args: fits.append(None) or fit(*args))
    counts = []
    for share in 0.151, 0.155, 0.205:
        report_memory(monkeypatch, plain, int(share * plain))
        fits.clear()
        assert peak(ebb.jit(STEP), *make_args()) <= (0.96 - share) * plain
        counts.append(len(fits))
    assert counts[0] > counts[1] == 0 < counts[2]


@pytest.mark.parametrize(
    ("budget", "states_size"), [(680_000, False), ("75%", True), ("75%", False), ("min", False)]
)
def test_a_refusal_to_compile_is_corrected(monkeypatch, plain, budget, states_size):
    expected = jax.jit(STEP)(*make_args())
    refused = refuse_above(monkeypatch, 0.8 * plain, states_size)
    step = ebb.jit(STEP, budget=budget)
    assert_close(step(*make_args()), expected)
    assert refused
    found = peak(step, *make_args())
    assert found <= (budget if isinstance(budget, int) else 0.75 * plain)
    if states_size:
        assert ebb.report(step, *make_args()).budget_bytes == pytest.approx(0.75 * plain, abs=64)


@pytest.mark.parametrize("budget", ["1MB", "60%", "min"])
def test_a_step_that_is_always_refused_gets_xlas_reason(monkeypatch, budget):
    refuse_above(monkeypatch, 1000)
    with pytest.raises(ebb.BudgetError, match=r"(?s)Ran out of memory.*steps\.py"):
        ebb.jit(STEP, budget=budget).lower(*make_shapes())


def test_a_kernels_memory_is_no_matter_of_the_budget(monkeypatch):
    refused = refuse_above(monkeypatch, 1000, space="vmem")
    with pytest.raises(jax.errors.JaxRuntimeError, match="vmem"):
        ebb.jit(STEP, budget="1MB").lower(*make_shapes())
    assert len(refused) == 1


def test_questions_about_a_refused_step_are_answered(monkeypatch, plain):
    refuse_above(monkeypatch, 80 * 1234, states_size=True)
    report = ebb.report(STEP, *make_shapes())
    assert report.peak_bytes == pytest.approx(plain, abs=8)
    assert "XLA refuses" in str(report) and "steps.py" in str(report)
    assert report.arguments["x"] == make_args()[1].nbytes

    def make_rows(batch):
        return (jax.ShapeDtypeStruct((batch, 10), jnp.float32),)

    # An argument and a result of 40 bytes per row. The compiler's limit is below the budget.
    assert ebb.largest_batch(jnp.negative, make_rows, budget=80 * 1240) == 1234
