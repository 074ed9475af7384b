//===- ShardWriter.h - Writes ops as one device runs them -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_SHARDWRITER_H
#define EBB_LIB_PARTITION_SHARDWRITER_H

#include "Partition/Annotations.h"
#include "Partition/ShardedOp.h"
#include "mlir/IR/Builders.h"

namespace mlir::ebb {

using ShardedOps = DenseMap<Operation *, ShardedOp>;

/// Fills the body of one region that is manual along all axes.
class ShardWriter {
public:
  /// `ops` has each op that will be written, but for those that only hand
  /// values on: loops, branches, manual regions, barriers and reshards.
  ShardWriter(const Mesh &mesh, const Annotations &annotations,
              const ShardedOps &ops, Block *body);

  /// Says that `shard` is each device's part of `whole`.
  void define(Value whole, Value shard, const Sharding &sharding);
  /// Returns the shard of a value that has been defined or written. It is
  /// resharded once for all readers in a block, as by XLA.
  Value read(Value whole, const Sharding &sharding, Location loc);

  void write(Operation *op);

private:
  /// Writes all but the terminator.
  void writeOps(Block &block);
  void writeManualRegion(Operation *op);
  /// Writes a loop, a branch or a barrier.
  void writeCarrier(Operation *op);
  void writeRegion(Region &region, Region &copy);

  const Mesh &mesh;
  const Annotations &annotations;
  const ShardedOps &ops;
  OpBuilder builder;

  struct Shard {
    Value value;
    Sharding sharding;
  };
  /// The first is the definition, and the rest are resharded from it.
  DenseMap<Value, SmallVector<Shard, 1>> shards;
};

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_SHARDWRITER_H
