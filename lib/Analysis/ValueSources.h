//===- ValueSources.h - Where the bits of a value come from -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_VALUESOURCES_H
#define EBB_LIB_ANALYSIS_VALUESOURCES_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// A value that reaches another through the edge of a block.
struct ValueSource {
  Value value;
  /// The loop whose earlier trip computed it, if that is how it gets there.
  Operation *loop = nullptr;
};

/// Whether `value` is an argument of a block, or a result of a loop, a branch
/// or a call.
bool crossesBlocks(Value value);

/// Returns the values that such a value can be: the operands of the ops that
/// run its block, and those of the terminators that yield it.
SmallVector<ValueSource> getSources(Value value, const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_VALUESOURCES_H
