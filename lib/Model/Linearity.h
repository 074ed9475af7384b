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

/// Returns the operand that the linear `operand` is multiplied or divided by,
/// or null.
Value getFactor(OpOperand &operand);

/// Returns the one number that the real `value` holds everywhere, if it does.
std::optional<double> getFillNumber(Value value);

/// Whether the op can make an infinity of the linear `operand`, other than by
/// adding up. It then cannot run on each term of a sum apart: (2 - 1) / 0 is
/// infinite, but 2 / 0 - 1 / 0 is NaN.
bool mayMagnify(OpOperand &operand);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_LINEARITY_H
