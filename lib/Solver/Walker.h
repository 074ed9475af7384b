//===- Walker.h - A random walk over plans ----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_WALKER_H
#define EBB_LIB_SOLVER_WALKER_H

#include "Solver/Moves.h"
#include "Solver/Search.h"

namespace mlir::ebb::solver {

/// The rule for taking a move. The energy of a plan, in bytes, is its
/// excess over a limit plus its cost at a price.
struct Acceptance {
  Bytes limit = 0;
  /// The peak that the search is after. Only `numWithinGoal` depends on it.
  Bytes goal = 0;
  /// In bytes per unit of cost.
  double price = 0;
  double temperature = 0;
  /// Whether the limit is a constraint rather than a term of the energy.
  bool strict = false;
};

/// The moves that one walk took. Each fills cache lines of its own, since
/// threads write neighbouring ones.
struct alignas(64) Walk {
  struct Move {
    /// Where its edits end.
    size_t end;
    /// How much it was allowed to raise the energy.
    double allowance;
  };

  std::vector<Timeline::Edit> edits;
  std::vector<Move> moves;
  double finalEnergy = 0;
  /// After how many of its tries the plan was within the goal.
  size_t numWithinGoal = 0;
  /// The least peak among the plans that cost too much.
  Bytes leastRefusedPeak = std::numeric_limits<Bytes>::max();
  /// Whether a move failed for lack of a free time between two steps.
  bool outOfRoom = false;
  /// Totals over all the rounds so far.
  size_t numWalks = 0, workDone = 0;
};

/// A timeline that one thread edits.
class alignas(64) Walker {
public:
  Walker(const Problem &problem, const MoveTables &tables,
         const SearchOptions &options, Timeline start);

  /// Tries `numMoves` moves, notes those that it takes, and returns to where it
  /// started. `walk` depends on nothing but that plan and the arguments. Skips
  /// moves while `walk.workDone` is over its allowance.
  void explore(const Acceptance &acceptance, uint64_t seed, size_t numMoves,
               Walk &walk);
  /// Takes those moves of `walk` that are still valid and acceptable, appends
  /// their edits to `journal`, and calls `onMove` after each.
  void follow(const Acceptance &acceptance, const Walk &walk,
              std::vector<Timeline::Edit> &journal,
              llvm::function_ref<void(Bytes peak)> onMove);

  Timeline timeline;

private:
  /// Makes a random move. Returns false if it found nothing to do.
  bool propose(Bytes limit);
  /// Judges the uncommitted move, and if it passes, updates `pressure`.
  bool isAcceptable(const Acceptance &acceptance, Cost oldCost,
                    double allowance);

  const SearchOptions &options;
  Random random{0};
  Moves moves;
  /// Cheap nodes could otherwise be repeated without end.
  size_t maxSteps;
  Timeline::Pressure pressure = {};
  Bytes leastRefusedPeak = 0;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_WALKER_H
