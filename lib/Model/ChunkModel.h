//===- ChunkModel.h - Build ops on chunks -----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_CHUNKMODEL_H
#define EBB_LIB_MODEL_CHUNKMODEL_H

#include "Model/DimensionRule.h"
#include "Model/LoopModel.h"

namespace mlir::ebb {

/// A piece of a factor that is cut into `numParts` equal parts. It has `size`
/// of them, from number `first + trip * size`.
struct Chunk {
  int64_t numParts, size, first;
  /// Null for the last chunk, which is outside the loop and has all that is
  /// left.
  Value trip;

  /// Returns the extent of the chunk, if the whole has `extent`.
  int64_t getExtent(int64_t extent) const {
    int64_t part = extent / numParts;
    return trip ? size * part : extent - first * part;
  }

  /// Returns the type of the chunk of `whole` along `dim`.
  RankedTensorType getType(Value whole, int dim) const;
};

/// The ops with which one dialect cuts values and puts them together.
class ChunkModel {
public:
  static const ChunkModel &get(Operation *op);

  virtual const LoopModel &getLoopModel() const = 0;

  virtual Value buildSlice(OpBuilder &builder, Location loc, Value whole,
                           int dim, const Chunk &chunk) const = 0;
  virtual Value buildUpdate(OpBuilder &builder, Location loc, Value whole,
                            Value slice, int dim, const Chunk &chunk) const = 0;
  /// Builds a value of `type` that is going to be overwritten.
  virtual Value buildBlank(OpBuilder &builder, Location loc,
                           Type type) const = 0;

  /// Builds `op` on one chunk of `factor`. `operands` stand for its
  /// `getRuleOperands`, and are cut already.
  SmallVector<Value> buildChunk(OpBuilder &builder, Operation *op,
                                const Factor &factor, ValueRange operands,
                                const Chunk &chunk) const;

  /// The next three are for a `result` that is reduced or updated. Its *total*
  /// has at least 32 bits if it is a sum of floats.
  virtual Value buildTotal(OpBuilder &builder, OpResult result,
                           int role) const = 0;
  /// Returns the total after `partial`, which `buildChunk` has just returned.
  /// For an update, that op must have been given the total as its operand.
  virtual Value accumulate(OpBuilder &builder, Value total, OpResult partial,
                           int role) const = 0;
  /// Returns `value` itself if it has `type`.
  virtual Value buildConvert(OpBuilder &builder, Location loc, Value value,
                             Type type) const = 0;

protected:
  ~ChunkModel() = default;

  /// Returns the index of the first element of `chunk` along `dim` of `whole`.
  Value buildOffset(OpBuilder &builder, Location loc, Value whole, int dim,
                    const Chunk &chunk) const;
  /// `copy` is `op` with the types of a chunk. Mends its attributes and what
  /// depends on positions, and returns the values that now stand for it.
  virtual ValueRange finishChunk(OpBuilder &builder, Operation *op,
                                 Operation *copy, const Factor &factor,
                                 const Chunk &chunk) const = 0;

private:
  ValueRange resize(OpBuilder &builder, Operation *op, const Factor &factor,
                    const IRMapping &copies, const Chunk &chunk) const;
};

/// Clones `op` with `operands` in place of its `getRuleOperands`.
Operation *cloneWithOperands(OpBuilder &builder, Operation *op,
                             ValueRange operands, IRMapping &copies);

const ChunkModel &getStableHLOChunkModel();
const ChunkModel &getUpstreamChunkModel();

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_CHUNKMODEL_H
