//===- Tradeoff.h - What each budget costs a module -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_TRADEOFF_H
#define EBB_LIB_FIT_TRADEOFF_H

#include "Fit/FitSession.h"

namespace mlir::ebb {

/// A module's curve of extra work against peak.
struct Tradeoff {
  struct Point {
    int64_t budget;
    /// The cheapest of all plans found that is within the budget.
    Footprint best;
    /// The budget with which a fit finds that plan. Unset for `min`.
    std::optional<int64_t> foundWith;
  };

  /// The names of the machine and of the entry.
  StringRef target, entry;
  Footprint original;
  /// From the least peak to the original's. The time never rises.
  std::vector<Point> points;
};

/// Asks `session` for `numPoints` budgets, which is at least 2.
FailureOr<Tradeoff> findTradeoff(FitSession &session, unsigned numPoints);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_TRADEOFF_H
