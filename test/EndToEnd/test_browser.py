"""The web page in headless Chromium. Slow; select with `-m browser`."""

import shutil

import pytest

import export
from chromium import open_tab
from models import MODELS
from report_page import MARKUP, TRANSFORMER, chain_named, make_page

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def tab():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium, which scripts/test --all installs")
    with open_tab() as opened:
        yield opened


@pytest.fixture
def show(ebb, tab, tmp_path):
    def show(text, *flags, width=1008):
        file = tmp_path / "report.html"
        file.write_text(make_page(ebb, text, *flags), encoding="utf-8")
        tab.open(file, width)
        requests = [event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")]
        assert requests == [file.as_uri()]
        assert not tab.seen("Log.entryAdded")
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        return file

    return show


def box(tab, selector):
    return tab.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")


@pytest.mark.parametrize("width", [1008, 420])
def test_the_budget_lies_between_the_curves(tab, show, width):
    show(TRANSFORMER, "--ebb-fit=budget=60% split=false", width=width)
    chart = box(tab, ".memory svg")
    before, budget, after = (box(tab, f".memory path.{x}") for x in ("before", "budget", "after"))
    assert chart["top"] < before["top"] < budget["top"] <= after["top"]
    assert after["bottom"] == before["bottom"] < chart["bottom"]
    height = (after["bottom"] - budget["top"]) / before["height"]
    assert height == pytest.approx(0.6, abs=0.01)
    assert before["right"] < after["right"] < chart["right"]
    assert "transformer.py:" in tab.evaluate("document.querySelector('.recomputed').innerText")


def test_folded_rows_open(tab, show):
    show(TRANSFORMER)
    closed = box(tab, ".buffers")["height"]
    tab.evaluate("document.querySelector('.buffers summary').click()")
    assert box(tab, ".buffers")["height"] > 5 * closed


def test_names_stay_text(tab, show):
    show(chain_named(MARKUP.encode()), "--ebb-fit=budget=100KiB")
    assert tab.evaluate("document.title") == f"Memory of @{MARKUP}"
    assert tab.evaluate("document.querySelectorAll('script, img').length") == 0
    for table in "recomputed", "lines", "buffers":
        assert MARKUP in tab.evaluate(f"document.querySelector('.{table}').textContent")


def test_llama_stays_small(tab, show):
    file = show(export.stablehlo(MODELS["llama"], tiny=False), "--ebb-fit=budget=80GB")
    assert file.stat().st_size < 500_000
    assert tab.evaluate("document.querySelectorAll('*').length") < 10_000
    assert box(tab, ".memory path.after")["top"] >= box(tab, ".memory path.budget")["top"]
