//===- Tradeoff.h - What each budget costs a module -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_TRADEOFF_H
#define EBB_LIB_TRANSFORMS_TRADEOFF_H

#include "Transforms/Fit.h"

namespace mlir::ebb {

/// A module's curve of extra work against peak.
struct Tradeoff {
  struct Point {
    int64_t budget;
    /// The cheapest of all plans found that is within the budget.
    Footprint best;
    /// The budget with which a fit finds that plan. Nothing stands for `min`.
    std::optional<int64_t> foundWith;
  };

  /// Both are shares of the original's figure.
  double getExtraTime(const Point &point) const;
  double getExtraMatrixFlops(const Point &point) const;

  Target target = Target::XLA;
  /// The entry's name, which the context owns.
  StringRef entry;
  Footprint original;
  /// From the least peak to the original's. The time never rises.
  std::vector<Point> points;
};

/// Fits copies of `module` for `numPoints` budgets, which is at least 2. The
/// budget in `options` is ignored.
FailureOr<Tradeoff> findTradeoff(ModuleOp module, FitOptions options,
                                 unsigned numPoints);

void printTradeoff(raw_ostream &os, const Tradeoff &tradeoff);
void writeJSONTradeoff(raw_ostream &os, const Tradeoff &tradeoff);

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_TRADEOFF_H
