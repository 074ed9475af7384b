//===- Fit.h - Fits a module into a budget ----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_FIT_H
#define EBB_LIB_TRANSFORMS_FIT_H

#include "Transforms/Budget.h"
#include "Transforms/Loops/LoopFitting.h"

#include <map>

namespace mlir::ebb {

struct FitOptions {
  Budget budget = Budget::getMinimum();
  PlannerOptions planner;
  bool bestEffort = false;
  Target target = Target::XLA;
  std::string entry;
  /// Where the entry runs, for messages. Empty for a module on one device.
  std::string devices;
  const MeasuredCosts *costs = nullptr;
  bool keepsProblem = false;
};

/// The figures of a module, on the device.
struct Footprint {
  int64_t peak = 0;
  solver::Cost nanoseconds = 0;
  double matrixFlops = 0;
};

/// What a fit did.
struct Changes {
  /// How many more times instructions run, by the name of their root op, and by
  /// its source line.
  std::map<std::string, size_t> clonesByName, clonesByLine;
  SmallVector<LoopChange> loops;
};

struct FitSummary {
  /// Nothing for the least peak.
  std::optional<int64_t> budget;
  Target target = Target::XLA;
  /// The entry's name, which the context owns.
  StringRef entry;
  std::string devices;
  Footprint before, after;
  /// As `sampleMemory` gives it.
  std::vector<int64_t> memoryBefore;
  bool changed = false;
  Changes changes;
  /// With `keepsProblem`, the search that planned the entry, as JSON.
  std::string problem;
  /// How many RNN ops got a larger workspace; see RnnSlots.h.
  size_t numGrownSlots = 0;
  bool changedSlotsOnly = false;
};

/// Replaces the body of `module` by one that fits. On failure, emits an error
/// and leaves `module` as it was.
FailureOr<FitSummary> fit(ModuleOp module, const FitOptions &options);

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_FIT_H
