//===- Exhaustive.h - Finds the best plan of a tiny problem -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_EXHAUSTIVE_H
#define EBB_LIB_SOLVER_EXHAUSTIVE_H

#include "Solver/Search.h"

namespace mlir::ebb::solver {

/// Replaces `solution` by the best that `task` allows, if the problem is small
/// enough to find it. At an effort of 1, a bare graph of 12 nodes always is.
void improveExhaustively(const Problem &problem, const Task &task,
                         Solution &solution);

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_EXHAUSTIVE_H
