//===- Search.h - Finds a plan within a budget ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_SEARCH_H
#define EBB_LIB_SOLVER_SEARCH_H

#include "Solver/Problem.h"

#include "llvm/Support/Error.h"

namespace llvm {
class ThreadPoolInterface;
} // namespace llvm

namespace mlir::ebb::solver {

class Progress;

struct SearchOptions {
  /// The most that a plan may cost.
  Cost maxCost = Cost(1) << 61;
  /// The host memory that a plan may take.
  Bytes hostBudget = 0;
  bool reorder = true;
  bool recompute = true;
  /// Scales the number of moves, which otherwise depends only on the size of
  /// the problem. The clock has no say, so the same input gives the same plan.
  double effort = 1;
  /// Both are optional, and neither changes the plan.
  llvm::ThreadPoolInterface *threads = nullptr;
  Progress *progress = nullptr;
};

/// With a problem, all that decides the outcome of a search.
struct Task {
  /// A valid plan.
  Plan start;
  /// Nothing for the least peak.
  std::optional<Bytes> budget;
  SearchOptions options;

  /// A better plan has a lower rank.
  std::pair<Bytes, Cost> rank(Bytes peak, Cost cost) const {
    return {std::max(peak, budget.value_or(0)), cost};
  }
};

struct Solution {
  Plan plan;
  Bytes peak = 0;
  Cost cost = 0;
  /// Whether the search turned down a lower peak because of `maxCost`.
  bool limitedByCost = false;
  size_t numMoves = 0;
  Bytes hostPeak = 0;
};

/// Returns the cheapest plan found whose peak is within the budget. If it finds
/// none, or there is no budget, returns the plan with the least peak found, and
/// the least cost for that.
Solution solve(const Problem &problem, const Task &task);

/// As `solve`, but adds no copies. The problem must have no copy nodes, and the
/// task must start from runs alone.
Solution solveOnDevice(const Problem &problem, const Task &task);

inline Solution minimizeCost(const Problem &problem, const Plan &start,
                             Bytes budget, const SearchOptions &options = {}) {
  return solve(problem, {start, budget, options});
}

inline Solution minimizePeak(const Problem &problem, const Plan &start,
                             const SearchOptions &options = {}) {
  return solve(problem, {start, std::nullopt, options});
}

/// Returns a peak that no plan can go below.
Bytes getLowerBound(const Problem &problem);
/// Returns a cost that no plan can go below.
Cost getLeastCost(const Problem &problem);

/// Reads `fast`, `default` or `high`.
llvm::Expected<double> parseEffort(llvm::StringRef name);

/// The usual `maxCost`, as a multiple of the original cost.
inline constexpr double kDefaultMaxWork = 4;

inline Cost scaleCost(Cost cost, double factor) {
  return static_cast<Cost>(
      std::min(0x1p61, factor * static_cast<double>(cost)));
}

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_SEARCH_H
