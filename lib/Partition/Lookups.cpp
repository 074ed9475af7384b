//===- Lookups.cpp - Gathers and scatters in a sharded table --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/Lookups.h"

#include "Model/Indexing.h"
#include "Model/StableHLOModel.h"
#include "Model/StableHLORows.h"
#include "Partition/Reshard.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;

static bool isGatherOrScatter(Operation *op) {
  return isStableHLOOp(op, "gather") ||
         (isStableHLOOp(op, "scatter") && op->getNumResults() == 1);
}

void ebb::addLookupFactor(Operation *op, DimensionRule &rule) {
  if (!isGatherOrScatter(op))
    return;
  Indexing indexing(op);
  // A narrower index could not hold the offset of a shard.
  if (indexing.indexed.size() != 1 ||
      !llvm::is_contained(indexing.collapsed, indexing.indexed.front()) ||
      getElementTypeOrSelf(indexing.indices).getIntOrFloatBitWidth() < 32 ||
      !getElementTypeOrSelf(indexing.array).isIntOrFloat())
    return;
  int dim = indexing.indexed.front();
  rule.add(dim, isStableHLOOp(op, "gather") ? Factor::kReduced : dim);
}

bool ebb::isLookup(Operation *op, const Factor &factor) {
  return isGatherOrScatter(op) && factor.operandDims[1] == Factor::kWhole &&
         llvm::is_contained(Indexing(op).indexed, factor.operandDims.front());
}

Value ebb::restrictLookup(OpBuilder &builder, Operation *op,
                          ArrayRef<Axis> axes) {
  Indexing indexing(op);
  Location loc = op->getLoc();
  auto type = cast<RankedTensorType>(indexing.indices.getType());
  int64_t extent = getShape(indexing.array)[indexing.indexed.front()];
  OpBuilder before(op);
  auto buildIndices = [&](int64_t offset, Value shard = {}) {
    Value scalar = getStableHLOChunkModel().buildConvert(
        before, loc,
        getStableHLOLoopModel().buildIndex(before, loc, offset, extent, shard,
                                           {}),
        type.clone(ArrayRef<int64_t>()));
    return buildSplat(before, loc, scalar, type);
  };
  auto buildClamp = [&](Value indices, int64_t end) {
    return buildStableHLOOp(before, loc, "clamp",
                            {buildIndices(0), indices, buildIndices(end - 1)},
                            type);
  };

  // A gather clamps an index that is out of bounds, and a scatter skips it.
  bool gathers = isStableHLOOp(op, "gather");
  Value shifted = buildStableHLOOp(
      before, loc, "subtract",
      {gathers ? buildClamp(indexing.indices, extent * countShards(axes))
               : indexing.indices,
       buildIndices(0, buildOwnChunk(before, loc, axes).trip)},
      type);
  op->setOperand(1, shifted);
  // An unsigned index may have wrapped around.
  op->setAttr("indices_are_sorted", builder.getBoolAttr(false));
  Value result = op->getResult(0);
  if (!gathers) {
    result.setType(indexing.array.getType());
    return result;
  }

  Value isOwn = buildStableHLOOp(
      builder, loc, "compare", {shifted, buildClamp(shifted, extent)},
      type.clone(builder.getI1Type()),
      {{"comparison_direction",
        parseAttribute("#stablehlo<comparison_direction EQ>",
                       op->getContext())}});
  auto shape =
      llvm::map_to_vector(getOtherDims(shifted, indexing.indexVector),
                          [&](int dim) { return type.getDimSize(dim); });
  auto slices = cast<RankedTensorType>(result.getType());
  isOwn = buildStableHLOOp(
      builder, loc, "broadcast_in_dim",
      buildReshape(builder, loc, isOwn, type.clone(shape, builder.getI1Type())),
      slices.clone(builder.getI1Type()),
      {{"broadcast_dimensions",
        builder.getDenseI64ArrayAttr(llvm::to_vector_of<int64_t>(
            getOtherDims(result, indexing.window)))}});
  return buildStableHLOOp(builder, loc, "select",
                          {isOwn, result, buildZeros(builder, loc, slices)},
                          slices);
}
