//===- Hoisting.h - Scratch that XLA takes early ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_HOISTING_H
#define EBB_LIB_ANALYSIS_HOISTING_H

#include "Analysis/InstructionGraph.h"

namespace mlir::ebb {

/// XLA expands `select_and_scatter`, the gradient of max pooling, into ops that
/// do not depend on the gradient, and runs them long before they are needed:
///  - the picks of the windows, as soon as the pooled operand exists;
///  - the zeros to scatter into, and a copy of them, at the first instruction
///    that reads equal zeros.
/// This moves that memory from the op's workspace to those places.
void hoistScratch(InstructionGraph &graph);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_HOISTING_H
