//===- Linearity.h - Which ops are linear -----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_LINEARITY_H
#define EBB_LIB_MODEL_LINEARITY_H

#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// Whether `value` is the constant `number` everywhere.
bool isFilledWith(Value value, int number);

/// Whether the results of `op` are sums that start from zero, given that it
/// reduces or updates them.
bool isSumFromZero(Operation *op);

/// Returns the operands that its op is linear in together with `operand`: both
/// of an `add`, but only that one of a `multiply`. Returns none if the op is
/// not linear in it, or is not of StableHLO.
MutableArrayRef<OpOperand> getLinearOperands(OpOperand &operand);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_LINEARITY_H
