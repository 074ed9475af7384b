//===- OpModel.cpp - What one op means for memory and work ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/OpModel.h"

#include "Model/StableHLOModel.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::ebb;

const OpModel &OpModel::get(Operation *op) {
  return isStableHLO(op) ? getStableHLOModel() : getUpstreamModel();
}

bool ebb::containsOp(Operation *root, function_ref<bool(Operation *)> matches) {
  auto check = [&](Operation *op) {
    return matches(op) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return root->walk(check).wasInterrupted();
}

bool ebb::isDisposable(Operation *op) {
  return !containsOp(op, [](Operation *inner) {
    const OpModel &model = OpModel::get(inner);
    OpTraits traits = model.getTraits(inner);
    bool isPure =
        traits.mobility <= Mobility::Decision ||
        (traits.kind == OpKind::Barrier && traits.mobility == Mobility::Once);
    return !isPure || !model.getCallees(inner).empty() ||
           (traits.control == Control::Loop && !model.getTripCount(inner));
  });
}

BarrierBuilder::BarrierBuilder(Operation *module)
    : usesStableHLO(containsOp(module, isStableHLO)) {}

Operation *BarrierBuilder::build(OpBuilder &builder, Location loc,
                                 ValueRange values) const {
  // StableHLO's barrier takes only tensors, which a mixed module may not have.
  bool allTensors = llvm::all_of(values.getTypes(), llvm::IsaPred<TensorType>);
  const OpModel &model =
      usesStableHLO && allTensors ? getStableHLOModel() : getUpstreamModel();
  return model.buildBarrier(builder, loc, values);
}

Value ebb::getForwardedValue(Value value) {
  auto result = dyn_cast<OpResult>(value);
  if (!result)
    return {};
  Operation *op = result.getOwner();
  const OpModel &model = OpModel::get(op);
  OpTraits traits = model.getTraits(op);
  unsigned index = result.getResultNumber();
  if (traits.kind == OpKind::Barrier)
    return op->getOperand(index);
  if (traits.kind == OpKind::View)
    return model.getSelectedValue(result);
  if (traits.control == Control::Loop)
    if (std::optional<Carries> carries = model.getCarries(op))
      if (carries->isInvariant(index))
        return carries->starts[index].get();
  return {};
}

Value ebb::stripForwarding(Value value) {
  while (Value earlier = getForwardedValue(value))
    value = earlier;
  return value;
}

OpOperand *ebb::getInPlaceOperand(OpResult result) {
  const OpModel &model = OpModel::get(result.getOwner());
  if (std::optional<Carries> carries = model.getCarries(result.getOwner()))
    return &carries->starts[result.getResultNumber()];
  return model.getUpdatedOperand(result);
}

SmallVector<Value> ebb::getReadValues(Operation *op) {
  llvm::SmallSetVector<Value, 8> values(op->operand_begin(), op->operand_end());
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *operand) {
    values.insert(operand->get());
  });
  return SmallVector<Value>(values.begin(), values.end());
}
