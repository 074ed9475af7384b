//===- GapPicker.h - Picks what goes to the host ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_OFFLOAD_GAPPICKER_H
#define EBB_LIB_SOLVER_OFFLOAD_GAPPICKER_H

#include "Solver/Search.h"

namespace mlir::ebb::solver {

/// Returns `runs` with the copies that bring them within the budget of `task`
/// for the least waiting, or else as low as its other limits allow. The start
/// of the task is ignored.
Solution addCopies(const Problem &problem, const Plan &runs, const Task &task);

/// Overlaps the copy nodes with the other runs, whatever memory that takes.
inline Solution overlapCopies(const Problem &problem, const Plan &runs) {
  return addCopies(problem, runs, {{}, INT64_MAX, {}});
}

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_OFFLOAD_GAPPICKER_H
