//===- Walker.cpp - A random walk over plans ------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Walker.h"

using namespace mlir::ebb::solver;

/// A move that touches a node with thousands of inputs, or a value with
/// thousands of readers, takes as long as thousands of others. So a walk may
/// spend this much work on a move on average, and get this many walks ahead.
static constexpr size_t kWorkPerMove = 128, kWalksAhead = 64;

Walker::Walker(const Problem &problem, const MoveTables &tables,
               const SearchOptions &options, Timeline start)
    : timeline(std::move(start)), options(options),
      moves(problem, tables, timeline, random),
      maxSteps(
          std::max(timeline.getNumSteps(), 8 * problem.nodes.size() + 256)) {}

bool Walker::propose(Bytes limit) {
  auto recomputeAtPeak = [&](Timeline::Pressure present) {
    return moves.recomputeAcross(
        timeline.findCrowdedStep(limit, present, random.uniform()));
  };
  // A second switch can take the memory that the first one frees.
  if (moves.hasVariants() && random.chance(15))
    return moves.switchVariant() &&
           (random.chance(60) || moves.switchVariant());
  size_t roll = options.recompute ? random.below(100) : 0;
  if (roll < 25)
    return options.reorder && moves.shift();
  if (roll < 50)
    return moves.keep();
  if (roll < 70)
    return moves.keep() && recomputeAtPeak(timeline.getPressure(limit));
  return roll < 90 ? recomputeAtPeak(pressure) : moves.recomputeAnywhere();
}

bool Walker::isAcceptable(const Acceptance &acceptance, Cost oldCost,
                          double allowance) {
  Cost cost = timeline.getCost();
  allowance +=
      pressure.excess - acceptance.price * static_cast<double>(cost - oldCost);
  if (allowance < 0 || timeline.getNumSteps() > maxSteps ||
      timeline.getHostBytes() > options.hostBudget)
    return false;
  Timeline::Pressure next = timeline.getPressure(acceptance.limit);
  if (cost > options.maxCost && cost > oldCost) {
    leastRefusedPeak = std::min(leastRefusedPeak, next.peak);
    return false;
  }
  if (next.excess > (acceptance.strict ? 0 : allowance))
    return false;
  // A move that gains nothing must shorten lifetimes, or the order would drift
  // away from the program's, which costs fusions and helps nobody.
  if (cost == oldCost && next.excess == pressure.excess &&
      timeline.getAreaChange() >= 0)
    return false;
  pressure = next;
  return true;
}

void Walker::explore(const Acceptance &acceptance, uint64_t seed,
                     size_t numMoves, Walk &walk) {
  walk.edits.clear();
  walk.moves.clear();
  walk.numWithinGoal = 0;
  random = Random(Random(seed).next());
  pressure = timeline.getPressure(acceptance.limit);
  leastRefusedPeak = std::numeric_limits<Bytes>::max();
  size_t maxWorkDone =
      (++walk.numWalks + kWalksAhead) * numMoves * kWorkPerMove;
  // Discards the work so far, which differs from thread to thread.
  moves.takeWorkDone();
  for (size_t count = 0; count < numMoves; ++count) {
    if (walk.workDone > maxWorkDone) {
      if (pressure.peak <= acceptance.goal)
        walk.numWithinGoal += numMoves - count;
      break;
    }
    Cost oldCost = timeline.getCost();
    double allowance = acceptance.temperature * random.exponential();
    double affordable = (allowance + pressure.excess) / acceptance.price;
    moves.setCostLimit(oldCost +
                       static_cast<Cost>(std::min(affordable, 0x1p61)));
    if (propose(acceptance.limit) &&
        isAcceptable(acceptance, oldCost, allowance)) {
      timeline.commit(&walk.edits);
      walk.moves.push_back({walk.edits.size(), allowance});
    } else {
      timeline.rollback();
    }
    walk.numWithinGoal += pressure.peak <= acceptance.goal;
    walk.workDone += moves.takeWorkDone();
  }
  walk.finalEnergy = pressure.excess +
                     acceptance.price * static_cast<double>(timeline.getCost());
  walk.leastRefusedPeak = leastRefusedPeak;
  walk.outOfRoom = moves.takeOutOfRoom();

  for (const Timeline::Edit &edit : llvm::reverse(walk.edits))
    timeline.apply({edit.time, edit.step, !edit.inserts});
  timeline.commit();
}

void Walker::follow(const Acceptance &acceptance, const Walk &walk,
                    std::vector<Timeline::Edit> &journal,
                    llvm::function_ref<void(Bytes peak)> onMove) {
  pressure = timeline.getPressure(acceptance.limit);
  size_t begin = 0;
  for (auto [end, allowance] : walk.moves) {
    Cost oldCost = timeline.getCost();
    if (moves.repeat(llvm::ArrayRef(walk.edits).slice(begin, end - begin)) &&
        isAcceptable(acceptance, oldCost, allowance)) {
      timeline.commit(&journal);
      onMove(pressure.peak);
    } else {
      timeline.rollback();
    }
    begin = end;
  }
}
