//===- Annealer.h - Simulated annealing over plans --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_ANNEALER_H
#define EBB_LIB_SOLVER_ANNEALER_H

#include "Solver/Search.h"

namespace mlir::ebb::solver {

/// As `solve`, for a problem with nodes, by annealing alone.
Solution anneal(const Problem &problem, const Task &task);

/// As `anneal`, but short, and cool enough to keep the outline of the start.
Solution refine(const Problem &problem, const Task &task);

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_ANNEALER_H
