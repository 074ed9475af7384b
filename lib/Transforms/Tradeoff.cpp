//===- Tradeoff.cpp - What each budget costs a module ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Tradeoff.h"

#include "Model/Sizes.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr int kTradeoffVersion = 1;

static double getExtra(double before, double after) {
  return before > 0 ? after / before - 1 : 0;
}

double Tradeoff::getExtraTime(const Point &point) const {
  return getExtra(static_cast<double>(original.nanoseconds),
                  static_cast<double>(point.best.nanoseconds));
}

double Tradeoff::getExtraMatrixFlops(const Point &point) const {
  return getExtra(original.matrixFlops, point.best.matrixFlops);
}

FailureOr<Tradeoff> ebb::findTradeoff(ModuleOp module, FitOptions options,
                                      unsigned numPoints) {
  auto fitCopy = [&](Budget budget) {
    options.budget = budget;
    OwningOpRef<ModuleOp> copy = module.clone();
    return fit(*copy, options);
  };
  FailureOr<FitSummary> least = fitCopy(Budget::getMinimum());
  if (failed(least))
    return failure();
  int64_t lowest = least->after.peak, highest = least->before.peak;
  std::vector<Tradeoff::Point> fits = {{lowest, least->after, std::nullopt}};
  for (unsigned index = 1; index < numPoints; ++index) {
    // The curve is steepest near the least peak, so the budgets crowd there.
    double share = index / (numPoints - 1.0);
    int64_t budget =
        highest - static_cast<int64_t>(static_cast<double>(highest - lowest) *
                                       (1 - share * share));
    if (budget <= fits.back().budget)
      continue;
    FailureOr<FitSummary> summary = fitCopy(Budget::getBytes(budget));
    if (failed(summary))
      return failure();
    fits.push_back({budget, summary->after, budget});
  }

  Tradeoff tradeoff = {least->target, least->entry, least->before, {}};
  for (const Tradeoff::Point &point : fits) {
    auto rank = [&](const Tradeoff::Point &any) {
      return std::tuple(any.best.peak > point.budget, any.best.nanoseconds,
                        any.budget != point.budget);
    };
    tradeoff.points.push_back(
        *llvm::min_element(fits, [&](const auto &lhs, const auto &rhs) {
          return rank(lhs) < rank(rhs);
        }));
    tradeoff.points.back().budget = point.budget;
  }
  return tradeoff;
}

void ebb::printTradeoff(raw_ostream &os, const Tradeoff &tradeoff) {
  static constexpr const char *kRow = "{0,7} {1,12} {2,11} {3,19}  {4}\n";
  auto formatExtra = [](double share) {
    return llvm::formatv("{0}{1:P1}", share < 0 ? "" : "+", share).str();
  };
  os << "ebb-tradeoff: @" << tradeoff.entry << " takes "
     << formatBytes(tradeoff.original.peak) << " (target "
     << getName(tradeoff.target) << ")\n"
     << llvm::formatv(kRow, "budget", "peak", "extra time",
                      "extra matrix flops", "to get it");
  for (const Tradeoff::Point &point : tradeoff.points) {
    double share = 1 + getExtra(static_cast<double>(tradeoff.original.peak),
                                static_cast<double>(point.budget));
    os << llvm::formatv(
        kRow, llvm::formatv("{0:P1}", share).str(),
        formatBytes(point.best.peak), formatExtra(tradeoff.getExtraTime(point)),
        formatExtra(tradeoff.getExtraMatrixFlops(point)),
        "budget=" +
            (point.foundWith ? std::to_string(*point.foundWith) : "min"));
  }
}

void ebb::writeJSONTradeoff(raw_ostream &os, const Tradeoff &tradeoff) {
  llvm::json::OStream out(os, /*IndentSize=*/2);
  out.object([&] {
    out.attribute("format", "ebb-tradeoff");
    out.attribute("version", kTradeoffVersion);
    out.attribute("target", getName(tradeoff.target));
    out.attribute("original_peak_bytes", tradeoff.original.peak);
    out.attributeArray("points", [&] {
      for (const Tradeoff::Point &point : tradeoff.points)
        out.object([&] {
          out.attribute("budget_bytes", point.budget);
          out.attribute("peak_bytes", point.best.peak);
          out.attribute("extra_time", tradeoff.getExtraTime(point));
          out.attribute("extra_matrix_flops",
                        tradeoff.getExtraMatrixFlops(point));
          out.attribute("found_with", point.foundWith
                                          ? std::to_string(*point.foundWith)
                                          : "min");
        });
    });
  });
  os << "\n";
}
