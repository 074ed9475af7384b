//===- ShardedOp.h - One op as each device runs it --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_SHARDEDOP_H
#define EBB_LIB_PARTITION_SHARDEDOP_H

#include "Model/DimensionRule.h"
#include "Partition/Reshard.h"

namespace mlir::ebb {

/// A shard is a chunk, so an op is cut among devices by the factors of its
/// `DimensionRule`. A dimension that is in no factor is whole on each device.
class ShardedOp {
public:
  /// Gives each factor the axes with which the op takes the least time.
  /// `given` has the shardings of its `getRuleOperands`, and then of its
  /// results.
  ShardedOp(Operation *op, ArrayRef<Sharding> given);

  /// Returns the sharding in which the op reads the operand at `index`.
  Sharding getOperandSharding(unsigned index) const {
    return getSharding(assigned, index);
  }
  /// For both, `index` counts operands and then results.
  const Sharding &getGiven(size_t index) const { return given[index]; }
  Reshard getReshard(size_t index) const { return getReshard(assigned, index); }

  /// The largest value that a device holds more of than its shard, only because
  /// a dimension is in no factor. XLA has better ways for many such ops.
  int64_t getUncutBytes() const { return uncutBytes; }

  /// Writes the op on shards, and returns those of its results as given.
  SmallVector<Value> write(OpBuilder &builder, const Mesh &mesh,
                           ValueRange operands) const;

private:
  /// The axes of each factor.
  using Assignment = SmallVector<Axes, 0>;

  int getDim(const Factor &factor, size_t index) const;
  Sharding getSharding(const Assignment &axes, size_t index) const;
  Axes getUnreduced(const Assignment &axes) const;
  Reshard getReshard(const Assignment &axes, size_t index) const;
  bool canUse(const Assignment &axes, size_t factor) const;
  /// Adds as many of the given axes of the value at `index` as still suit.
  void follow(size_t index, Assignment &axes) const;
  double estimateCost(const Assignment &axes) const;
  SmallVector<Value> writeChunks(OpBuilder &builder, ValueRange operands) const;

  Operation *op;
  SmallVector<Value> values;
  SmallVector<Sharding, 0> given;
  SmallVector<Factor, 0> factors;
  Assignment assigned;
  int64_t uncutBytes = 0;
};

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_SHARDEDOP_H
