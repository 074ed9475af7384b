//===- Distribute.h - Sums whose terms must be cut apart --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_DISTRIBUTE_H
#define EBB_LIB_FIT_SPLIT_DISTRIBUTE_H

#include "Fit/Split/SplitGraph.h"

namespace mlir::ebb {

/// Takes apart each large sum whose terms can be cut, but not along the same
/// dimension. The gradient of a softmax along both the rows and the columns of
/// one matrix is such a sum, and all that reads a gradient is linear in it:
///
///   dot(byRows + byColumns, w)  ->  dot(byRows, w) + dot(byColumns, w)
///
/// Returns whether it changed the block, which invalidates `graph`.
bool distributeSums(SplitGraph &graph);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_DISTRIBUTE_H
