//===- LoopFitting.h - Rewrites the loops of a module -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_LOOPS_LOOPFITTING_H
#define EBB_LIB_TRANSFORMS_LOOPS_LOOPFITTING_H

#include "Transforms/Planner.h"

namespace mlir::ebb {

/// What was done to a pair of loops.
struct LoopChange {
  std::string sourceLine;
  int64_t bytesBefore, bytesAfter;
  /// How many times the forward loop runs again.
  size_t numLevels;
};

struct LoopOutcome {
  SmallVector<LoopChange> changes;
  /// Whether the module has any pair.
  bool hadChoice = false;
  bool limitedByWork = false;
};

/// Lets the planner choose a reversal for each pair of loops in `module`, for
/// `budget` or else for the least peak, and rewrites the pairs. A pair within
/// another is chosen after it. `memory` describes `module`, and is replaced.
FailureOr<LoopOutcome> fitLoops(ModuleOp module,
                                std::unique_ptr<PeakMemory> &memory,
                                const PlannerOptions &options,
                                std::optional<int64_t> budget);

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_LOOPS_LOOPFITTING_H
