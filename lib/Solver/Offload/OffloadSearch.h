//===- OffloadSearch.h - Weighs copies against runs -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_OFFLOAD_OFFLOADSEARCH_H
#define EBB_LIB_SOLVER_OFFLOAD_OFFLOADSEARCH_H

#include "Solver/Search.h"

namespace mlir::ebb::solver {

/// `solve`, for a task with a host budget or a problem with copy nodes.
Solution solveWithCopies(const Problem &problem, const Task &task);

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_OFFLOAD_OFFLOADSEARCH_H
