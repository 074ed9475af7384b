//===- SplitGraph.cpp - The large values of a block -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/SplitGraph.h"

#include "Analysis/Fusion.h"
#include "Model/DecisionMarks.h"
#include "Model/LoopModel.h"
#include "Model/Sharding.h"
#include "Prepare/ShardRegions.h"

using namespace mlir;
using namespace mlir::ebb;

static bool hasSharding(Operation *op) {
  return op->hasAttr("sdy.sharding") || op->hasAttr("mhlo.sharding");
}

SplitGraph::SplitGraph(Block &block, const CallContexts &contexts,
                       const MemorySpaces &spaces, const Machine &machine,
                       Recipe recipe, bool onlyLocal)
    : block(block), machine(machine), recipe(recipe) {
  Fusion fusion(block, contexts, machine, /*willBePinned=*/true);
  Operation *lastEffect = nullptr;
  for (Operation &op : llvm::drop_end(block)) {
    Node &node = nodes[&op];
    node.position = nodes.size();
    touched[node.position] = &op;
    Mobility mobility = contexts.getMobility(&op);
    bool isOrdered = mobility == Mobility::Effect ||
                     OpModel::get(&op).getOverwrittenOperand(&op);
    if (isOrdered)
      nextEffects[std::exchange(lastEffect, &op)] = &op;

    node.isStored = fusion.isRoot(&op);
    node.isRepeatable = mobility == Mobility::Repeatable;
    for (Value result : op.getResults())
      if (!result.use_empty())
        node.bytes = std::max(node.bytes, machine.getBytes(result));
    auto isOnDevice = [&](Value value) {
      return spaces.get(value) == MemorySpace::Device;
    };
    // The rewrites of scans look for the accesses to stacks in the body itself.
    node.canSplit = !isOrdered && (!onlyLocal || isLocal(&op)) &&
                    !hasSharding(&op) && !accessesStack(&op) &&
                    llvm::all_of(op.getOperands(), isOnDevice) &&
                    llvm::all_of(op.getResults(), isOnDevice);
  }
  for (Operation &op : llvm::reverse(block))
    if (isTied(&op) && !hasOnlySplitReaders(&op))
      nodes[&op].canSplit = false;
}

const SplitGraph::Node &SplitGraph::getNode(Operation *op) const {
  static const Node written;
  auto found = nodes.find(op);
  return found == nodes.end() ? written : found->second;
}

ArrayRef<Factor> SplitGraph::getFactors(Operation *op) const {
  const Node &node = getNode(op);
  if (!node.canSplit)
    return {};
  if (!node.rule)
    node.rule.emplace(op);
  return node.rule->getFactors();
}

const Factor *SplitGraph::findFactor(Operation *op, unsigned operand,
                                     int dim) const {
  return getFactors(op).empty() ? nullptr
                                : getNode(op).rule->findByOperand(operand, dim);
}

Operation *SplitGraph::getDefinition(Value value) const {
  return value.getParentBlock() == &block ? value.getDefiningOp() : nullptr;
}

bool SplitGraph::hasOnlySplitReaders(Operation *op) const {
  return llvm::all_of(op->getResults(), [&](Value result) {
    bool mayBeWhole =
        !isTied(op) && machine.getBytes(result) <= recipe.maxValueBytes;
    return mayBeWhole ||
           llvm::none_of(getReaders(result), [&](Operation *reader) {
             return getFactors(reader).empty();
           });
  });
}

void SplitGraph::classify(Operation *op, Node &node) const {
  node.operands = getRuleOperands(op);
  node.readsHeavy = llvm::any_of(node.operands, [&](Value operand) {
    return getNode(getDefinition(operand)).isHeavy;
  });
  node.isVirtual = node.bytes > recipe.maxValueBytes &&
                   !getFactors(op).empty() && hasOnlySplitReaders(op);
  node.isOversized = node.isVirtual && node.isStored;

  // A converted weight or a mask is stored only because a kernel reads it. It
  // is worth a loop of its own only if it takes much of the memory, and zeros
  // that are about to be overwritten never are.
  OpKind kind = getTraits(op).kind;
  if (!node.readsHeavy && kind != OpKind::Kernel && kind != OpKind::FusionRoot)
    node.isOversized &=
        node.bytes > recipe.roomBytes / 4 &&
        llvm::any_of(op->getOperands(), [](Value any) { return getRank(any); });
  node.isHeavy =
      node.isOversized || (node.readsHeavy && (node.isVirtual || isTied(op)));
}

Operation *SplitGraph::findSink() {
  while (!touched.empty()) {
    Operation *op = touched.extract(touched.begin()).mapped();
    Node &node = nodes.find(op)->second;
    bool wasHeavy = node.isHeavy;
    classify(op, node);
    if (node.isHeavy != wasHeavy)
      for (Value result : op->getResults())
        for (Operation *reader : getReaders(result))
          touch(reader);
    if (node.readsHeavy && !node.isHeavy && !getFactors(op).empty())
      sinks[node.position] = op;
    else
      sinks.erase(node.position);
  }
  return sinks.empty() ? nullptr : sinks.begin()->second;
}

void SplitGraph::leaveWhole(Operation *op) {
  nodes.find(op)->second.canSplit = false;
  touch(op);
  for (Value operand : getNode(op).operands) {
    Operation *source = getDefinition(operand);
    touch(source);
    // A tied op runs with its readers, so it stays whole if they do.
    if (getNode(source).canSplit && isTied(source))
      leaveWhole(source);
  }
}

void SplitGraph::touch(Operation *op) {
  if (isOriginal(op))
    touched[getNode(op).position] = op;
}

void SplitGraph::erase(Operation *op) {
  touched.erase(getNode(op).position);
  sinks.erase(getNode(op).position);
  nodes.erase(op);
  op->erase();
}
