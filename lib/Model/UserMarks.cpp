//===- UserMarks.cpp - What the user says of ops --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/UserMarks.h"

#include "Model/CustomCalls.h"
#include "Model/Sharding.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kPureAttrName = "ebb.pure";
static constexpr StringLiteral kReshardsOnceAttrName = "ebb.reshards_once";

std::optional<double> ebb::getGivenSeconds(Operation *op) {
  Attribute given = op->getDiscardableAttr(EbbDialect::kCostAttrName);
  if (auto seconds = dyn_cast_or_null<FloatAttr>(given))
    return seconds.getValueAsDouble();
  if (auto seconds = dyn_cast_or_null<IntegerAttr>(given))
    return seconds.getValue().roundToDouble();
  return std::nullopt;
}

bool ebb::isMarkedPure(Operation *op) {
  return op->getDiscardableAttr(kPureAttrName) != nullptr;
}

void ebb::markPure(Operation *module, ArrayRef<std::string> targets,
                   Repeats collectives) {
  auto mark = UnitAttr::get(module->getContext());
  if (collectives == Repeats::None)
    module->setDiscardableAttr(kReshardsOnceAttrName, mark);
  module->walk([&](Operation *op) {
    StringRef target = getCustomCallTarget(op);
    if ((collectives == Repeats::All && isCollective(op)) ||
        (!target.empty() && llvm::is_contained(targets, target)))
      op->setDiscardableAttr(kPureAttrName, mark);
  });
}

void ebb::markReshardsPure(Operation *module) {
  if (module->hasAttr(kReshardsOnceAttrName))
    return;
  module->walk([](Operation *op) {
    if (Attribute mark = op->getDiscardableAttr(kReshardAttrName))
      op->setDiscardableAttr(kPureAttrName, mark);
  });
}

void ebb::unmarkPure(Operation *module) {
  module->removeDiscardableAttr(kReshardsOnceAttrName);
  module->removeDiscardableAttr(kNotPartitionedAttrName);
  module->walk([](Operation *op) {
    for (StringRef name : {kPureAttrName, kReshardAttrName, kCutAttrName})
      if (op->getDiscardableAttr(name))
        op->removeDiscardableAttr(name);
  });
}
