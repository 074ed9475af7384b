//===- Numerics.h - What an op does to the last bit -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_NUMERICS_H
#define EBB_LIB_MODEL_NUMERICS_H

// Two runs of one op need not give the same bits: XLA contracts multiplies and
// adds differently in each fusion, and keeps extra precision within one. These
// queries say which ops can make such a difference, and which can magnify it.

#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// How the results of an op follow from its operands.
enum class Flow : uint8_t {
  /// Equal operands give equal bits: a copy, a maximum, a comparison.
  Exact,
  /// Each element is rounded from a few elements of the operands.
  Rounded,
  /// Each element is a sum of many. All but one of them may be zeros, as when a
  /// one-hot mask looks a value up.
  Sum,
  /// Anything else, such as a product of two dense matrices.
  Opaque,
};

/// How an op sets one operand against another. A *guard* lets a condition
/// choose or change a value, as `select(x > 0, x, 1)` and `x + (x == 0)` do.
enum class Test : uint8_t { None, Compare, Subtract, Divide, Guard };

struct Numerics {
  Flow flow = Flow::Opaque;
  Test test = Test::None;
  /// Whether the result picks among elements, as a maximum or a sort does.
  bool picks = false;
  /// Whether it rounds to a whole number.
  bool isStep = false;
};

/// The answer for a loop, a branch or a call says nothing of what that runs.
Numerics getNumerics(Operation *op);

/// Whether the elements of `value` are real or complex floats.
bool isFloat(Value value);
/// Whether they are real floats of under 32 bits.
bool isNarrowFloat(Value value);

/// Returns the results that can change completely from one run of `op` to the
/// next: the order that a sort or `top_k` finds, the pivots and signs of a
/// factorization, and a scatter in which the last of several writers wins.
ResultRange getUnstableResults(Operation *op);

/// Returns the operands that choose which elements `op` reads or writes, or
/// which branch it takes.
SmallVector<Value> getIndexOperands(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_NUMERICS_H
