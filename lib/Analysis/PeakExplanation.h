//===- PeakExplanation.h - What is in memory at the peak --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_PEAKEXPLANATION_H
#define EBB_LIB_ANALYSIS_PEAKEXPLANATION_H

#include "Analysis/PeakMemory.h"
#include "Analysis/Place.h"

namespace mlir::ebb {

/// A buffer, or a workspace, that takes device memory at the peak.
struct LiveBuffer {
  int64_t size;
  Location loc;
  /// Null for a workspace.
  Value value;
  /// Null if it is not the whole of `value`.
  Type type;
  std::string origin;
  /// Why it is alive.
  std::string reason;
  /// Whether it is there from start to end, so that no plan can free it.
  bool isResident;
  /// Whether the op at the peak computes it, or is the last to read it.
  bool isInUse = false;
  /// Of the op that computes its contents; for a stack, those of one slice.
  Origin maker = {};
};

struct PeakExplanation {
  /// The op at which the peak falls, last, after the ops through which the
  /// entry runs it.
  SmallVector<Operation *> path;
  /// Largest first.
  std::vector<LiveBuffer> buffers;
};

PeakExplanation explainPeak(const PeakMemory &memory);

/// A temporary that is alive at the step `now` of `schedule`.
struct Temporary {
  const Schedule &schedule;
  /// Of the schedule's block.
  Origin origin;
  size_t now;
  /// Null for the workspace of that step.
  const solver::Lifetime *lifetime;
  int64_t size;

  Operation *getRoot() const {
    return schedule.graph.instructions[schedule.order[now].node].root;
  }
  Value getValue() const {
    return lifetime ? schedule.graph.buffers[lifetime->value].value : Value();
  }
  /// Returns the origin of the op that computes the contents, which may be
  /// within the call or the loop that gives the buffer.
  Origin findMaker(const CallContexts &contexts) const;
};

/// Visits what is alive on the device at one moment: at `steps[0]` of the
/// entry, `steps[1]` of its callee and so on, and beyond those at the callees'
/// peaks. Returns the ops that are running, the innermost last.
SmallVector<Operation *>
visitTemporaries(const PeakMemory &memory, ArrayRef<size_t> steps,
                 function_ref<void(const Temporary &)> visit);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_PEAKEXPLANATION_H
