"""ebb.report and ebb.largest_batch."""

import html

import jax
import jax.numpy as jnp
import pytest

import ebb
import steps
from steps import BATCH, LAYERS, WIDTH, make_shapes, make_step, peak

STEP = make_step()


def test_the_report_has_xlas_peak_and_its_causes():
    report = ebb.report(STEP, *make_shapes(), donate_argnums=0)
    assert report.peak_bytes == peak(jax.jit(STEP, donate_argnums=0), *make_shapes())
    assert report.budget_bytes is None
    assert report.arguments == {"x": BATCH * WIDTH * 4, "weights": LAYERS * WIDTH * WIDTH * 4}
    line = f"{steps.__file__}:{steps.dense.__code__.co_firstlineno + 1}"
    assert next(iter(report.call_sites)) == line
    assert line in str(report) and "weights" in str(report)


def test_the_report_follows_a_jitted_function():
    donating = jax.jit(STEP, donate_argnums=0)
    assert ebb.report(donating, *make_shapes()).peak_bytes == peak(donating, *make_shapes())
    with pytest.raises(TypeError, match="give donate_argnums there"):
        ebb.report(donating, *make_shapes(), donate_argnums=1)

    fitted = ebb.jit(STEP, budget=680_000)
    weights, x = make_shapes()
    report = ebb.report(fitted, weights, x=x)
    assert report.peak_bytes == peak(fitted, weights, x) <= report.budget_bytes == 680_000


def test_the_picture(tmp_path):
    report = ebb.report(STEP, *make_shapes(), budget="70%", tradeoff=True)
    report.save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") >= 2 and "steps.py" in page and "budget" in page
    assert html.escape(page) in report._repr_html_()


@pytest.mark.thorough
def test_the_largest_batch_is_at_the_edge():
    budget = 2**20
    batch = ebb.largest_batch(STEP, make_shapes, budget=budget, multiple_of=64)
    assert batch % 64 == 0
    assert peak(ebb.jit(STEP, budget=budget), *make_shapes(batch)) <= budget
    assert peak(jax.jit(STEP), *make_shapes(batch)) > 1.3 * budget
    with pytest.raises(ebb.BudgetError):
        ebb.jit(STEP, budget=budget).lower(*make_shapes(batch + 64))


def test_the_largest_batch_of_a_known_case():
    def make_args(batch):
        return (jax.ShapeDtypeStruct((batch, 10), jnp.float32),)

    # An argument and a result of 40 bytes per row.
    assert ebb.largest_batch(jnp.negative, make_args, budget=80 * 1234 + 79) == 1234
    with pytest.raises(ebb.BudgetError, match="alone take"):
        ebb.largest_batch(jnp.negative, make_args, budget=79)
    with pytest.raises(ValueError, match="a size"):
        ebb.largest_batch(jnp.negative, make_args, budget="50%")
    with pytest.raises(ebb.Error, match="does make_args use"):
        ebb.largest_batch(jnp.negative, lambda _: make_args(1), budget="1MB")


def test_a_described_device_needs_the_plugin():
    with pytest.raises(ebb.Error, match="CUDA plugin"):
        ebb.report(STEP, *make_shapes(), device="h100")
    with pytest.raises(ebb.Error, match="lowered but not run"):
        ebb.jit(jnp.sin, device="h100")(1.0)
