//===- Arrays.h - The arguments and results of a program --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_ARRAYS_H
#define EBB_LIB_EXECUTION_ARRAYS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "llvm/Support/Error.h"

namespace mlir::ebb {

/// A tensor in someone's memory: in row-major order and the host's byte order,
/// with a byte for each boolean.
struct ArrayView {
  RankedTensorType type;
  MutableArrayRef<char> bytes;

  /// The type of an element, or of each part of a complex one.
  Type getPartType() const;
  size_t getPartBytes() const;
};

/// `value` is dense, or a resource of the right size.
void fill(ArrayView array, ElementsAttr value);

/// Draws numbers that suit weights, optimizer state and indices alike: integers
/// below 8, and floats from 0 to 2 / n, where n is the last dimension.
void fillRandomly(ArrayView array, uint64_t seed, unsigned position);

/// Fails unless two arrays of one type agree. Integers must be equal, and
/// floats within `tolerance` times the largest finite magnitude in `expected`.
llvm::Error compare(ArrayView actual, ArrayView expected, double tolerance);

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_ARRAYS_H
