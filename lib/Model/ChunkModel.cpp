//===- ChunkModel.cpp - Build ops on chunks -------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/ChunkModel.h"

#include "Model/OpModel.h"
#include "Model/StableHLOModel.h"
#include "Model/UserMarks.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::ebb;

RankedTensorType Chunk::getType(Value whole, int dim) const {
  SmallVector<int64_t> shape(getShape(whole));
  shape[dim] = getExtent(shape[dim]);
  return cast<RankedTensorType>(whole.getType()).clone(shape);
}

const ChunkModel &ChunkModel::get(Operation *op) {
  return isStableHLO(op) ? getStableHLOChunkModel() : getUpstreamChunkModel();
}

Value ChunkModel::buildOffset(OpBuilder &builder, Location loc, Value whole,
                              int dim, const Chunk &chunk) const {
  int64_t part = getShape(whole)[dim] / chunk.numParts;
  return getLoopModel().buildIndex(builder, loc, chunk.first * part,
                                   chunk.size * part, chunk.trip, {});
}

ValueRange ChunkModel::resize(OpBuilder &builder, Operation *op,
                              const Factor &factor, const IRMapping &copies,
                              const Chunk &chunk) const {
  Operation *copy = copies.lookup(op);
  for (auto [result, dim] :
       llvm::zip_equal(copy->getResults(), factor.resultDims))
    if (dim >= 0)
      result.setType(chunk.getType(result, dim));

  if (OpModel::get(op).getCarries(op))
    for (Region &region : copy->getRegions())
      for (auto [argument, result] :
           llvm::zip_equal(region.getArguments().take_back(op->getNumResults()),
                           copy->getResults()))
        BlockArgument(argument).setType(result.getType());
  for (const auto &[inner, innerFactor] : factor.nested) {
    OpBuilder nested(op->getContext());
    nested.setInsertionPointAfter(copies.lookup(inner));
    get(inner).resize(nested, inner, innerFactor, copies, chunk);
  }

  if (std::optional<double> seconds = getGivenSeconds(op)) {
    copy->setDiscardableAttr(
        EbbDialect::kCostAttrName,
        builder.getF64FloatAttr(*seconds * static_cast<double>(chunk.size) /
                                static_cast<double>(chunk.numParts)));
  }
  return finishChunk(builder, op, copy, factor, chunk);
}

Operation *ebb::cloneWithOperands(OpBuilder &builder, Operation *op,
                                  ValueRange operands, IRMapping &copies) {
  // One value can be several operands, each cut in another way.
  unsigned numOwn = op->getNumOperands();
  copies.map(ArrayRef(getRuleOperands(op)).drop_front(numOwn),
             operands.drop_front(numOwn));
  Operation *copy = builder.clone(*op, copies);
  copy->setOperands(operands.take_front(numOwn));
  return copy;
}

SmallVector<Value> ChunkModel::buildChunk(OpBuilder &builder, Operation *op,
                                          const Factor &factor,
                                          ValueRange operands,
                                          const Chunk &chunk) const {
  IRMapping copies;
  cloneWithOperands(builder, op, operands, copies);
  return resize(builder, op, factor, copies, chunk);
}
