//===- CurveCharts.h - Memory over time, stacked by name --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_HTML_CURVECHARTS_H
#define EBB_LIB_REPORT_HTML_CURVECHARTS_H

#include "Report/Findings.h"
#include "Report/HTML/Markup.h"

namespace mlir::ebb {

/// The unit of an axis of memory.
struct Unit {
  explicit Unit(int64_t largest);
  double convert(int64_t count) const {
    return static_cast<double>(count) / bytes;
  }

  double bytes = 1;
  StringRef name = "bytes";
};

/// Returns "model.py:3" for "/home/me/model.py:3". A relative path stays.
std::string shortenLine(StringRef line);

/// Draws the device before and after a fit, and the host. The few names that
/// hold the most get a band each, with the same colour in every chart.
class CurveCharts {
public:
  /// `before` is null if there was no fit.
  CurveCharts(Findings &findings, const MemoryCurve *before);

  /// `timeRatio` is the time after over the time before.
  void print(raw_ostream &os, std::optional<int64_t> budget,
             double timeRatio) const;

  /// Returns the style of the band that `place` is in.
  std::string getStyle(const ModelPlace &place) const;

private:
  /// The pattern of a name, and a line.
  using Key = std::pair<std::string, std::string>;
  struct Band {
    Key key;
    std::string label;
  };

  void chooseBands();
  size_t findBand(const ModelPlace &place) const;
  html::Chart draw(const MemoryCurve &curve, StringRef name, double duration,
                   Unit unit) const;
  void addPhases(html::Chart &chart, const MemoryCurve &curve,
                 double duration) const;
  void printHost(raw_ostream &os, double duration, double longest) const;

  Findings &findings;
  const MemoryCurve *before;
  std::shared_ptr<const MemoryCurve> after;
  /// From the bottom up. All other names make one more band.
  std::vector<Band> bands;
};

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_HTML_CURVECHARTS_H
