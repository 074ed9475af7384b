//===- StableHLOAttributes.h - Reads StableHLO's attributes -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_STABLEHLOATTRIBUTES_H
#define EBB_LIB_MODEL_STABLEHLOATTRIBUTES_H

// The attributes are read from their printed form, which is the same in every
// implementation of the dialect. A malformed attribute reads as absent.

#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// Returns how many products a `dot_general` sums for each result element.
double getContractedElements(Operation *op);

/// Returns how many products a `convolution` sums for each result element, less
/// the zeros that dilation inserts.
double getWindowElements(Operation *op);

bool hasBatchDimensions(Operation *dotGeneral);

/// Returns "add", "maximum" and so on for a `reduce` or a `scatter` whose body
/// is that one associative op, and otherwise nothing.
StringRef getCombiner(Operation *op);

/// Returns the operand that a custom call declares `result` to alias, or null.
OpOperand *getAliasedOperand(OpResult result);

/// Returns the branch that a `case` or an `if` takes, if its operand is a
/// constant. Returns null for any other op.
Block *getChosenBranch(Operation *op);

/// Returns "LT", "GE" and so on for a `compare`.
std::string getComparisonDirection(Operation *op);

/// Whether a `compare` of floats orders NaNs and zeros too.
bool isTotalOrder(Operation *op);

/// Returns the bound of each dimension of `type`, with ShapedType::kDynamic
/// where it has none; nothing if the type has no bounds.
SmallVector<int64_t> getBounds(RankedTensorType type);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_STABLEHLOATTRIBUTES_H
