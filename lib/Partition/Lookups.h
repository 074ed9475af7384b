//===- Lookups.h - Gathers and scatters in a sharded table ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_LOOKUPS_H
#define EBB_LIB_PARTITION_LOOKUPS_H

// An embedding, or the label's entry in logits, is looked up along a dimension
// that is often sharded. Each device then handles the indices that fall in its
// own shard, and the table never moves.

#include "Model/DimensionRule.h"
#include "Partition/Mesh.h"
#include "mlir/IR/Builders.h"

namespace mlir::ebb {

/// Adds the indexed dimension of a gather or a scatter, if there is only one.
void addLookupFactor(Operation *op, DimensionRule &rule);

/// Whether `addLookupFactor` has added `factor`.
bool isLookup(Operation *op, const Factor &factor);

/// `op` has been given the shard of its table along `axes`. Makes it skip the
/// indices of other shards, for which a gather gives zeros. Returns its result.
Value restrictLookup(OpBuilder &builder, Operation *op, ArrayRef<Axis> axes);

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_LOOKUPS_H
