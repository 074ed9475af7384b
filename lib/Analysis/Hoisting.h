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

/// XLA takes some memory long before it is needed, and this moves it there:
///  - for `select_and_scatter`, the gradient of max pooling, the picks of the
///    windows as soon as the pooled operand exists, and the zeros to scatter
///    into, with a copy, at the first instruction that reads equal zeros;
///  - for loops and updates that start from one fill, a copy for each as
///    soon as the fill is made.
void hoistScratch(InstructionGraph &graph);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_HOISTING_H
