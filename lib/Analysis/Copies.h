//===- Copies.h - Copies to and from the host -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_COPIES_H
#define EBB_LIB_ANALYSIS_COPIES_H

#include "Analysis/InstructionGraph.h"
#include "Solver/PlanCheck.h"

namespace mlir::ebb {

/// Returns the link of `machine`, in bytes and nanoseconds.
solver::HostLink getHostLink(const Machine &machine);

/// Finds the instructions that are copies, and sets their times. Unless the
/// graph is for planning, the instruction at which a copy ends also gets the
/// copy's inputs, so that they live until then.
void describeCopies(InstructionGraph &graph, GraphOptions options);

/// Moves each asynchronous copy to just after the last step that it needs, as
/// XLA does.
solver::Plan startCopiesEarly(const InstructionGraph &graph,
                              const solver::Plan &order);

/// Returns when each copy starts and ends in `order`, which runs each node
/// once.
std::vector<solver::Transfer> findTransfers(const InstructionGraph &graph,
                                            const solver::Problem &problem,
                                            const solver::Plan &order);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_COPIES_H
