//===- Reshard.h - From one sharding to another -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PARTITION_RESHARD_H
#define EBB_LIB_PARTITION_RESHARD_H

#include "Model/ChunkModel.h"
#include "Partition/Mesh.h"

namespace mlir::ebb {

/// The steps that turn each device's shard of a value into another shard.
class Reshard {
public:
  /// The devices along `unreduced` hold partial results, still to be combined.
  Reshard(Sharding from, const Sharding &to, Axes unreduced = {});

  /// Returns what one device sends, as a share of the whole value.
  double getTraffic() const { return traffic; }

  /// Both return the number of steps, if all are of that kind.
  std::optional<size_t> countGathers() const;
  std::optional<size_t> countReductions() const;

  /// `combiner` is the op that combines partial results, such as "add".
  Value write(OpBuilder &builder, Location loc, const Mesh &mesh, Value shard,
              StringRef combiner = {}) const;

private:
  enum class Kind : uint8_t {
    Slice,
    ReduceScatter,
    AllReduce,
    AllToAll,
    AllGather
  };
  static constexpr int kNone = -1;
  /// Takes `axes` from the end of one dimension's list, and appends them to
  /// that of another.
  struct Step {
    Kind kind;
    Axes axes;
    int source = kNone, target = kNone;
  };

  /// Returns nothing once the work is done.
  static std::optional<Step> findStep(const Sharding &from, const Sharding &to,
                                      const Axes &unreduced);
  static Value writeCollective(OpBuilder &builder, Location loc,
                               const Mesh &mesh, const Step &step, Value shard,
                               StringRef combiner);

  SmallVector<Step, 0> steps;
  double traffic = 0;
};

/// Returns the chunk that a device has of a dimension that is cut along `axes`.
Chunk buildOwnChunk(OpBuilder &builder, Location loc, ArrayRef<Axis> axes);

} // namespace mlir::ebb

#endif // EBB_LIB_PARTITION_RESHARD_H
