//===- Markup.cpp - Tables and charts for a web page ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/HTML/Markup.h"

#include "Support/JSON.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::html;
using llvm::formatv;

static constexpr StringLiteral kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1d2430; --dim: #5d6878;
  --rule: #e2e6ec; --blue: #1f6fd0; --grey: #8b95a5; --red: #c9372c; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14181f; --ink: #e4e8ee; --dim: #9aa5b5; --rule: #2c3441;
    --blue: #5ca3f7; --red: #ff7b70; }
}
body { font: 14px/1.45 system-ui, sans-serif; max-width: 960px; margin: 0 auto;
  padding: 16px 24px; background: var(--page); color: var(--ink); overflow-wrap: anywhere; }
h1 { font-size: 22px; margin: 0 0 12px; }
h1 ~ h1 { margin-top: 48px; }
h2 { font-size: 16px; margin: 24px 0 4px; }
p { margin: 4px 0 8px; }
p, dt, th, summary { color: var(--dim); font-weight: normal; }
dl, figcaption { display: flex; flex-wrap: wrap; gap: 4px 32px; margin: 0; }
dd { margin: 0; font-size: 19px; font-weight: 600; }
figure { margin: 0; }
figure { margin-bottom: 12px; }
figcaption { gap: 0 18px; font-size: 13px; padding-left: 6%; }
figcaption span { color: var(--ink); }
figcaption i.strip { border-top-width: 5px; margin-bottom: 2px; }
figcaption i { display: inline-block; width: 16px; margin: 0 6px 3px 0; border-top: 3px solid; }
i.band { display: inline-block; width: 10px; height: 10px; margin: 0 6px 0 0; border: 0;
  border-radius: 2px; background: currentColor; }
h3 { font-size: 14px; margin: 8px 0 0; }
ol { margin: 4px 0; padding-left: 24px; }
svg text { fill: var(--dim); font-size: 12px; }
svg path { stroke: currentColor; stroke-width: 1.5; fill: none; stroke-linejoin: round; }
svg .area { fill: currentColor; fill-opacity: .22; }
svg circle { fill: currentColor; }
svg .grid { color: var(--rule); stroke-width: 1; }
svg .band { fill: currentColor; stroke: none; }
svg .band:hover { filter: brightness(1.15); }
svg .strip { stroke-width: 5; }
.time { color: var(--blue); }
.flops, .rest { color: var(--grey); }
.before, .after, .host { color: var(--dim); }
svg :is(.before, .after).area { fill: none; stroke-width: .6; }
.forward { color: #b4bcc8; } .backward { color: #4b5666; } .again { color: #c2379b; } .wait { color: var(--red); }
.c0 { color: #4e8fd6; } .c1 { color: #f0a04b; } .c2 { color: #5cb57a; } .c3 { color: #b583d1; }
.c4 { color: #e3ca4f; } .c5 { color: #56bcc4; } .c6 { color: #e88fb0; } .c7 { color: #a9805f; }
.resident { color: var(--rule); }
.budget, .bad { color: var(--red); }
.budget { stroke-dasharray: 7 4; border-top-style: dashed; }
.measured { color: var(--ink); stroke-dasharray: 1 4; border-top-style: dotted; }
table { width: 100%; margin-top: 8px; border-collapse: collapse; table-layout: fixed; font-size: 13px; }
th, td { padding: 3px 8px; text-align: left; vertical-align: top; border-bottom: 1px solid var(--rule); }
th { width: 92px; }
th:nth-child(2), th:nth-child(3), :is(.buffers, .recomputed) th:last-child,
.splits th:nth-child(4) { width: auto; }
th:first-child, td:first-child { text-align: right; font-variant-numeric: tabular-nums; }
td:first-child { background: linear-gradient(to left, #3b86e038 var(--bar), transparent 0); }
summary { padding: 4px 8px; cursor: pointer; }
.tree, .names, .copies, .splits { overflow-x: auto; }
:is(.names, .copies, .splits) table, .tree > * { min-width: 720px; }
.tree { margin-top: 8px; font-size: 13px; font-variant-numeric: tabular-nums; }
.tree details > :not(summary) { margin-left: 16px; }
.tree :is(p, summary) { display: flex; margin: 0; padding: 0; color: var(--ink);
  border-bottom: 1px solid var(--rule); }
.tree summary:hover { background: #3b86e018; }
.tree :is(p, summary)::before { content: ""; flex: 0 0 16px; padding-top: 3px; color: var(--dim); }
.tree summary::before { content: "\25B8"; }
.tree [open] > summary::before { content: "\25BE"; }
.tree span { flex: 0 0 86px; padding: 3px 4px; text-align: right; white-space: nowrap; }
.tree span:first-child { flex: 1; padding-left: 0; text-align: left; white-space: normal; }
.tree span:nth-child(2) { background: linear-gradient(to left, #3b86e038 var(--bar), transparent 0); }
.tree > p:first-child, .tree small { color: var(--dim); font-size: inherit; }
.tree > p:last-child { font-weight: 600; }
</style>
)";

/// Text from the input need not be UTF-8, nor of any sensible length.
static std::string escape(StringRef text) {
  constexpr size_t kMaxLength = 600;
  std::string plain = text.size() <= kMaxLength
                          ? text.str()
                          : (text.take_front(kMaxLength / 2) + "..." +
                             text.take_back(kMaxLength / 2))
                                .str();
  llvm::replace_copy_if(
      plain, plain.begin(), [](unsigned char c) { return c < ' '; }, ' ');

  std::string escaped;
  llvm::raw_string_ostream os(escaped);
  llvm::printHTMLEscaped(toUTF8(plain), os);
  return escaped;
}

void html::printElement(raw_ostream &os, StringRef tag, StringRef text) {
  os << formatv("<{0}>{1}</{0}>\n", tag, escape(text));
}

void html::printPage(raw_ostream &os, StringRef title,
                     function_ref<void()> printBody) {
  os << kHead;
  printElement(os, "title", title);
  os << "</head>\n<body>\n";
  printBody();
  os << "</body>\n</html>\n";
}

void html::printTiles(raw_ostream &os, ArrayRef<Tile> tiles) {
  os << "<dl>\n";
  for (const Tile &tile : tiles)
    os << formatv("<div><dt>{0}</dt><dd{1}>{2}</dd></div>\n",
                  escape(tile.label), tile.isBad ? " class=\"bad\"" : "",
                  escape(tile.value));
  os << "</dl>\n";
}

void html::printList(raw_ostream &os, StringRef name,
                     ArrayRef<std::string> items) {
  os << "<ol class=\"" << name << "\">\n";
  for (StringRef item : items)
    printElement(os, "li", item);
  os << "</ol>\n";
}

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

static void printRows(raw_ostream &os, ArrayRef<StringRef> header,
                      ArrayRef<Row> rows, double fullWeight) {
  os << "<table>\n<tr>";
  for (StringRef name : header)
    os << "<th>" << escape(name) << "</th>";
  os << "</tr>\n";
  for (const Row &row : rows) {
    double share = row.weight < fullWeight ? row.weight / fullWeight : 1;
    os << formatv("<tr style=\"--bar:{0:F0}%\">", 100 * share);
    for (auto [index, cell] : llvm::enumerate(row.cells)) {
      os << "<td>";
      if (index == 1 && !row.band.empty())
        os << "<i class=\"" << row.band << " band\"></i>";
      os << escape(cell) << "</td>";
    }
    os << "</tr>\n";
  }
  os << "</table>\n";
}

void html::printTable(raw_ostream &os, StringRef name,
                      ArrayRef<StringRef> header, ArrayRef<Row> rows,
                      function_ref<std::string(double)> formatWeight) {
  constexpr size_t kShown = 6, kListed = 500;
  double fullWeight = 0, rest = 0;
  for (const Row &row : rows.take_front(kListed))
    fullWeight = std::max(fullWeight, row.weight);
  os << "<div class=\"" << name << "\">\n";
  printRows(os, header, rows.take_front(kShown), fullWeight);
  if (rows.size() > kShown) {
    std::vector<Row> folded = rows.take_front(kListed).drop_front(kShown);
    if (rows.size() > kListed) {
      for (const Row &row : rows.drop_front(kListed))
        rest += row.weight;
      folded.push_back({0,
                        {formatWeight(rest),
                         formatv("in {0} more", rows.size() - kListed)}});
    }
    os << "<details><summary>" << rows.size() - kShown << " more</summary>\n";
    printRows(os, header, folded, fullWeight);
    os << "</details>\n";
  }
  os << "</div>\n";
}

static void printBranch(raw_ostream &os, const Branch &branch) {
  bool isLeaf = branch.children.empty();
  if (!isLeaf)
    os << (branch.isOpen ? "<details open>" : "<details>");
  StringRef tag = isLeaf ? "p" : "summary";
  os << formatv("<{0} style=\"--bar:{1:F0}%\"><span>{2}", tag,
                100 * std::clamp(branch.share, 0.0, 1.0), escape(branch.label));
  if (!branch.note.empty())
    os << " <small>" << escape(branch.note) << "</small>";
  os << "</span>";
  for (StringRef cell : branch.cells)
    os << "<span>" << escape(cell) << "</span>";
  os << "</" << tag << ">\n";
  for (const Branch &child : branch.children)
    printBranch(os, child);
  if (!isLeaf)
    os << "</details>\n";
}

void html::printTree(raw_ostream &os, StringRef name,
                     ArrayRef<StringRef> header, ArrayRef<Branch> roots) {
  os << "<div class=\"tree " << name << "\">\n";
  printBranch(os, {"", "", 0, {header.begin(), header.end()}});
  for (const Branch &root : roots)
    printBranch(os, root);
  os << "</div>\n";
}

//===----------------------------------------------------------------------===//
// Charts
//===----------------------------------------------------------------------===//

static constexpr double kWidth = 960;
static constexpr double kLeft = 60, kRight = kWidth - 16, kTop = 10;

static double getBottom(const Chart &chart) { return chart.height - 46; }

namespace {
/// Maps one coordinate of a chart's points onto the picture.
class Axis {
public:
  Axis(const Chart &chart, double Series::Point::*coordinate, double start,
       double end, double margin)
      : start(start), end(end), high(chart.corner.*coordinate * margin) {
    for (const Series &series : chart.series) {
      for (const Series::Point &point : series.points) {
        low = std::min(low, point.*coordinate * margin);
        high = std::max(high, point.*coordinate * margin);
      }
    }
    if (high == low)
      high = low + 1;
  }

  double place(double value) const {
    return start + (end - start) * (value - low) / (high - low);
  }

  /// Returns a few multiples of 1, 2 or 5 times a power of ten.
  SmallVector<double> getTicks() const {
    double least =
        (high - low) / std::clamp(std::abs(end - start) / 26, 3.0, 8.0);
    double step = std::pow(10, std::floor(std::log10(least)));
    step *= least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
    SmallVector<double> ticks;
    for (auto count = static_cast<int>(low / step); count * step <= high;
         ++count)
      ticks.push_back(count * step);
    return ticks;
  }

private:
  double start, end, low = 0, high;
};
} // namespace

static void printLabel(raw_ostream &os, double x, double y, StringRef anchor,
                       StringRef text, StringRef attributes = {}) {
  os << formatv("<text x=\"{0:F1}\" y=\"{1:F1}\" text-anchor=\"{2}\"{3}>{4}"
                "</text>\n",
                x, y, anchor, attributes, escape(text));
}

static std::string formatNumber(double value) {
  return formatv("{0}", llvm::format("%.4g", value));
}

static void printAxes(raw_ostream &os, const Chart &chart, const Axis &x,
                      const Axis &y) {
  for (double tick : y.getTicks()) {
    os << formatv("<path class=\"grid\" d=\"M{0:F1} {1:F1}H{2:F1}\"/>\n", kLeft,
                  y.place(tick), kRight);
    printLabel(os, kLeft - 8, y.place(tick) + 4, "end", formatNumber(tick));
  }
  for (double tick : x.getTicks())
    printLabel(os, x.place(tick), getBottom(chart) + 22, "middle",
               formatNumber(tick));
  printLabel(os, (kLeft + kRight) / 2, chart.height - 6, "middle",
             chart.xTitle);
  printLabel(os, -(kTop + getBottom(chart)) / 2, 14, "middle", chart.yTitle,
             " transform=\"rotate(-90)\"");
}

static StringRef getShapeClass(Series::Shape shape) {
  return shape == Series::Shape::Area    ? " area"
         : shape == Series::Shape::Band  ? " band"
         : shape == Series::Shape::Strip ? " strip"
                                         : "";
}

static void printSeries(raw_ostream &os, const Series &series, const Axis &x,
                        const Axis &y, double bottom) {
  using Shape = Series::Shape;
  Series::Point first = series.points.front();
  os << formatv("<path class=\"{0}{1}\" d=\"M", series.style,
                getShapeClass(series.shape));
  if (series.shape == Shape::Strip)
    for (auto [index, point] : llvm::enumerate(series.points))
      os << (index % 2 ? formatv("H{0:F1}", x.place(point.x)).str()
                       : formatv("{0}{1:F1} {2:F1}", index ? "M" : "",
                                 x.place(point.x), bottom + 4)
                             .str());
  else if (series.shape == Shape::Horizontal)
    os << formatv("{0:F1} {1:F1}H{2:F1}", kLeft, y.place(first.y), kRight);
  else if (series.shape == Shape::Vertical)
    os << formatv("{0:F1} {1:F1}V{2:F1}", x.place(first.x), kTop, bottom);
  else
    for (Series::Point point : series.points)
      os << formatv(" {0:F1},{1:F1}", x.place(point.x), y.place(point.y));
  os << "\"><title>" << escape(series.label) << "</title></path>\n";
  if (series.shape != Shape::Line)
    return;
  for (Series::Point point : series.points)
    os << formatv("<circle class=\"{0}\" cx=\"{1:F1}\" cy=\"{2:F1}\" r=\"4\">"
                  "<title>{3}, {4}</title></circle>\n",
                  series.style, x.place(point.x), y.place(point.y),
                  formatNumber(point.x), formatNumber(point.y));
}

void html::printChart(raw_ostream &os, const Chart &chart) {
  os << formatv("<figure class=\"{0}\">\n<svg viewBox=\"0 0 {1:F0} {2:F0}\" "
                "role=\"img\" aria-label=\"{3} against {4}\">\n",
                chart.name, kWidth, chart.height, escape(chart.yTitle),
                escape(chart.xTitle));
  Axis x(chart, &Series::Point::x, kLeft, kRight, /*margin=*/1.01);
  Axis y(chart, &Series::Point::y, getBottom(chart), kTop, /*margin=*/1.05);
  printAxes(os, chart, x, y);
  for (const Series &series : chart.series)
    printSeries(os, series, x, y, getBottom(chart));
  os << "</svg>\n<figcaption>\n";
  // The legend starts with the band that is drawn last, which is the lowest.
  SmallVector<std::reference_wrapper<const Series>> listed(chart.series.begin(),
                                                           chart.series.end());
  std::reverse(listed.begin(), llvm::find_if(listed, [](const Series &any) {
                 return any.shape != Series::Shape::Band;
               }));
  for (const Series &series : listed)
    if (series.isInLegend)
      os << formatv("<span><i class=\"{0}{1}\"></i>{2}</span>\n", series.style,
                    getShapeClass(series.shape), escape(series.label));
  os << "</figcaption>\n</figure>\n";
}
