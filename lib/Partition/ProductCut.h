//===- ProductCut.h - How a matrix product was partitioned ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_PRODUCTCUT_H
#define EBB_LIB_PARTITION_PRODUCTCUT_H

// XLA can overlap a product with its own gathers and reductions, piece by
// piece, but only if it partitions that product itself. So a product records
// how it was cut, and is written whole again if the plan leaves it beside its
// collectives; see Prepare/WholeProducts.h.

#include "Partition/ShardedOp.h"

namespace mlir::ebb {

struct ProductCut {
  /// Returns nothing for an op that `markCut` has not marked.
  static std::optional<ProductCut> get(Operation *op);

  struct Side {
    /// The shardings of an operand before its gathers and after them. A result
    /// has only that after its reductions.
    StringAttr outer, inner;
    int64_t numCollectives;
  };
  /// The two operands and the result.
  SmallVector<Side, 3> sides;
};

/// Marks `op` if it is a product with gathers or reductions, and no other
/// moves.
void markCut(Operation *op, const ShardedOp &sharded, const Mesh &mesh);

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_PRODUCTCUT_H
