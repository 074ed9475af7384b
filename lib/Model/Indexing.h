//===- Indexing.h - The dimensions of gather and scatter --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_INDEXING_H
#define EBB_LIB_MODEL_INDEXING_H

#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// What a StableHLO `gather` and a `scatter` share. The *slices* are the result
/// of the one, and the updates of the other.
struct Indexing {
  explicit Indexing(Operation *op);

  /// One dimension as the array, the indices and the slices have it. It is
  /// `Factor::kWhole` in those that do not.
  struct Triple {
    int array, indices, slices;
  };
  SmallVector<Triple> findTriples() const;

  Value array, indices, slices;
  /// Dimensions of the slices, and of the indices.
  SmallVector<int> window, batchOfIndices;
  int indexVector = 0;
  /// Dimensions of the array.
  SmallVector<int> collapsed, batch, indexed;
};

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_INDEXING_H
