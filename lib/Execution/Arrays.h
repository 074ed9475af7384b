//===- Arrays.h - The arguments and results of a program --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_ARRAYS_H
#define EBB_LIB_EXECUTION_ARRAYS_H

#include "Execution/RawArrays.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

namespace mlir::ebb {

/// A `RawArray` that knows its type in MLIR.
struct ArrayView {
  operator RawArray() const;

  RankedTensorType type;
  MutableArrayRef<char> bytes;
};

/// `value` is dense, or a resource of the right size.
void fill(ArrayView array, ElementsAttr value);

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_ARRAYS_H
