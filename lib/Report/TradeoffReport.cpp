//===- TradeoffReport.cpp - A tradeoff as text and as JSON ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/TradeoffReport.h"

#include "Model/Sizes.h"
#include "Report/FitReport.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr int kTradeoffVersion = 1;

void ebb::printTradeoff(raw_ostream &os, const Tradeoff &tradeoff) {
  static constexpr const char *kRow = "{0,7} {1,12} {2,11} {3,19}  {4}\n";
  os << "ebb-tradeoff: @" << tradeoff.entry << " takes "
     << formatBytes(tradeoff.original.peak) << " (target " << tradeoff.target
     << ")\n"
     << llvm::formatv(kRow, "budget", "peak", "extra time",
                      "extra matrix flops", "to get it");
  for (const Tradeoff::Point &point : tradeoff.points) {
    double share = tradeoff.original.peak == 0
                       ? 1
                       : static_cast<double>(point.budget) /
                             static_cast<double>(tradeoff.original.peak);
    os << llvm::formatv(
        kRow, llvm::formatv("{0:P1}", share).str(),
        formatBytes(point.best.peak),
        formatExtra(point.best.getExtraTime(tradeoff.original)),
        formatExtra(point.best.getExtraMatrixFlops(tradeoff.original)),
        "budget=" +
            (point.foundWith ? std::to_string(*point.foundWith) : "min"));
  }
}

void ebb::writeJSONTradeoff(raw_ostream &os, const Tradeoff &tradeoff) {
  llvm::json::OStream out(os, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("format", "ebb-tradeoff");
    out.attribute("version", kTradeoffVersion);
    out.attribute("target", tradeoff.target);
    out.attribute("original_peak_bytes", tradeoff.original.peak);
    out.attributeArray("points", [&] {
      for (const Tradeoff::Point &point : tradeoff.points)
        out.object([&] {
          out.attribute("budget_bytes", point.budget);
          out.attribute("peak_bytes", point.best.peak);
          out.attribute("extra_time",
                        point.best.getExtraTime(tradeoff.original));
          out.attribute("extra_matrix_flops",
                        point.best.getExtraMatrixFlops(tradeoff.original));
          out.attribute("found_with", point.foundWith
                                          ? std::to_string(*point.foundWith)
                                          : "min");
        });
    });
  });
  os << "\n";
}
