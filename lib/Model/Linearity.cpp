//===- Linearity.cpp - Which ops are linear -------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Linearity.h"

#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;

bool ebb::isFilledWith(Value value, int number) {
  Operation *op = value.getDefiningOp();
  while (op && (isStableHLOOp(op, "broadcast_in_dim") ||
                isStableHLOOp(op, "convert")))
    op = op->getOperand(0).getDefiningOp();
  auto splat = op && isStableHLOOp(op, "constant")
                   ? op->getAttrOfType<SplatElementsAttr>("value")
                   : nullptr;
  if (!splat)
    return false;
  Attribute element = splat.getSplatValue<Attribute>();
  if (auto parts = dyn_cast<ArrayAttr>(element)) {
    auto imaginary = dyn_cast<FloatAttr>(parts[1]);
    element = imaginary && imaginary.getValue().isZero() ? parts[0] : parts;
  }
  if (auto real = dyn_cast<FloatAttr>(element))
    return real.getValueAsDouble() == number;
  auto integer = dyn_cast<IntegerAttr>(element);
  return integer && integer.getValue() == static_cast<uint64_t>(number);
}

bool ebb::isSumFromZero(Operation *op) {
  bool isReduce = isStableHLOOp(op, "reduce");
  if (!isReduce && !isStableHLOOp(op, "scatter"))
    return isStableHLO(op);
  return getCombiner(op) == "add" &&
         isFilledWith(op->getOperand(isReduce ? 1 : 0), 0);
}

MutableArrayRef<OpOperand> ebb::getLinearOperands(OpOperand &operand) {
  Operation *op = operand.getOwner();
  auto isAnyOf = [&](ArrayRef<StringRef> names) {
    return llvm::any_of(
        names, [&](StringRef name) { return isStableHLOOp(op, name); });
  };
  auto isReal = [](Value value) {
    return isa<FloatType>(getElementTypeOrSelf(value));
  };
  if (op->getNumResults() != 1 || !isReal(op->getResult(0)) ||
      !isReal(operand.get()))
    return {};

  unsigned index = operand.getOperandNumber();
  MutableArrayRef<OpOperand> all = op->getOpOperands();
  if (isAnyOf({"add", "subtract", "dynamic_update_slice", "pad"}))
    return all.take_front(2);
  if (isAnyOf({"select"}))
    return all.drop_front();
  bool isLinear = isAnyOf({"multiply", "dot_general", "convolution"}) ||
                  (index == 0 &&
                   (isAnyOf({"broadcast_in_dim", "convert", "divide", "gather",
                             "negate", "reshape", "slice", "transpose"}) ||
                    (isAnyOf({"reduce"}) && isSumFromZero(op)))) ||
                  (index == 2 && isAnyOf({"scatter"}) && isSumFromZero(op));
  return all.slice(index, isLinear ? 1 : 0);
}

Value ebb::getFactor(OpOperand &operand) {
  Operation *op = operand.getOwner();
  for (StringRef name : {"multiply", "divide", "dot_general", "convolution"})
    if (isStableHLOOp(op, name))
      return op->getOperand(1 - operand.getOperandNumber());
  return {};
}

/// Whether a `convert` gives a float that holds the range of its operand.
static bool keepsRange(Operation *convert) {
  auto getMost = [](Value value) {
    auto type = dyn_cast<FloatType>(getElementTypeOrSelf(value));
    return type ? APFloat::semanticsMaxExponent(type.getFloatSemantics()) : 64;
  };
  return isa<FloatType>(getElementTypeOrSelf(convert->getResult(0))) &&
         getMost(convert->getResult(0)) >= getMost(convert->getOperand(0));
}

std::optional<double> ebb::getFillNumber(Value value) {
  Operation *op = value.getDefiningOp();
  while (op && (isStableHLOOp(op, "broadcast_in_dim") ||
                (isStableHLOOp(op, "convert") && keepsRange(op))))
    op = op->getOperand(0).getDefiningOp();
  auto splat = op && isStableHLOOp(op, "constant")
                   ? op->getAttrOfType<SplatElementsAttr>("value")
                   : nullptr;
  if (!splat)
    return std::nullopt;
  if (auto real = dyn_cast<FloatAttr>(splat.getSplatValue<Attribute>()))
    return real.getValueAsDouble();
  if (auto integer = dyn_cast<IntegerAttr>(splat.getSplatValue<Attribute>()))
    return integer.getValue().roundToDouble(
        !integer.getType().isUnsignedInteger());
  return std::nullopt;
}

bool ebb::mayMagnify(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (isStableHLOOp(op, "convert"))
    return !keepsRange(op);
  Value factor = getFactor(operand);
  if (!factor)
    return false;
  std::optional<double> number = getFillNumber(factor);
  return !number || (isStableHLOOp(op, "divide") ? std::abs(*number) < 1
                                                 : std::abs(*number) > 1);
}
