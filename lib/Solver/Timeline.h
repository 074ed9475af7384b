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
#include "llvm/ADT/STLExtras.h"

namespace mlir::ebb::solver {

/// A plan under edit, which keeps its memory use up to date and can take edits
/// back. The caller keeps the plan valid after each edit.
///
/// Steps form a linked list, and carry a time that grows along it. An edit only
/// changes what a few steps allocate or release. Time is divided into about
/// 4 sqrt(n) spans that each know their net growth and their own peak, so a
/// query rescans the spans that changed and then adds up the spans, a group at
/// a time where all are within its limit.
///
/// Timelines with the same steps at the same times answer all queries alike,
/// but for the ids of the steps.
class Timeline {
public:
  using StepId = uint32_t;
  using Time = uint64_t;
  static constexpr StepId kNone = ~StepId(0);
  /// Marks for the two ends of the list. The exit reads the outputs.
  static constexpr StepId kEntry = 0, kExit = 1;

  struct Run {
    Time time;
    StepId step;
  };

  struct Read {
    Time time;
    StepId step;
    bool reusable;
  };

  /// An edit in a form that another timeline can repeat.
  struct Edit {
    Time time;
    Step step;
    bool inserts;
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
  /// Makes an edit that is known to be possible.
  void apply(const Edit &edit);
  /// Makes the edits since the last commit or rollback final, and appends them
  /// to `journal` if there is one.
  void commit(std::vector<Edit> *journal = nullptr);
  /// Takes back the edits since the last commit or rollback.
  void rollback();

  Pressure getPressure(Bytes limit);
  /// Returns the fullest step of a span that exceeds `limit`, or of the span
  /// with the peak if none does. `pressure` is the present one. `pick`, in
  /// [0, 1), chooses among the spans, with a chance that grows with their
  /// excess.
  StepId findCrowdedStep(Bytes limit, Pressure pressure, double pick);

  Cost getCost() const { return totals.cost; }
  Bytes getHostBytes() const { return totals.hostBytes; }
  size_t getNumSteps() const { return totals.numSteps; }
  /// How much the uncommitted edits added to the sum of size times lifetime.
  double getAreaChange() const { return totals.areaChange; }

  /// Returns the work of the edits since the last call, in units of about one
  /// input of a step.
  size_t takeWorkDone() { return std::exchange(workDone, 0); }

  Step getStep(StepId step) const { return slots[step].step; }
  Time getTime(StepId step) const { return slots[step].time; }
  StepId getNext(StepId step) const { return slots[step].next; }
  StepId getPrevious(StepId step) const { return slots[step].previous; }

  /// The runs of `node`, in order.
  llvm::ArrayRef<Run> getRuns(NodeId node) const { return runs[node]; }
  /// The nodes that ran more than once at the last commit, in order.
  llvm::ArrayRef<NodeId> getRepeatedNodes() const { return repeated; }
  /// The reads of `value`, in order.
  llvm::ArrayRef<Read> getReads(ValueId value) const { return reads[value]; }

  /// Returns the first step at or after `time`, or the exit.
  StepId findStep(Time time) const;
  /// Returns the index in `getReads` of the first read at or after `time`.
  size_t findRead(ValueId value, Time time) const {
    return countBefore(getReads(value), time);
  }
  /// Returns the last run of `node` before `time`, or else kNone at time 0.
  Run findRunBefore(NodeId node, Time time) const {
    size_t count = countBefore(getRuns(node), time);
    return count == 0 ? Run{0, kNone} : runs[node][count - 1];
  }
  /// Returns the first run of `node` after `time`, or the exit.
  Run findRunAfter(NodeId node, Time time) const {
    size_t count = countBefore(getRuns(node), time + 1);
    return count == runs[node].size() ? Run{getTime(kExit), kExit}
                                      : runs[node][count];
  }
  /// Returns the first step that reads a result of `step`, or kNone.
  StepId findFirstReader(StepId step) const;
  /// Whether a step at or after `time` reads the computation of `value` that
  /// is the latest at `time`.
  bool isLive(ValueId value, Time time) const;

private:
  /// Fills one cache line.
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
    StepId first = kNone, fullest = kNone;
    bool stale = false;
  };

  struct Totals {
    Cost cost = 0;
    Bytes hostBytes = 0;
    size_t numSteps = 0;
    double areaChange = 0;
  };

  /// The record for a rollback. Most moves are taken back, and restoring is
  /// quicker than making the inverse edits.
  struct UndoLog {
    struct Link {
      StepId step;
      bool inserted;
    };
    struct Release {
      StepId step;
      Bytes released, reusable;
    };

    llvm::SmallVector<Link, 0> links;
    /// For each link, where its reads and then its run stand in their lists.
    llvm::SmallVector<uint32_t, 0> positions;
    llvm::SmallVector<Release, 0> releases;
    llvm::SmallVector<std::pair<size_t, Span>, 0> spans;
    Totals totals;
  };

  static constexpr size_t kGroupSize = 16;

  static size_t getSpanIndex(Time time) { return time >> 32; }

  /// Most lists are short, and counting has no branch to mispredict.
  template <typename T>
  static size_t countBefore(llvm::ArrayRef<T> list, Time time) {
    if (list.size() > 16)
      return llvm::partition_point(
                 list, [&](const T &any) { return any.time < time; }) -
             list.begin();
    size_t count = 0;
    for (const T &any : list)
      count += any.time < time;
    return count;
  }

  void link(StepId step);
  void unlink(StepId step);
  /// Accounts for a read that has been added (+1) or is about to go (-1).
  void accountForRead(ValueId value, size_t index, int sign);
  /// Accounts for a run in the same way. `runs` must not list it during the
  /// call.
  void accountForRun(StepId step, int sign);
  /// Adds or removes the death of a value at `step`.
  void release(Bytes size, StepId step, bool reusable);
  void undo(UndoLog::Link change);
  void clearLog();
  void markStale(Time time);
  void rescan(size_t index);
  void refresh();
  /// Calls `visit` with each span whose peak exceeds `limit`, and with that
  /// peak, for as long as it returns true. Returns the highest peak on the way.
  template <typename Visitor>
  Bytes visitSpansOver(Bytes limit, Visitor visit);

  const Problem *problem;
  std::vector<Slot> slots;
  std::vector<StepId> freeSlots;
  std::vector<llvm::SmallVector<Run, 3>> runs;
  std::vector<llvm::SmallVector<Read, 3>> reads;
  std::vector<NodeId> repeated;
  std::vector<Span> spans;
  /// Each sums up `kGroupSize` spans.
  std::vector<Span> groups;
  llvm::SmallVector<size_t, 0> staleSpans;
  Totals totals;
  UndoLog log;
  size_t workDone = 0;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_TIMELINE_H
