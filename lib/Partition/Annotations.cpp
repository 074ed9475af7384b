//===- Annotations.cpp - The shardings that Shardy has found --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Partition/Annotations.h"

#include "Model/Attributes.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "Support/AttributeText.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace mlir::ebb;

static bool isShardyOp(Operation *op, StringRef mnemonic) {
  StringRef name = op->getName().getStringRef();
  return name.consume_front("sdy.") && name == mnemonic;
}

bool ebb::isReshard(Operation *op) {
  return isShardyOp(op, "sharding_constraint") ||
         isShardyOp(op, "propagation_barrier");
}

bool ebb::isManualRegion(Operation *op) {
  return isShardyOp(op, "manual_computation");
}

bool ebb::hasStaticShape(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.hasStaticShape();
}

bool ebb::isPropagated(ModuleOp module) {
  // JAX itself annotates only calls.
  return isSharded(module) && !isPartitioned(module) &&
         containsOp(module, [](Operation *op) {
           return isShardyOp(op, "constant") ||
                  (op->hasAttr(kShardingAttrName) && isStableHLO(op) &&
                   getTraits(op).mobility == Mobility::Repeatable &&
                   !isStableHLOOp(op, "custom_call"));
         });
}

static void rename(Operation *op, StringRef name) {
  op->replaceAllUsesWith(OpBuilder(op).create(
      OperationState(op->getLoc(), name, op->getOperands(),
                     op->getResultTypes(), getAllAttributes(op).getValue())));
  op->erase();
}

void ebb::normalizePropagated(ModuleOp module) {
  StringAttr name = StringAttr::get(module.getContext(), kShardingAttrName);
  module.walk([&](Operation *op) {
    if (isShardyOp(op, "constant")) {
      rename(op, "stablehlo.constant");
    } else if (isShardyOp(op, "reshard")) {
      rename(op, "sdy.sharding_constraint");
    } else if (isa<func::CallOp>(op)) {
      op->removeDiscardableAttr(name);
    } else if (auto callee = dyn_cast<func::FuncOp>(op);
               callee && callee.isPrivate()) {
      for (unsigned index : llvm::seq(callee.getNumArguments()))
        callee.removeArgAttr(index, name);
      for (unsigned index : llvm::seq(callee.getNumResults()))
        callee.removeResultAttr(index, name);
    }
  });
}

std::optional<SmallVector<Sharding>> Annotations::parse(Attribute attribute,
                                                        ValueRange values) {
  if (attribute && !parsed.contains(attribute)) {
    SmallVector<Sharding> items;
    for (StringAttr text : getShardings(attribute)) {
      std::optional<Sharding> item = mesh.parse(text);
      if (!item)
        return std::nullopt;
      items.push_back(*item);
    }
    parsed[attribute] = std::move(items);
  }

  SmallVector<Sharding> shardings = parsed.lookup(attribute);
  shardings.resize(values.size());
  for (auto [value, sharding] : llvm::zip_equal(values, shardings)) {
    if (!sharding.empty() &&
        (!hasStaticShape(value) || sharding.size() != getShape(value).size()))
      return std::nullopt;
    sharding.resize(getRank(value));
    int64_t bytes = getByteSize(value.getType());
    int64_t padded = llvm::divideCeilSigned(bytes, countShards(sharding));
    largestShard = std::max(largestShard, padded);
    for (auto [extent, axes] : llvm::zip_equal(getShape(value), sharding))
      while (!axes.empty() && (extent == 0 || extent % countShards(axes) != 0))
        axes.pop_back();
    if (bytes /= countShards(sharding); bytes > std::max(padded, unevenBytes))
      std::tie(uneven, unevenBytes) = std::pair(value, bytes);
  }
  return shardings;
}

bool Annotations::readValues(Attribute attribute, ValueRange values) {
  std::optional<SmallVector<Sharding>> shardings = parse(attribute, values);
  if (!shardings)
    return false;
  for (auto [value, sharding] : llvm::zip_equal(values, *shardings))
    ofValues[value] = std::move(sharding);
  return true;
}

bool Annotations::readOperands(Attribute attribute,
                               MutableArrayRef<OpOperand> operands) {
  std::optional<SmallVector<Sharding>> shardings = parse(
      attribute, llvm::map_to_vector(operands, std::mem_fn(&OpOperand::get)));
  if (!shardings)
    return false;
  for (auto [operand, sharding] : llvm::zip_equal(operands, *shardings))
    ofOperands[&operand] = std::move(sharding);
  return true;
}

Axes Annotations::getManualAxes(Operation *region) const {
  return mesh.parseAxes(printAttribute(region->getAttr("manual_axes")))
      .value_or(Axes());
}

Sharding Annotations::dropManualAxes(Operation *region,
                                     Sharding sharding) const {
  Axes manual = getManualAxes(region);
  for (Axes &axes : sharding)
    llvm::erase_if(axes,
                   [&](Axis axis) { return llvm::is_contained(manual, axis); });
  return sharding;
}

Sharding Annotations::getReturned(Operation *region, unsigned index) const {
  return dropManualAxes(region, get(region->getResult(index)));
}

bool Annotations::readManualRegion(Operation *op) {
  Block &body = op->getRegion(0).front();
  if (!mesh.parseAxes(printAttribute(op->getAttr("manual_axes"))) ||
      body.getNumArguments() != op->getNumOperands() ||
      body.back().getNumOperands() != op->getNumResults() ||
      !readValues(op->getAttr("out_shardings"), op->getResults()) ||
      !readOperands(op->getAttr("in_shardings"), op->getOpOperands()))
    return false;

  // A shard must be the same thing on both sides of the edge.
  auto agrees = [&](Value outer, const Sharding &sharding, Value inner) {
    return !hasStaticShape(outer) ||
           (hasStaticShape(inner) && getRank(inner) == getRank(outer) &&
            getShardType(outer.getType(), sharding) ==
                getShardType(inner.getType(), dropManualAxes(op, sharding)));
  };
  for (auto [operand, argument] :
       llvm::zip_equal(op->getOpOperands(), body.getArguments())) {
    if (!agrees(operand.get(), get(operand), argument))
      return false;
    ofValues[argument] = dropManualAxes(op, get(operand));
  }
  return llvm::all_of(op->getOpResults(), [&](OpResult result) {
    return agrees(result, get(result),
                  body.back().getOperand(result.getResultNumber()));
  });
}

bool Annotations::readOp(Operation *op) {
  if (isManualRegion(op))
    return readManualRegion(op);
  Attribute attribute = op->getAttr(
      isReshard(op) && op->hasAttr("sharding") ? "sharding" : "sdy.sharding");
  return readValues(attribute, op->getResults()) &&
         (!isStableHLOOp(op, "while") ||
          llvm::all_of(op->getRegions(), [&](Region &region) {
            return readValues(attribute, region.getArguments());
          }));
}

Operation *Annotations::read(FunctionOpInterface function) {
  for (BlockArgument argument : function.getArguments())
    if (!readValues(
            function.getArgAttr(argument.getArgNumber(), kShardingAttrName),
            argument))
      return function;
  for (OpOperand &result : function.front().back().getOpOperands())
    if (Attribute attribute = function.getResultAttr(result.getOperandNumber(),
                                                     kShardingAttrName);
        attribute && !readOperands(attribute, result))
      return function;

  Operation *unread = nullptr;
  function.front().walk<WalkOrder::PreOrder>([&](Operation *op) {
    unread = readOp(op) ? nullptr : op;
    return unread ? WalkResult::interrupt() : WalkResult::advance();
  });
  return unread;
}

Sharding Annotations::get(Value value) const {
  return ofValues.lookup_or(value, Sharding(getRank(value)));
}

Sharding Annotations::get(OpOperand &operand) const {
  return ofOperands.lookup_or(&operand, get(operand.get()));
}
