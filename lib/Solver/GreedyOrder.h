//===- GreedyOrder.h - A quick order for little memory ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_GREEDYORDER_H
#define EBB_LIB_SOLVER_GREEDYORDER_H

#include "Solver/Problem.h"

namespace mlir::ebb::solver {

/// Runs each node once, close to the listed order: a node that frees memory
/// runs as soon as it can, and one that only takes memory waits until it is
/// needed. Returns the listed order itself unless this lowers the peak.
Plan orderGreedily(const Problem &problem);

/// Moves each step that takes no memory to just after the last step that it
/// needs. That never raises the peak, and it keeps such steps together.
Plan hastenFreeSteps(const Problem &problem, const Plan &plan);

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_GREEDYORDER_H
