"""The web page says what the JSON report and the fitted module say."""

import json
import re
from collections import Counter
from html import unescape

import pytest

from ebb_opt import Refused
from report_page import CHAIN, MARKUP, ROOT, TRANSFORMER, chain_named, make_page

GIB = 2**30


def tiles(page):
    return dict(re.findall(r"<dt>(.*?)</dt><dd.*?>(.*?)</dd>", page))


def rows(page, table):
    part = re.search(f'<div class="{table}">(.*?)</div>', page, re.DOTALL)[1]
    found = (re.findall("<td>(.*?)</td>", row) for row in part.splitlines())
    return [[unescape(re.sub("<.*?>", "", x)) for x in cells] for cells in found if cells]


def branches(page):
    """Returns the first figure of each row of the tree, by its label."""
    return dict(re.findall(r'%"><span>([^<]+?)(?: <small>.*?)?</span><span>([^<]*)<', page))


def heights(page, chart, style):
    """Reads the values of a series off the picture, by the labels of its grid."""
    parts = re.findall(f'<figure class="{chart}">(.*?)</figure>', page, re.DOTALL)
    part = [part for part in parts if f'<path class="{style}' in part][-1]
    grid = re.findall(r'class="grid" d="M\S+ (\S+)H.*\n<text.*>(.*)</text>', part)
    (y0, value0), *_, (y1, value1) = [(float(y), float(value)) for y, value in grid]
    path = re.search(f'<path class="{style}[^"]*" d="(.*?)"', part)[1]
    ys = re.findall(r",(\S+)", path) or re.findall(r" (\S+)H", path)
    return [value0 + (float(y) - y0) * (value1 - value0) / (y1 - y0) for y in ys]


def test_before_and_after(ebb):
    fit = "--ebb-fit=budget=4GiB split=false"
    page = make_page(ebb, TRANSFORMER, fit, "--cse")
    before, after = ebb.report(TRANSFORMER), ebb.report(ebb.run(TRANSFORMER, fit))
    for style, expected in [
        ("before", before["peak_bytes"] / GIB),
        ("after", after["peak_bytes"] / GIB),
        ("budget", 4),
    ]:
        assert max(heights(page, "memory", style)) == pytest.approx(expected, abs=0.01)
        assert f"{expected:.2f} GiB" in tiles(page).values()
    assert len(set(heights(page, "memory", "after"))) > 10
    assert [(row[1], row[3]) for row in rows(page, "buffers")] == [
        (buffer["source"], buffer["reason"]) for buffer in after["buffers"]
    ]
    assert not re.search(r"<script|\b(src|href)=|url\(|@import", page)


def test_names_are_stacked(ebb):
    page, report = make_page(ebb, TRANSFORMER), ebb.report(TRANSFORMER)
    names = report["names"]
    assert [(row[1], row[2]) for row in rows(page, "names")] == [
        (name["name"], name["source"]) for name in names
    ]
    assert sum(name["bytes"] for name in names) == report["temporary_bytes"]
    assert branches(page)["Temporaries"] == f"{report['temporary_bytes'] / GIB:.2f} GiB"
    assert branches(page)["Peak"] == tiles(page)["Peak"]

    # The lowest band is the largest row, on top of the arguments.
    assert re.search(r'class="c0 band"></i>' + names[0]["name"], page)
    top = (report["argument_bytes"] + names[0]["bytes"]) / GIB
    assert max(heights(page, "memory", "c0")) == pytest.approx(top, abs=0.01)
    levels = [max(heights(page, "memory", style)) for style in ("c0", "c1", "c2", "after")]
    assert levels == sorted(set(levels))
    times = sum(row["nanoseconds"] for row in report["times"])
    assert times == pytest.approx(report["estimated_nanoseconds"], rel=1e-3)


def test_the_host(ebb):
    text = (ROOT / "test/Report/Inputs/copies.mlir").read_text()
    page, report = make_page(ebb, text), ebb.report(text)
    assert tiles(page)["On the host"] == "64.00 MiB"
    assert max(heights(page, "copied", "host")) == pytest.approx(64, abs=0.1)
    assert 'class="wait strip" d=' in page
    copies = {row[1]: row[3:] for row in rows(page, "copies")}
    assert copies["park"][:2] == ["64.00 MiB", "0 B"] == copies["fetch"][1::-1]

    # Two products hide the first copy, and nothing hides the second, at 64 GB/s.
    waits = {row["name"]: row["wait_nanoseconds"] for row in report["copies"]}
    assert waits == {"park": 0, "fetch": pytest.approx(2**26 / 64, rel=0.02)}
    share = waits["fetch"] / report["estimated_nanoseconds"]
    assert copies["fetch"][2] == f"{share:.2%}"
    assert "On the host" not in make_page(ebb, CHAIN)


def test_splits(ebb):
    page = make_page(ebb, (ROOT / "test/Fit/split.mlir").read_text(), "--ebb-fit=budget=8MiB")
    value = "tensor<4099x1024xbf16>"
    assert rows(page, "splits") == [["8.01 MiB", "", "model.py:1", value, "0", "3", "1"]]


def test_tradeoff(ebb, tmp_path):
    file = tmp_path / "curve.json"
    page = make_page(ebb, CHAIN, f"--ebb-tradeoff=json={file}", "--ebb-fit=budget=100KiB")
    points = sorted(json.loads(file.read_text())["points"], key=lambda point: point["peak_bytes"])
    assert points[0]["extra_time"] > 0
    for style, field in ("time", "extra_time"), ("flops", "extra_matrix_flops"):
        expected = [100 * point[field] for point in points]
        assert heights(page, "tradeoff", style) == pytest.approx(expected, abs=0.05)
    assert 'class="tradeoff"' not in make_page(ebb, CHAIN)


def test_recomputed_by_line(ebb):
    flags = ["--ebb-fit=budget=100KiB", "--mlir-print-debuginfo", "--mlir-print-local-scope"]
    fitted = ebb.run(CHAIN, *flags)
    clones = Counter(re.findall(r'ebb\.recomputed.*"model.py":(\d+)', fitted))
    expected = {f"model.py:{line}": str(count) for line, count in clones.items()}
    assert expected
    # The marks are in the module, so a later run sees them too.
    for page in make_page(ebb, CHAIN, *flags), make_page(ebb, fitted):
        assert {row[2]: row[3] for row in rows(page, "recomputed")} == expected
        assert rows(page, "recomputed")[0][0] == "14.29%"  # One of seven equal products.


def test_loops(ebb):
    text = (ROOT / "test/Inputs/scan.mlir").read_text()
    page = make_page(ebb, text, "--ebb-fit=budget=120KiB entry=step", options="entry=step")
    assert rows(page, "loops") == [["101.00 KiB", "", "<stdin>:13", "101.00 KiB", "0"]]
    assert float(rows(page, "recomputed")[0][0].rstrip("%")) > 5  # It runs in every trip.


@pytest.mark.parametrize(
    ("flags", "options", "expected"),
    [
        ([], "", {"Peak": "112.00 KiB"}),
        (["--ebb-fit=budget=1MiB"], "", {"Peak": "112.00 KiB", "Budget": "1.00 MiB"}),
        (["--ebb-fit=budget=100KiB"], "target=ebb", {}),
        (
            ["--ebb-fit=budget=100KiB", "--ebb-fit=budget=80KiB best-effort=true"],
            "",
            {"Peak before": "112.00 KiB", "Peak after": "96.00 KiB", "Budget, missed": "80.00 KiB"},
        ),
    ],
    ids=["no fit", "fits already", "another target", "a fit and a miss"],
)
def test_headlines(ebb, flags, options, expected):
    found = tiles(make_page(ebb, CHAIN, *flags, options=options))
    assert found.items() >= expected.items()
    assert ("Peak before" in found) == ("Peak before" in expected)


def test_each_device(ebb):
    stage = CHAIN.replace("@main", "private @stage")
    text = f"""{stage}
    func.func @main(%x: !t) -> !t {{
      %y = ebb.remote_call @stage on "cpu:1" (%x, %x) : (!t, !t) -> !t
      return %y : !t
    }}"""
    home, other = make_page(ebb, text, "--ebb-fit=budget=cpu:1=90KiB").split("<h1>")[1:]
    assert home.startswith("Memory of @main on cpu:0")
    assert other.startswith("Memory of @stage on cpu:1")
    assert "Budget" not in tiles(home)
    assert tiles(other)["Budget"] == "90.00 KiB"
    assert rows(other, "recomputed")


def test_names_stay_text(ebb):
    plain = make_page(ebb, CHAIN, "--ebb-fit=budget=100KiB")
    for name in MARKUP.replace("/", "|").encode(), b"a\xff\x00\n{0}", "é".encode() * 5000:
        page = make_page(ebb, chain_named(name), "--ebb-fit=budget=100KiB")
        assert re.findall(r"<[^\s>]*", page) == re.findall(r"<[^\s>]*", plain)
        assert len(page) < 2 * len(plain)


def test_nothing_to_draw(ebb):
    page = make_page(ebb, "func.func @main() { return }", "--ebb-fit=budget=min")
    assert tiles(page)["Peak"] == "0 B"
    assert not re.search(r"\b(nan|inf)\b", page, re.IGNORECASE)


def test_unwritable(ebb, tmp_path):
    with pytest.raises(Refused, match="cannot write"):
        ebb.run(CHAIN, f"--ebb-report=html={tmp_path}/missing/report.html")
