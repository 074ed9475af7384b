//===- UpstreamChunks.cpp - Chunks in upstream dialects -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/ChunkModel.h"
#include "Model/Numerics.h"
#include "Model/OpModel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
class UpstreamChunkModel final : public ChunkModel {
public:
  const LoopModel &getLoopModel() const override {
    return getUpstreamLoopModel();
  }

  Value buildSlice(OpBuilder &builder, Location loc, Value whole, int dim,
                   const Chunk &chunk) const override {
    auto [offsets, sizes, strides] = locate(builder, loc, whole, dim, chunk);
    return tensor::ExtractSliceOp::create(builder, loc, whole, offsets, sizes,
                                          strides);
  }

  Value buildUpdate(OpBuilder &builder, Location loc, Value whole, Value slice,
                    int dim, const Chunk &chunk) const override {
    auto [offsets, sizes, strides] = locate(builder, loc, whole, dim, chunk);
    return tensor::InsertSliceOp::create(builder, loc, slice, whole, offsets,
                                         sizes, strides);
  }

  Value buildBlank(OpBuilder &builder, Location loc, Type type) const override {
    return tensor::EmptyOp::create(builder, loc, type, ValueRange());
  }

  Value buildTotal(OpBuilder &builder, OpResult result,
                   int role) const override {
    if (role == Factor::kUpdated)
      return getInPlaceOperand(result)->get();
    Type element = isNarrowFloat(result) ? builder.getF32Type()
                                         : getElementTypeOrSelf(result);
    Value zero = arith::ConstantOp::create(builder, result.getLoc(),
                                           builder.getZeroAttr(element));
    return tensor::SplatOp::create(builder, result.getLoc(), zero,
                                   getShape(result));
  }

  Value accumulate(OpBuilder &builder, Value total, OpResult partial,
                   int role) const override {
    if (role == Factor::kUpdated)
      return partial;
    Location loc = partial.getLoc();
    Value term = buildConvert(builder, loc, partial, total.getType());
    if (isa<FloatType>(getElementTypeOrSelf(total)))
      return arith::AddFOp::create(builder, loc, total, term);
    return arith::AddIOp::create(builder, loc, total, term);
  }

  Value buildConvert(OpBuilder &builder, Location loc, Value value,
                     Type type) const override {
    if (value.getType() == type)
      return value;
    if (isNarrowFloat(value))
      return arith::ExtFOp::create(builder, loc, type, value);
    return arith::TruncFOp::create(builder, loc, type, value);
  }

private:
  ValueRange finishChunk(OpBuilder &builder, Operation *op, Operation *copy,
                         const Factor &factor,
                         const Chunk &chunk) const override {
    auto type = cast<RankedTensorType>(copy->getResult(0).getType());
    if (auto expand = dyn_cast<tensor::ExpandShapeOp>(copy))
      expand.setStaticOutputShape(type.getShape());
    else if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      shiftIndices(structured, copy, factor, chunk);
    else if (op->hasTrait<OpTrait::ConstantLike>())
      copy->setAttr(
          "value",
          op->getAttrOfType<SplatElementsAttr>("value").resizeSplat(type));
    return copy->getResults();
  }

  /// Makes `linalg.index` count from the start of the whole.
  void shiftIndices(linalg::LinalgOp op, Operation *copy, const Factor &factor,
                    const Chunk &chunk) const {
    const int *dim =
        llvm::find_if(factor.operandDims, [](int any) { return any >= 0; });
    OpOperand &operand = op->getOpOperand(dim - factor.operandDims.begin());
    unsigned loop = op.getMatchingIndexingMap(&operand).getDimPosition(*dim);
    for (auto index :
         llvm::to_vector(copy->getRegion(0).getOps<linalg::IndexOp>())) {
      if (index.getDim() != loop)
        continue;
      OpBuilder builder(copy);
      Value offset =
          buildOffset(builder, index.getLoc(), operand.get(), *dim, chunk);
      builder.setInsertionPointAfter(index);
      auto sum = arith::AddIOp::create(builder, index.getLoc(), index, offset);
      index.getResult().replaceAllUsesExcept(sum, sum);
    }
  }

  /// Returns the offsets, the sizes and the strides of `chunk`.
  std::array<SmallVector<OpFoldResult>, 3> locate(OpBuilder &builder,
                                                  Location loc, Value whole,
                                                  int dim,
                                                  const Chunk &chunk) const {
    SmallVector<OpFoldResult> offsets(getRank(whole), builder.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(getRank(whole), builder.getIndexAttr(1));
    offsets[dim] = buildOffset(builder, loc, whole, dim, chunk);
    return {offsets,
            getAsIndexOpFoldResult(builder.getContext(),
                                   chunk.getType(whole, dim).getShape()),
            strides};
  }
};
} // namespace

const ChunkModel &ebb::getUpstreamChunkModel() {
  static const UpstreamChunkModel model;
  return model;
}
