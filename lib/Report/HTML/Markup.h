//===- Markup.h - Tables and charts for a web page --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_HTML_MARKUP_H
#define EBB_LIB_REPORT_HTML_MARKUP_H

// The functions here take plain text, and escape it.

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace mlir::ebb::html {

/// Prints a whole document, which runs no script and loads nothing.
void printPage(raw_ostream &os, StringRef title,
               function_ref<void()> printBody);

/// Prints `<tag>text</tag>`.
void printElement(raw_ostream &os, StringRef tag, StringRef text);

/// A headline figure.
struct Tile {
  std::string label, value;
  bool isBad = false;
};

void printTiles(raw_ostream &os, ArrayRef<Tile> tiles);

void printList(raw_ostream &os, StringRef name, ArrayRef<std::string> items);

struct Row {
  /// Sets the length of the bar behind the first cell.
  double weight;
  std::vector<std::string> cells;
  /// The style of a band, whose colour then marks the second cell.
  std::string band = {};
};

/// A row that opens to show its children. Its cells are figures.
struct Branch {
  std::string label, note;
  /// The length of the bar behind the first cell, from 0 to 1.
  double share = 0;
  std::vector<std::string> cells = {};
  std::vector<Branch> children = {};
  bool isOpen = false;
};

void printTree(raw_ostream &os, StringRef name, ArrayRef<StringRef> header,
               ArrayRef<Branch> roots);

/// Shows the first rows and folds the others away. Those beyond a few hundred,
/// which would only slow the page, make one row whose first cell is
/// `formatWeight` of their sum.
void printTable(raw_ostream &os, StringRef name, ArrayRef<StringRef> header,
                ArrayRef<Row> rows,
                function_ref<std::string(double)> formatWeight);

struct Series {
  enum class Shape : uint8_t {
    /// Filled down to zero.
    Area,
    /// An area that hides the earlier ones, so that bands stack from the top.
    Band,
    /// A strip under the chart, between each pair of points.
    Strip,
    /// With a dot at each point.
    Line,
    /// A rule across the chart, through the one point.
    Horizontal,
    Vertical,
  };
  struct Point {
    double x, y;
  };

  Shape shape;
  /// A class of the page's style sheet.
  std::string style;
  std::string label;
  std::vector<Point> points;
  bool isInLegend = true;
};

/// The axes take in zero and all the points.
struct Chart {
  StringRef name;
  std::string xTitle, yTitle;
  std::vector<Series> series;
  /// They also take in this, so that several charts can have one scale.
  Series::Point corner = {0, 0};
  double height = 270;
};

void printChart(raw_ostream &os, const Chart &chart);

} // namespace mlir::ebb::html

#endif // EBB_LIB_REPORT_HTML_MARKUP_H
