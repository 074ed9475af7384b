//===- Unreduced.cpp - Sums that each device holds a part of --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Unreduced.h"

#include "Analysis/ValueSources.h"
#include "Model/CustomCalls.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// Whether `op` adds up the terms that a region has stacked, one per device.
static bool sumsOverDevices(Operation *op) {
  auto dimensions = op->getAttrOfType<DenseI64ArrayAttr>("dimensions");
  if (!isStableHLOOp(op, "reduce") || !dimensions ||
      dimensions.asArrayRef() != ArrayRef<int64_t>{0})
    return false;
  Operation *exit = skipConstraints(op->getOperand(0)).getDefiningOp();
  return exit && getCustomCallTarget(exit) == kExitTarget &&
         getExtent(exit->getOperand(0), 0) == 1;
}

/// Adds the values that the attributes of `op` declare to be unreduced.
static void addDeclared(Operation *op, llvm::SetVector<Value> &unreduced) {
  auto addEach = [&](ValueRange values, StringRef name) {
    for (auto [value, sharding] :
         llvm::zip(values, getShardings(op->getAttr(name))))
      if (isUnreduced(sharding))
        unreduced.insert(value);
  };
  addEach(op->getOperands(), "in_shardings");
  addEach(op->getResults(), "out_shardings");
  addEach(op->getResults(), "sdy.sharding");
  if (sumsOverDevices(op))
    unreduced.insert_range(op->getResults());
  if (isUnreduced(op->getAttr("sharding")) ||
      isUnreduced(op->getAttr(kEdgeAttrName))) {
    unreduced.insert_range(op->getOperands());
    unreduced.insert_range(op->getResults());
  }
}

DenseSet<Value> ebb::findUnreducedValues(const CallContexts &contexts) {
  FunctionOpInterface entry = contexts.getEntry();
  if (!isSharded(entry->getParentOp()))
    return {};
  llvm::SetVector<Value> unreduced;
  for (BlockArgument argument : entry.getArguments())
    if (isUnreduced(entry.getArgAttrDict(argument.getArgNumber())))
      unreduced.insert(argument);
  for (OpOperand &result : entry.front().back().getOpOperands())
    if (isUnreduced(entry.getResultAttrDict(result.getOperandNumber())))
      unreduced.insert(result.get());
  for (const Computation &computation : contexts.getComputations())
    for (Operation &op : *computation.block)
      addDeclared(&op, unreduced);
  if (unreduced.empty())
    return {};

  // A value stays unreduced from one end of a loop or a call to the other.
  DenseMap<Value, SmallVector<Value, 2>> aliases;
  auto connect = [&](Value value) {
    SmallVector<ValueSource> sources;
    if (crossesBlocks(value))
      sources = getSources(value, contexts);
    else if (Value earlier = getForwardedValue(value))
      sources.push_back({earlier});
    for (ValueSource source : sources) {
      if (source.value.getType() != value.getType())
        continue;
      aliases[value].push_back(source.value);
      aliases[source.value].push_back(value);
    }
  };
  for (const Computation &computation : contexts.getComputations()) {
    llvm::for_each(computation.block->getArguments(), connect);
    for (Operation &op : *computation.block)
      llvm::for_each(op.getResults(), connect);
  }
  for (size_t next = 0; next < unreduced.size(); ++next)
    unreduced.insert_range(aliases.lookup(unreduced[next]));
  return {unreduced.begin(), unreduced.end()};
}
