//===- Tradeoff.cpp - What each budget costs a module ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Tradeoff.h"

using namespace mlir;
using namespace mlir::ebb;

FailureOr<Tradeoff> ebb::findTradeoff(FitSession &session, unsigned numPoints) {
  FailureOr<FittedModule> fitted = session.fit(Budget::getMinimum());
  if (failed(fitted))
    return failure();
  FitResult least = std::move(fitted->result);
  int64_t lowest = least.after.peak, highest = least.before.peak;
  std::vector<Tradeoff::Point> fits = {{lowest, least.after, std::nullopt}};
  for (unsigned index = 1; index < numPoints; ++index) {
    // The curve is steepest near the least peak, so the budgets crowd there.
    double share = index / (numPoints - 1.0);
    int64_t budget =
        highest - static_cast<int64_t>(static_cast<double>(highest - lowest) *
                                       (1 - share * share));
    if (budget <= fits.back().budget)
      continue;
    fitted = session.fit(Budget::getBytes(budget));
    if (failed(fitted))
      return failure();
    fits.push_back({budget, fitted->result.after, budget});
  }

  Tradeoff tradeoff = {least.target, least.entry, least.before, {}};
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
