//===- Moves.h - Random edits that keep a plan valid ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_MOVES_H
#define EBB_LIB_SOLVER_MOVES_H

#include "Solver/Random.h"
#include "Solver/Timeline.h"

#include <limits>

namespace mlir::ebb::solver {

/// Tables that moves look up about a problem. Threads share them.
struct MoveTables {
  explicit MoveTables(const Problem &problem);

  /// The inverse of `Node::after`.
  std::vector<llvm::SmallVector<NodeId, 1>> followers;
  /// The values of repeatable nodes and decisions; each appears by its weight.
  std::vector<ValueId> weightedValues;
  std::vector<NodeId> nodesWithVariants;
};

/// The neighbourhood of the search. Each move leaves its edits uncommitted, and
/// returns false if it found nothing to do; the caller then rolls back.
class Moves {
public:
  using StepId = Timeline::StepId;
  using Time = Timeline::Time;

  Moves(const Problem &problem, const MoveTables &tables, Timeline &timeline,
        Random &random);

  /// Drops a value that is alive but unused at `crowded`, and computes it again
  /// for its next reader, with as much of its history as it takes.
  bool recomputeAcross(StepId crowded);
  /// Computes a random value again, just before a random read of it.
  bool recomputeAnywhere();
  /// Keeps a value instead of computing it again.
  bool keep();
  /// Runs a step earlier or later.
  bool shift();
  /// Runs a step of a node with several variants in another way.
  bool switchVariant();
  /// Makes the edits of a move that was made on a similar timeline, if they
  /// keep this one valid.
  bool repeat(llvm::ArrayRef<Timeline::Edit> edits);

  /// Lets later moves give up early if the plan would cost more than this.
  void setCostLimit(Cost cost) { costLimit = cost; }

  bool hasVariants() const { return !nodesWithVariants.empty(); }
  /// Whether a move has failed for lack of a free time between two steps, since
  /// the last call.
  bool takeOutOfRoom() { return std::exchange(outOfRoom, false); }
  /// Returns the work of the moves since the last call; see `Timeline`.
  size_t takeWorkDone() {
    return timeline.takeWorkDone() + std::exchange(numInputsSeen, 0) / 4;
  }

private:
  /// How far back a recomputation reaches. An input that is not recomputed
  /// stays alive for longer instead.
  struct Reach {
    /// When the chain runs.
    Time time;
    /// An input that is read after this time is alive for long enough.
    Time cheapAfter;
    Bytes keepUpTo;
    size_t nodesLeft;
  };

  /// A node's part in `chain`. It is moved rather than cloned if its earlier
  /// run would be left without readers.
  enum class Role : uint8_t { None, Cloned, Moved };

  /// Large values are picked more often.
  ValueId pickValue();
  bool recompute(ValueId value, StepId reader, Time gap);
  /// Appends `node` to `chain`, after the nodes that it needs.
  void collectChain(NodeId node, Reach &reach);
  /// Whether running the chain at `time` would go over the cost limit. Finding
  /// that out without an edit is several times quicker.
  bool costsTooMuch(Time time, bool replacesNext);
  /// Moves the nodes that must follow `node`, but would not if it ran just
  /// before `next`, to after `next`.
  bool delayFollowers(NodeId node, StepId next);
  /// Moves the few steps that read `node` before `next` up to `next`, which
  /// then names the first of them. A new run of `node` there replaces the old.
  bool delayReaders(NodeId node, StepId &next);
  /// Whether a node that must follow `node` runs before `time`.
  bool isTooLate(NodeId node, Time time) const;

  /// The last step that `step` must follow, and the first that it must precede.
  StepId findLowerBound(StepId step);
  StepId findUpperBound(StepId step) const;
  /// Runs `step` just before `next` instead. Returns the new step, or kNone.
  StepId moveBefore(StepId step, StepId next);
  /// Moves the readers of `step`, and theirs, as early as they can run.
  void pullReaders(StepId step);

  bool setVariant(StepId step, uint32_t variant);

  /// Returns the time between `count` new steps before `next`, or 0.
  Time findSpacing(StepId next, size_t count);
  /// Erases `step`, and then the repeated steps that nothing reads any more.
  void eraseWithInputs(StepId step);
  bool isRedundant(StepId step) const;

  bool canInsert(NodeId node, Time time) const;
  bool canErase(Step step, Time time) const;

  const Problem &problem;
  llvm::ArrayRef<llvm::SmallVector<NodeId, 1>> followers;
  llvm::ArrayRef<ValueId> weightedValues;
  llvm::ArrayRef<NodeId> nodesWithVariants;
  Timeline &timeline;
  Random &random;
  std::vector<NodeId> chain;
  std::vector<Role> roles;
  Cost costLimit = std::numeric_limits<Cost>::max();
  bool outOfRoom = false;
  size_t numInputsSeen = 0;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_MOVES_H
