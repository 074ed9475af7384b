//===- PlanCheck.h - Checks and measures a plan -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_PLANCHECK_H
#define EBB_LIB_SOLVER_PLANCHECK_H

#include "Solver/Problem.h"

#include "llvm/Support/Error.h"

namespace mlir::ebb::solver {

/// The steps, both included, over which one computation of a value is alive.
/// An output's `last` is the number of steps.
struct Lifetime {
  ValueId value;
  size_t first;
  size_t last;
};

/// A copy that a step starts. It must be over before the step `end` runs, or if
/// that is `start`, before the next.
struct Transfer {
  size_t start, end;
  Direction direction;
  Cost duration;
};

struct Measurement {
  Bytes peak = 0;
  Cost cost = 0;
  /// The first step that reaches the peak; 0 if there are no steps.
  size_t peakStep = 0;
  /// The memory in use while each step runs.
  std::vector<Bytes> memory;
  std::vector<Lifetime> lifetimes;

  /// The same for the host. `hostMemory` is empty if the host is not used.
  Bytes hostPeak = 0;
  std::vector<Bytes> hostMemory;
  std::vector<Transfer> transfers;
  /// How long each step waits for copies, which `cost` includes. Empty if there
  /// are no transfers.
  std::vector<Cost> waits;
};

/// Names the first rule of the problem that `plan` breaks. This and `measure`
/// share no code with the search, so that they can judge it.
llvm::Error checkPlan(const Problem &problem, const Plan &plan);

/// Returns the lifetimes in a valid plan, in order of `first`. A value that
/// comes back from the host starts a new one.
std::vector<Lifetime> findLifetimes(const Problem &problem, const Plan &plan);

/// Returns the memory and the cost of a valid plan.
Measurement measure(const Problem &problem, const Plan &plan);

/// Measures a plan whose lifetimes are already known, and its transfers, which
/// are in order of their starts.
Measurement measure(const Problem &problem, const Plan &plan,
                    std::vector<Lifetime> lifetimes,
                    std::vector<Transfer> transfers = {});

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_PLANCHECK_H
