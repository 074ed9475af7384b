//===- StableHLOChunks.cpp - Chunks in StableHLO --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/ChunkModel.h"
#include "Model/Indexing.h"
#include "Model/Numerics.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "Model/StableHLORows.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;

static RankedTensorType withElements(Value value, Type element) {
  return cast<RankedTensorType>(value.getType()).clone(element);
}

/// Returns the op that combines the partial results of `op`.
static StringRef getChunkCombiner(Operation *op) {
  return isStableHLOOp(op, "reduce") || isStableHLOOp(op, "scatter")
             ? getCombiner(op)
             : "add";
}

/// Sets one number of an array attribute.
static void setEntry(Operation *op, StringRef name, int dim, int64_t number) {
  SmallVector<int64_t> numbers(
      op->getAttrOfType<DenseI64ArrayAttr>(name).asArrayRef());
  numbers[dim] = number;
  op->setAttr(name, DenseI64ArrayAttr::get(op->getContext(), numbers));
}

namespace {
class StableHLOChunkModel final : public ChunkModel {
public:
  const LoopModel &getLoopModel() const override {
    return getStableHLOLoopModel();
  }

  Value buildSlice(OpBuilder &builder, Location loc, Value whole, int dim,
                   const Chunk &chunk) const override {
    RankedTensorType type = chunk.getType(whole, dim);
    return buildStableHLOOp(
        builder, loc, "dynamic_slice",
        withStarts(builder, loc, {whole}, dim, chunk), type,
        {{"slice_sizes", builder.getDenseI64ArrayAttr(type.getShape())}});
  }

  Value buildUpdate(OpBuilder &builder, Location loc, Value whole, Value slice,
                    int dim, const Chunk &chunk) const override {
    return buildStableHLOOp(
        builder, loc, "dynamic_update_slice",
        withStarts(builder, loc, {whole, slice}, dim, chunk), whole.getType());
  }

  Value buildBlank(OpBuilder &builder, Location loc, Type type) const override {
    return buildZeros(builder, loc, cast<RankedTensorType>(type));
  }

  Value buildTotal(OpBuilder &builder, OpResult result,
                   int role) const override {
    Operation *op = result.getOwner();
    Location loc = op->getLoc();
    StringRef combiner = getChunkCombiner(op);
    Type element = getElementTypeOrSelf(result);
    if (isNarrowFloat(result) && (combiner == "add" || combiner == "multiply"))
      element = builder.getF32Type();
    RankedTensorType type = withElements(result, element);

    if (role == Factor::kUpdated)
      return buildConvert(builder, loc, op->getOperand(0), type);
    if (!isStableHLOOp(op, "reduce"))
      return buildZeros(builder, loc, type);
    Value start = op->getOperand(1);
    return buildSplat(
        builder, loc,
        buildConvert(builder, loc, start, withElements(start, element)), type);
  }

  Value accumulate(OpBuilder &builder, Value total, OpResult partial,
                   int role) const override {
    Operation *op = partial.getOwner();
    if (partial.getType() != total.getType() && !isStableHLOOp(op, "while"))
      // A product takes narrow operands all the same.
      widenToF32(op, /*withOperands=*/op->getNumRegions() > 0);
    if (role == Factor::kUpdated)
      return partial;
    Value term = buildConvert(builder, op->getLoc(), partial, total.getType());
    return buildStableHLOOp(builder, op->getLoc(), getChunkCombiner(op),
                            {total, term}, total.getType());
  }

  Value buildConvert(OpBuilder &builder, Location loc, Value value,
                     Type type) const override {
    return value.getType() == type
               ? value
               : buildStableHLOOp(builder, loc, "convert", value, type);
  }

private:
  ValueRange finishChunk(OpBuilder &builder, Operation *op, Operation *copy,
                         const Factor &factor,
                         const Chunk &chunk) const override {
    int dim = factor.resultDims.front();
    auto type = cast<RankedTensorType>(copy->getResult(0).getType());
    if (auto splat = op->getAttrOfType<SplatElementsAttr>("value")) {
      copy->setAttr("value", splat.resizeSplat(type));
    } else if (isStableHLOOp(op, "slice")) {
      setEntry(copy, "limit_indices", dim, type.getDimSize(dim));
    } else if (isStableHLOOp(op, "pad")) {
      if (chunk.trip)
        setEntry(copy, "edge_padding_high", dim, 0);
    } else if (isStableHLOOp(op, "convolution")) {
      // Only the factor of the groups cuts both operands and the result.
      if (dim >= 0 && !llvm::is_contained(factor.operandDims, Factor::kWhole))
        for (StringRef name : {"feature_group_count", "batch_group_count"})
          if (int64_t count = op->getAttrOfType<IntegerAttr>(name).getInt();
              count > 1)
            copy->setAttr(name,
                          builder.getI64IntegerAttr(chunk.getExtent(count)));
    } else if (isStableHLOOp(op, "scatter")) {
      shiftIndices(op, copy, factor, chunk);
    } else if (isStableHLOOp(op, "dynamic_slice")) {
      setEntry(copy, "slice_sizes", dim, type.getDimSize(dim));
    } else if (isStableHLOOp(op, "gather")) {
      shiftIndices(op, copy, factor, chunk);
      if (factor.operandDims[1] == Factor::kWhole)
        setEntry(copy, "slice_sizes", factor.operandDims[0],
                 type.getDimSize(dim));
    } else if (isStableHLOOp(op, "broadcast")) {
      if (factor.operandDims[0] == Factor::kWhole)
        setEntry(copy, "broadcast_sizes", dim, type.getDimSize(dim));
    } else if (isStableHLOOp(op, "custom_call")) {
      // It states the extents of the whole.
      copy->removeAttr("sdy.sharding_rule");
    } else if (auto counted = op->getAttrOfType<IntegerAttr>("iota_dimension");
               counted && counted.getInt() == dim) {
      return shiftIota(
          builder, copy,
          buildOffset(builder, op->getLoc(), op->getResult(0), dim, chunk));
    }
    return copy->getResults();
  }

  /// Makes the indices of a gather or a scatter count from the start of the
  /// chunk, if its array is cut along a dimension that they index.
  void shiftIndices(Operation *op, Operation *copy, const Factor &factor,
                    const Chunk &chunk) const {
    Indexing indexing(op);
    int dim = factor.operandDims.front();
    if (!llvm::is_contained(indexing.indexed, dim))
      return;
    OpBuilder builder(copy);
    Location loc = op->getLoc();
    OpOperand &indices = copy->getOpOperand(op->getNumResults());
    auto type = cast<RankedTensorType>(indices.get().getType());
    Value shift = buildOffset(builder, loc, op->getOperand(0), dim, chunk);
    shift = buildSplat(
        builder, loc,
        buildConvert(builder, loc, shift, type.clone(ArrayRef<int64_t>())),
        type);
    if (indexing.indexed.size() > 1) {
      auto mask = DenseElementsAttr::get(
          type.clone(static_cast<int64_t>(indexing.indexed.size())),
          llvm::map_to_vector(indexing.indexed, [&](int any) {
            return APInt(type.getElementTypeBitWidth(), any == dim);
          }));
      Value column = buildStableHLOOp(
          builder, loc, "broadcast_in_dim",
          buildStableHLOOp(builder, loc, "constant", {}, mask.getType(),
                           {{"value", mask}}),
          type,
          {{"broadcast_dimensions",
            builder.getDenseI64ArrayAttr(indexing.indexVector)}});
      shift = buildStableHLOOp(builder, loc, "multiply", {shift, column}, type);
    }
    indices.set(buildStableHLOOp(builder, loc, "subtract",
                                 {indices.get(), shift}, type));
  }

  /// Counts in integers, since a float could not hold the offset exactly.
  ValueRange shiftIota(OpBuilder &builder, Operation *iota,
                       Value offset) const {
    Location loc = iota->getLoc();
    Value result = iota->getResult(0);
    Type type = result.getType();
    result.setType(withElements(result, builder.getI32Type()));
    Value sum = buildStableHLOOp(
        builder, loc, "add",
        {result, buildSplat(builder, loc, offset, result.getType())},
        result.getType());
    Value shifted = buildConvert(builder, loc, sum, type);
    result.replaceAllUsesExcept(shifted, sum.getDefiningOp());
    return shifted.getDefiningOp()->getResults();
  }

  /// Appends the start indices of `chunk` in the first operand.
  SmallVector<Value> withStarts(OpBuilder &builder, Location loc,
                                SmallVector<Value> operands, int dim,
                                const Chunk &chunk) const {
    Value whole = operands.front();
    size_t first = operands.size();
    operands.append(getRank(whole),
                    getLoopModel().buildIndex(builder, loc, 0, 0, {}, {}));
    operands[first + dim] = buildOffset(builder, loc, whole, dim, chunk);
    return operands;
  }
};
} // namespace

const ChunkModel &ebb::getStableHLOChunkModel() {
  static const StableHLOChunkModel model;
  return model;
}
