//===- ExactCopies.h - The best plan with copies ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_OFFLOAD_EXACTCOPIES_H
#define EBB_LIB_SOLVER_OFFLOAD_EXACTCOPIES_H

#include "Solver/Search.h"

namespace mlir::ebb::solver {

/// Replaces `solution` by the cheapest plan within the budget of `task`, if the
/// problem has at most 8 nodes and the search ends in time.
void improveCopiesExactly(const Problem &problem, const Task &task,
                          Solution &solution);

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_OFFLOAD_EXACTCOPIES_H
