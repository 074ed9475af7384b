//===- DependenceOrdering.cpp - What every valid order has ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/DependenceOrdering.h"

#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns the op of `block` that defines `value`, or null.
static Operation *getDefinitionIn(Block *block, Value value) {
  return value.getParentBlock() == block ? value.getDefiningOp() : nullptr;
}

/// Returns the ops of `block` that read `buffer` or a view of it, in order.
static SmallVector<Operation *> findReaders(Value buffer, Block *block) {
  SetVector<Value> aliases;
  aliases.insert(buffer);
  SetVector<Operation *> readers;
  for (size_t next = 0; next < aliases.size(); ++next) {
    for (Operation *user : aliases[next].getUsers()) {
      Operation *op = block->findAncestorOpInBlock(*user);
      if (!op || op == &block->back())
        continue;
      bool isView = getTraits(op).kind == OpKind::View;
      for (Value result : op->getResults())
        if (isView || getForwardedValue(result) == aliases[next])
          aliases.insert(result);
      if (!isView)
        readers.insert(op);
      if (Operation *wait = OpModel::get(op).getWait(op))
        readers.insert(wait);
    }
  }
  SmallVector<Operation *> sorted(readers.getArrayRef());
  llvm::sort(sorted, std::mem_fn(&Operation::isBeforeInBlock));
  return sorted;
}

DependenceOrdering::DependenceOrdering(const CallContexts &contexts)
    : ModuleOrdering(contexts), chains(contexts.getComputations().size()) {
  // Callees come first, so what a call overwrites is known by its turn.
  for (const Computation &computation : contexts.getComputations()) {
    Block *block = computation.block;
    Chain effects;
    for (Operation &op : *block) {
      addIndirectReads(&op);
      if (contexts.getMobility(&op) == Mobility::Effect)
        effects.ops.push_back(&op);
    }
    if (!effects.ops.empty())
      addChain(block, std::move(effects));
    for (Value buffer : findOverwritten(block))
      addChain(block, {findReaders(buffer, block), buffer});
  }
}

void DependenceOrdering::addIndirectReads(Operation *op) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  if (!captured.empty())
    llvm::append_range(indirectReads[op], captured);
  if (Operation *wait = OpModel::get(op).getWait(op))
    for (Read read : getReads(op))
      indirectReads[wait].push_back(read.value);
}

SetVector<Value> DependenceOrdering::findOverwritten(Block *block) const {
  auto overwritesInput = [&](Block *callee) {
    return llvm::any_of(getChains(callee), [&](const Chain &chain) {
      return chain.overwritten && !getDefinitionIn(callee, chain.overwritten);
    });
  };
  SetVector<Value> values, buffers;
  for (Operation &op : *block) {
    if (Value value = OpModel::get(&op).getOverwrittenOperand(&op))
      values.insert(value);
    else if (llvm::any_of(getContexts().getCallees(&op), overwritesInput))
      for (Read read : getReads(&op))
        values.insert(read.value);
  }
  for (size_t next = 0; next < values.size(); ++next) {
    Value value = values[next];
    Operation *op = getDefinitionIn(block, value);
    if (Value earlier = op ? getForwardedValue(value) : Value())
      values.insert(earlier);
    else if (op && getTraits(op).kind == OpKind::View)
      values.insert_range(op->getOperands());
    else
      buffers.insert(value);
  }
  return buffers;
}

void DependenceOrdering::addChain(Block *block, Chain chain) {
  for (size_t index = 1; index < chain.ops.size(); ++index)
    previousInChains[chain.ops[index]].push_back(chain.ops[index - 1]);
  chains[getContexts().getIndex(block)].push_back(std::move(chain));
}

SmallVector<DependenceOrdering::Read>
DependenceOrdering::getReads(Operation *op) const {
  SmallVector<Read> reads;
  for (OpOperand &operand : op->getOpOperands())
    reads.push_back({operand.get(), &operand});
  for (Value value : indirectReads.lookup(op))
    reads.push_back({value, nullptr});
  return reads;
}

SmallVector<Operation *>
DependenceOrdering::getPredecessors(Operation *op) const {
  llvm::SmallSetVector<Operation *, 4> predecessors;
  for (Read read : getReads(op))
    if (Operation *definition = getDefinitionIn(op->getBlock(), read.value))
      predecessors.insert(definition);
  predecessors.insert_range(previousInChains.lookup(op));
  return SmallVector<Operation *>(predecessors.getArrayRef());
}

bool DependenceOrdering::precedes(Operation *first, Operation *second) const {
  if (second == &second->getBlock()->back())
    return true;
  SmallVector<Operation *> worklist = {second};
  DenseSet<Operation *> seen;
  while (!worklist.empty()) {
    for (Operation *op : getPredecessors(worklist.pop_back_val())) {
      if (op == first)
        return true;
      if (first->isBeforeInBlock(op) && seen.insert(op).second)
        worklist.push_back(op);
    }
  }
  return false;
}
