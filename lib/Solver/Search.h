//===- Search.h - Finds a plan within a budget ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_SEARCH_H
#define EBB_LIB_SOLVER_SEARCH_H

#include "Solver/Problem.h"

#include <limits>

namespace mlir::ebb::solver {

struct SearchOptions {
  /// The most that a plan may cost.
  Cost maxCost = std::numeric_limits<Cost>::max();
  bool reorder = true;
  bool recompute = true;
  /// Scales the number of moves, which otherwise depends only on the size of
  /// the problem. The clock has no say, so the same input gives the same plan.
  double effort = 1;
};

struct Solution {
  Plan plan;
  Bytes peak = 0;
  Cost cost = 0;
  /// Whether the search turned down a lower peak because of `maxCost`.
  bool limitedByCost = false;
};

/// Returns the cheapest plan found whose peak is within `budget`. If it finds
/// none, returns the one with the least peak. `start` is a valid plan.
Solution minimizeCost(const Problem &problem, const Plan &start, Bytes budget,
                      const SearchOptions &options = {});

/// Returns the plan with the least peak found, and the least cost for that.
Solution minimizePeak(const Problem &problem, const Plan &start,
                      const SearchOptions &options = {});

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_SEARCH_H
