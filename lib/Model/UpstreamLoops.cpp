//===- UpstreamLoops.cpp - Loops and slices in scf and tensor -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/LoopModel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// The offsets, sizes and strides of one slice of a stack.
struct SliceParameters {
  SliceParameters(Value stack, Value index) {
    Builder builder(stack.getContext());
    ArrayRef<int64_t> shape =
        cast<RankedTensorType>(stack.getType()).getShape();
    offsets.assign(shape.size(), builder.getIndexAttr(0));
    sizes = getAsIndexOpFoldResult(builder.getContext(), shape);
    strides.assign(shape.size(), builder.getIndexAttr(1));
    offsets.front() = index;
    sizes.front() = builder.getIndexAttr(1);
  }

  SmallVector<OpFoldResult> offsets, sizes, strides;
};
} // namespace

static std::optional<SliceAccess> matchSlice(OffsetSizeAndStrideOpInterface op,
                                             Value stack, Value slice) {
  SmallVector<OpFoldResult> offsets = op.getMixedOffsets();
  Value index = offsets.empty() ? Value() : dyn_cast<Value>(offsets.front());
  if (!index || !cast<RankedTensorType>(stack.getType()).hasStaticShape())
    return std::nullopt;
  SliceParameters whole(stack, index);
  if (!isEqualConstantIntOrValueArray(offsets, whole.offsets) ||
      !isEqualConstantIntOrValueArray(op.getMixedSizes(), whole.sizes) ||
      !isEqualConstantIntOrValueArray(op.getMixedStrides(), whole.strides))
    return std::nullopt;
  return SliceAccess{stack, index, slice};
}

namespace {
class UpstreamLoopModel final : public LoopModel {
public:
  std::optional<Counter> getCounter(Operation *op) const override {
    auto loop = cast<scf::ForOp>(op);
    std::optional<uint64_t> trips = OpModel::get(op).getTripCount(op);
    auto start = evaluateIndex(loop.getLowerBound(), Counter());
    auto step = evaluateIndex(loop.getStep(), Counter());
    if (!trips || !start || !step || loop.getUnsignedCmp())
      return std::nullopt;
    return Counter{cast<BlockArgument>(loop.getInductionVar()), start->first,
                   step->first, *trips};
  }

  std::optional<SliceAccess> matchRead(Operation *op) const override {
    auto read = dyn_cast<tensor::ExtractSliceOp>(op);
    return read ? matchSlice(read, read.getSource(), read.getResult())
                : std::nullopt;
  }

  std::optional<SliceAccess> matchWrite(Operation *op) const override {
    auto write = dyn_cast<tensor::InsertSliceOp>(op);
    return write ? matchSlice(write, write.getDest(), write.getSource())
                 : std::nullopt;
  }

  Value buildConstant(OpBuilder &builder, Location loc,
                      int64_t number) const override {
    return arith::ConstantIndexOp::create(builder, loc, number);
  }

  Value buildAdd(OpBuilder &builder, Location loc, Value lhs,
                 Value rhs) const override {
    return arith::AddIOp::create(builder, loc, lhs, rhs);
  }

  Value buildMultiply(OpBuilder &builder, Location loc, Value lhs,
                      Value rhs) const override {
    return arith::MulIOp::create(builder, loc, lhs, rhs);
  }

  Value buildCast(OpBuilder &builder, Location loc, Value index,
                  Type type) const override {
    return type.isIndex()
               ? index
               : arith::IndexCastOp::create(builder, loc, type, index);
  }

  Operation *buildLoop(OpBuilder &builder, Location loc, int64_t trips,
                       ValueRange starts, BodyBuilder body) const override {
    Value zero = buildConstant(builder, loc, 0);
    Value end = buildConstant(builder, loc, trips);
    return scf::ForOp::create(
        builder, loc, zero, end, buildConstant(builder, loc, 1), starts,
        [&](OpBuilder &inner, Location, Value trip, ValueRange carries) {
          scf::YieldOp::create(inner, loc, body(inner, trip, carries));
        });
  }

  bool canStack(Type type) const override {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor ? tensor.hasStaticShape() && !tensor.getEncoding()
                  : type.isIntOrIndexOrFloat();
  }

  Value buildStack(OpBuilder &builder, Location loc, Type type,
                   int64_t length) const override {
    SmallVector<int64_t> shape = {length};
    if (auto tensor = dyn_cast<RankedTensorType>(type)) {
      llvm::append_range(shape, tensor.getShape());
      type = tensor.getElementType();
    }
    return tensor::EmptyOp::create(builder, loc, shape, type);
  }

  Value buildWrite(OpBuilder &builder, Location loc, Value stack, Value index,
                   Value slice) const override {
    if (!isa<TensorType>(slice.getType()))
      return tensor::InsertOp::create(builder, loc, slice, stack, index);
    SliceParameters at(stack, index);
    return tensor::InsertSliceOp::create(builder, loc, slice, stack, at.offsets,
                                         at.sizes, at.strides);
  }

  Value buildRead(OpBuilder &builder, Location loc, Value stack, Value index,
                  Type type) const override {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor)
      return tensor::ExtractOp::create(builder, loc, stack, index);
    SliceParameters at(stack, index);
    return tensor::ExtractSliceOp::create(builder, loc, tensor, stack,
                                          at.offsets, at.sizes, at.strides);
  }
};
} // namespace

const LoopModel &ebb::getUpstreamLoopModel() {
  static const UpstreamLoopModel model;
  return model;
}
