"""The web page in headless Chromium. Slow; select with `-m browser`."""

import shutil

import pytest

import export
from chromium import open_tab
from models import MODELS
from report_page import MARKUP, TRANSFORMER, chain_named, chain_scoped, make_page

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
    before, after = (box(tab, f".memory path.{x}") for x in ("before", "after"))
    budgets = [box(tab, f".memory:has(path.{x}) path.budget") for x in ("before", "after")]
    assert before["top"] < budgets[0]["top"] < before["bottom"] < budgets[1]["top"] <= after["top"]
    # The charts have one scale.
    for curve, budget in zip((before, after), budgets, strict=True):
        height = (curve["bottom"] - budget["top"]) / before["height"]
        assert height == pytest.approx(0.6, abs=0.01)
    assert before["left"] == after["left"]
    assert before["right"] < after["right"] < box(tab, ".memory svg")["right"]
    assert "transformer.py:" in tab.evaluate("document.querySelector('.recomputed').innerText")


def test_folded_rows_open(tab, show):
    show(TRANSFORMER)
    closed = box(tab, ".buffers")["height"]
    tab.evaluate("document.querySelector('.buffers summary').click()")
    assert box(tab, ".buffers")["height"] > 5 * closed


def test_each_band_shows_and_has_the_colour_of_its_row(tab, show):
    show(TRANSFORMER)
    bands = tab.evaluate("""[...document.querySelectorAll('.names i')].map(chip => {
        const band = document.querySelector('svg .' + chip.classList[0]);
        const {left, right, top, bottom} = band.getBoundingClientRect();
        let hits = 0;
        for (let x = left; x < right; x += 20)
          for (let y = top; y < bottom; y += 1) hits += document.elementFromPoint(x, y) == band;
        return [getComputedStyle(chip).backgroundColor, getComputedStyle(band).fill, hits];
      }).slice(0, 4)""")
    assert len({chip for chip, _, _ in bands}) == 4
    assert all(chip == fill and hits > 20 for chip, fill, hits in bands)


def test_the_tree_opens_layer_by_layer(tab, show):
    show(TRANSFORMER)
    visible = "document.querySelector('.layers').innerText"
    assert "qkv" not in tab.evaluate(visible)
    for label in "params", "1/*", "the same, for each of the 4", "3":
        tab.evaluate(f"""[...document.querySelectorAll('.layers summary')]
            .find(x => x.checkVisibility() && x.innerText.trim().startsWith('{label}')).click()""")
    assert tab.evaluate(visible).count("qkv") == 2


def test_scopes_stay_text(tab, show):
    show(chain_scoped(MARKUP.encode()), "--ebb-fit=budget=100KiB")
    assert tab.evaluate("document.querySelectorAll('script, img').length") == 0
    for part in ".names", ".layers", ".recomputed", ".memory:has(i)":
        text = tab.evaluate(f"document.querySelector('{part}').textContent")
        assert "<script>document.title='x'</script><img src=x>" in text


def test_names_stay_text(tab, show):
    show(chain_named(MARKUP.encode()), "--ebb-fit=budget=100KiB")
    assert tab.evaluate("document.title") == f"Memory of @{MARKUP}"
    assert tab.evaluate("document.querySelectorAll('script, img').length") == 0
    for table in "recomputed", "names", "buffers":
        assert MARKUP in tab.evaluate(f"document.querySelector('.{table}').textContent")


def test_llama_stays_small(tab, show):
    file = show(export.stablehlo(MODELS["llama"], tiny=False), "--ebb-fit=budget=80GB")
    assert file.stat().st_size < 500_000
    assert tab.evaluate("document.querySelectorAll('*').length") < 10_000
    budget = box(tab, ".memory:has(path.after) path.budget")
    assert box(tab, ".memory path.after")["top"] >= budget["top"]
