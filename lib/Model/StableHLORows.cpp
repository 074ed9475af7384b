//===- StableHLORows.cpp - Reshapes, and runs of rows ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/StableHLORows.h"

#include "Model/Numerics.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

static Operation *matchOp(Value value, StringRef mnemonic) {
  Operation *op = value.getDefiningOp();
  auto isStatic = [](Type type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getRank() > 0;
  };
  return op && isStableHLOOp(op, mnemonic) && isStatic(value.getType()) &&
                 llvm::all_of(op->getOperandTypes(), isStatic)
             ? op
             : nullptr;
}

RankedTensorType ebb::withRows(Value value, int64_t numRows) {
  SmallVector<int64_t> shape(getShape(value));
  shape.front() = numRows;
  return cast<RankedTensorType>(value.getType()).clone(shape);
}

Value ebb::matchReshape(Value value) {
  Operation *op = matchOp(value, "reshape");
  return op ? op->getOperand(0) : Value();
}

std::optional<Rows> ebb::matchRows(Value value) {
  Operation *op = matchOp(value, "slice");
  if (!op)
    return std::nullopt;
  auto starts = op->getAttrOfType<DenseI64ArrayAttr>("start_indices");
  auto strides = op->getAttrOfType<DenseI64ArrayAttr>("strides");
  Value source = op->getOperand(0);
  if (!starts || !strides || starts.empty() || strides.empty() ||
      strides[0] != 1 ||
      getShape(value).drop_front() != getShape(source).drop_front())
    return std::nullopt;
  return Rows{source, starts[0]};
}

ValueRange ebb::matchJoin(Value value) {
  Operation *op = matchOp(value, "concatenate");
  auto dimension = op ? op->getAttrOfType<IntegerAttr>("dimension") : nullptr;
  return dimension && dimension.getValue().isZero() ? op->getOperands()
                                                    : ValueRange();
}

Value ebb::buildStableHLOOp(OpBuilder &builder, Location loc,
                            StringRef mnemonic, ValueRange operands, Type type,
                            ArrayRef<NamedAttribute> attributes) {
  OperationState state(loc, ("stablehlo." + mnemonic).str(), operands, type);
  // Only a registered op moves attributes to its properties by itself.
  if (state.name.isRegistered() || attributes.empty())
    state.addAttributes(attributes);
  else
    state.propertiesAttr = builder.getDictionaryAttr(attributes);
  return builder.create(state)->getResult(0);
}

Value ebb::buildReshape(OpBuilder &builder, Location loc, Value value,
                        Type type) {
  return value.getType() == type
             ? value
             : buildStableHLOOp(builder, loc, "reshape", value, type);
}

Value ebb::buildFill(OpBuilder &builder, Location loc, ElementsAttr scalar,
                     Type type) {
  Value constant = buildStableHLOOp(builder, loc, "constant", {},
                                    scalar.getType(), {{"value", scalar}});
  return buildSplat(builder, loc, constant, type);
}

Value ebb::buildSplat(OpBuilder &builder, Location loc, Value scalar,
                      Type type) {
  return buildStableHLOOp(
      builder, loc, "broadcast_in_dim", scalar, type,
      {{"broadcast_dimensions", builder.getDenseI64ArrayAttr({})}});
}

Value ebb::buildZeros(OpBuilder &builder, Location loc, RankedTensorType type) {
  auto scalar = RankedTensorType::get({}, type.getElementType());
  Attribute zero;
  if (auto complex = dyn_cast<ComplexType>(type.getElementType())) {
    Attribute part = builder.getZeroAttr(complex.getElementType());
    zero = DenseElementsAttr::get(scalar, builder.getArrayAttr({part, part}));
  } else {
    zero = builder.getZeroAttr(scalar);
  }
  return buildFill(builder, loc, cast<ElementsAttr>(zero), type);
}

Value ebb::buildRows(OpBuilder &builder, Location loc, Value value,
                     int64_t begin, int64_t end) {
  SmallVector<int64_t> limits(getShape(value));
  SmallVector<int64_t> starts(limits.size(), 0), strides(limits.size(), 1);
  starts.front() = begin;
  limits.front() = end;
  return buildStableHLOOp(
      builder, loc, "slice", value, withRows(value, end - begin),
      {{"start_indices", builder.getDenseI64ArrayAttr(starts)},
       {"limit_indices", builder.getDenseI64ArrayAttr(limits)},
       {"strides", builder.getDenseI64ArrayAttr(strides)}});
}

Value ebb::buildJoin(OpBuilder &builder, Location loc, Value first,
                     Value second) {
  return buildStableHLOOp(
      builder, loc, "concatenate", {first, second},
      withRows(first, getShape(first).front() + getShape(second).front()),
      {{"dimension", builder.getI64IntegerAttr(0)}});
}

void ebb::widenToF32(Operation *op, bool withOperands) {
  OpBuilder builder(op);
  auto getWideType = [&](Value value) {
    auto type = cast<RankedTensorType>(value.getType());
    return isNarrowFloat(value) ? type.clone(builder.getF32Type()) : type;
  };
  for (OpOperand &operand : op->getOpOperands())
    if (Value value = operand.get(); withOperands && isNarrowFloat(value))
      operand.set(buildStableHLOOp(builder, op->getLoc(), "convert", value,
                                   getWideType(value)));
  op->walk([&](Block *block) {
    for (Value argument : block->getArguments())
      argument.setType(getWideType(argument));
  });
  op->walk([&](Operation *inner) {
    for (Value result : inner->getResults())
      result.setType(getWideType(result));
  });
}
