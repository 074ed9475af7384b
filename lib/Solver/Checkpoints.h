//===- Checkpoints.h - Plans that an expert would write ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_CHECKPOINTS_H
#define EBB_LIB_SOLVER_CHECKPOINTS_H

// An expert keeps the input of each block of a model, and runs the block again
// just before its gradient. Single moves find that only slowly in a deep model,
// and not at all where a block saves nothing until all of it is dropped.

#include "Solver/Search.h"

namespace mlir::ebb::solver {

/// Returns the best such plan for `task`, in the order of its start. The blocks
/// are found from the graph: they end where few bytes are passed on.
Solution planCheckpoints(const Problem &problem, const Task &task);

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_CHECKPOINTS_H
