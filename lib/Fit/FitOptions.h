//===- FitOptions.h - What a fit is asked to do -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_FITOPTIONS_H
#define EBB_LIB_FIT_FITOPTIONS_H

#include "Fit/AimSearch.h"
#include "Fit/Budget.h"
#include "Fit/Planner.h"
#include "Model/UserMarks.h"

namespace mlir::ebb {

/// Holds the budget against another figure than ebb's own, such as XLA's.
class Measure {
public:
  virtual ~Measure() = default;
  /// Returns `Near` or `Far`.
  virtual AimSearch::Accuracy getAccuracy() const = 0;
  /// `fitted` is null for the module as written, and `model` is ebb's analysis
  /// of the module to measure. Emits an error on failure.
  virtual FailureOr<Reading> measure(ModuleOp fitted,
                                     const PeakMemory &model) = 0;
};

struct FitOptions {
  Machine machine;
  std::string entry;
  PlannerOptions planner = {};
  /// Without one, plans put nothing on the host, and the module's own use of it
  /// has no limit.
  std::optional<Budget> hostBudget = {};
  /// As for `markPure`.
  ArrayRef<std::string> pureTargets = {};
  Repeats repeatCollectives = Repeats::Reshards;
  /// Whether ops may run in chunks, which changes the order of sums.
  bool split = false;
  /// Whether to search even where the arguments alone are over the budget.
  bool bestEffort = false;
  bool keepsProblem = false;
  /// Null for ebb's own analysis.
  Measure *measure = nullptr;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_FITOPTIONS_H
