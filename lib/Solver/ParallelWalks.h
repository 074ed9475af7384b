//===- ParallelWalks.h - Walks from one plan, on threads --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_PARALLELWALKS_H
#define EBB_LIB_SOLVER_PARALLELWALKS_H

#include "Solver/Walker.h"

#include <array>
#include <memory>

namespace mlir::ebb::solver {

/// Advances one plan in rounds. In a round, a fixed number of random walks
/// start from the same plan, each on whichever thread is free. The plan then
/// takes the moves of the walk that got lowest, and those of the others that
/// still pay. Few moves are ever taken, so nearly all the work is in the walks;
/// and nothing depends on the number of threads.
class ParallelWalks {
public:
  static constexpr size_t kNumWalks = 16;

  struct Report {
    /// The share of the tries after which a walk's plan was within the goal.
    double shareWithinGoal = 0;
    /// The least peak among the plans that cost too much.
    Bytes leastRefusedPeak = std::numeric_limits<Bytes>::max();
  };

  /// `movesEach` is the number of moves that a walk tries in a round.
  ParallelWalks(const Problem &problem, const Plan &start,
                const SearchOptions &options, size_t movesEach);

  /// Calls `onMove` after each move that the plan takes.
  Report runRound(const Acceptance &acceptance,
                  llvm::function_ref<void(Bytes peak)> onMove);
  void restart(const Plan &plan);
  Timeline &getTimeline() { return walkers.front()->timeline; }

private:
  void walkAll(const Acceptance &acceptance);

  const SearchOptions &options;
  MoveTables tables;
  size_t movesEach;
  /// One for each thread. The first holds the plan.
  std::vector<std::unique_ptr<Walker>> walkers;
  std::array<Walk, kNumWalks> walks;
  /// The edits that the other walkers have yet to apply. After a restart they
  /// copy the whole timeline instead.
  std::vector<Timeline::Edit> journal;
  bool wasRestarted = false;
  size_t movesSinceRestart = 0;
  uint64_t numRounds = 0;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_PARALLELWALKS_H
