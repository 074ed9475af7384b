//===- Timeline.h - A plan that is cheap to edit ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_TIMELINE_H
#define EBB_LIB_SOLVER_TIMELINE_H

#include "Solver/Problem.h"

#include "llvm/ADT/ArrayRef.h"

namespace mlir::ebb::solver {

/// A plan under edit, which keeps its memory use up to date and can take edits
/// back. The caller keeps the plan valid after each edit.
///
/// Steps form a linked list, and carry a time that grows along it. An edit only
/// changes what a few steps allocate or release. Time is divided into about
/// 4 sqrt(n) spans that each know their net growth and their own peak, so a
/// query rescans the spans that changed and then adds up the spans.
class Timeline {
public:
  using StepId = uint32_t;
  using Time = uint64_t;
  static constexpr StepId kNone = ~StepId(0);

  struct Read {
    Time time;
    StepId step;
    bool reusable;
  };

  struct Pressure {
    Bytes peak;
    /// The Euclidean norm of what each span takes beyond a limit. Unlike the
    /// peak, it falls when only one of several equal peaks is lowered.
    double excess;
  };

  Timeline(const Problem &problem, const Plan &plan);

  /// Starts again from `plan`, with evenly spaced times.
  void reset(const Plan &plan);
  Plan getPlan() const;

  /// Adds a step just before `next`, at `time`, which must lie between the
  /// times of its neighbours.
  StepId insert(Step step, StepId next, Time time);
  void erase(StepId step);
  /// Makes the edits since the last commit or rollback final.
  void commit();
  /// Takes back the edits since the last commit or rollback.
  void rollback();

  Pressure getPressure(Bytes limit);
  /// Returns the fullest step of a span that exceeds `limit`, or of the span
  /// with the peak if none does. `pick`, in [0, 1), chooses among the spans,
  /// with a chance that grows with their excess.
  StepId findCrowdedStep(Bytes limit, double pick);

  Cost getCost() const { return cost; }
  size_t getNumSteps() const { return numSteps; }
  /// How much the uncommitted edits added to the sum of size times lifetime.
  double getAreaChange() const { return areaChange; }

  Step getStep(StepId step) const { return slots[step].step; }
  Time getTime(StepId step) const { return slots[step].time; }
  StepId getNext(StepId step) const { return slots[step].next; }
  StepId getPrevious(StepId step) const { return slots[step].previous; }
  /// Marks for the two ends of the list. The exit reads the outputs.
  static constexpr StepId kEntry = 0, kExit = 1;

  /// The steps that run `node`, in order.
  llvm::ArrayRef<StepId> getRuns(NodeId node) const { return runs[node]; }
  /// The nodes that run more than once.
  llvm::ArrayRef<NodeId> getRepeatedNodes() const { return repeated; }
  /// The reads of `value`, in order.
  llvm::ArrayRef<Read> getReads(ValueId value) const { return reads[value]; }
  /// Returns the index in `getReads` of the first read at or after `time`.
  size_t findRead(ValueId value, Time time) const;
  /// Returns the last run of `node` before `time`, or kNone.
  StepId findRunBefore(NodeId node, Time time) const;
  /// Returns the first run of `node` after `time`, or the exit.
  StepId findRunAfter(NodeId node, Time time) const;
  /// Returns the first step that reads a result of `step`, or kNone.
  StepId findFirstReader(StepId step) const;
  /// Whether a step at or after `time` reads the computation of `value` that
  /// is the latest at `time`.
  bool isLive(ValueId value, Time time) const;

private:
  struct Slot {
    Time time = 0;
    StepId previous = kNone, next = kNone;
    Step step;
    Bytes allocated = 0, workspace = 0, inPlace = 0;
    /// The size of the values that die here, and of the reusable among them.
    Bytes released = 0, reusable = 0;

    Bytes getRise() const {
      return allocated + workspace - std::min(inPlace, reusable);
    }
  };

  struct Span {
    /// Both relative to the memory in use when the span starts.
    Bytes growth = 0, peak = 0;
    StepId first = kNone;
    bool stale = false;
  };

  struct Edit {
    StepId step;
    bool inserted;
  };

  static size_t getSpanIndex(Time time) { return time >> 32; }

  /// `attach` adds a step whose slot names its neighbours, and `detach` is its
  /// exact inverse.
  void attach(StepId step);
  void detach(StepId step);
  void link(StepId step);
  void unlink(StepId step);
  /// Accounts for a read that has been added (+1) or is about to go (-1).
  void accountForRead(ValueId value, size_t index, int sign);
  /// Likewise for a run, whose node does not list it at the time.
  void accountForRun(StepId step, int sign);
  /// Adds or removes the death of `value` at `step`.
  void release(ValueId value, StepId step, bool reusable, int sign);
  void markStale(Time time);
  /// Brings a span up to date, and returns its fullest step.
  StepId rescan(size_t index);
  void refresh();

  const Problem &problem;
  std::vector<Slot> slots;
  std::vector<StepId> freeSlots;
  std::vector<llvm::SmallVector<StepId, 4>> runs;
  std::vector<llvm::SmallVector<Read, 4>> reads;
  std::vector<NodeId> repeated;
  std::vector<uint32_t> indexInRepeated;
  std::vector<Span> spans;
  std::vector<size_t> staleSpans;
  std::vector<Edit> edits;
  Cost cost = 0;
  size_t numSteps = 0;
  double areaChange = 0;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_TIMELINE_H
