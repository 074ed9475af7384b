//===- Invariants.cpp - Moves hoisted values into loops -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/Invariants.h"

#include "Analysis/Fusion.h"
#include "Model/Attributes.h"
#include "Model/DecisionMarks.h"
#include "Model/DimensionRule.h"
#include "Model/Placement.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::ebb;

static bool isFusible(Operation *op) {
  OpKind kind = getTraits(op).kind;
  return kind != OpKind::Kernel && kind != OpKind::FusionRoot &&
         kind != OpKind::Barrier && kind != OpKind::Literal;
}

/// Whether a few fusible ops compute `value` from values of at most `bytes`.
static bool expandsFrom(Value value, int64_t bytes, const Machine &machine,
                        unsigned depth = 5) {
  Operation *op = value.getDefiningOp();
  return machine.getBytes(value) <= bytes ||
         (op && depth > 0 && isFusible(op) &&
          llvm::all_of(op->getOperands(), [&](Value operand) {
            return expandsFrom(operand, bytes, machine, depth - 1);
          }));
}

/// Returns the ops, in order, that compute `value` from small values and
/// arguments. Returns none if one of them cannot run again.
static SmallVector<Operation *> findProducers(Value value, int64_t maxBytes,
                                              const Machine &machine) {
  llvm::SetVector<Operation *> ops;
  ops.insert(value.getDefiningOp());
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    auto isRepeatable = [](Operation *any) {
      return getTraits(any).mobility == Mobility::Repeatable &&
             !getDestinationSpace(any);
    };
    // Each of a chain of branches or loops would otherwise get copies of all
    // before it, with the copies that those have got.
    Control control = getTraits(op).control;
    auto isNested = [&](Operation *any) {
      return any != op && getTraits(any).control == control &&
             (control == Control::Branch || control == Control::Loop);
    };
    if (!isDisposable(op) || containsOp(op, std::not_fn(isRepeatable)) ||
        containsOp(op, isNested) || DimensionRule(op).getFactors().empty())
      return {};
    for (Value operand : getReadValues(op)) {
      Operation *source = operand.getDefiningOp();
      if (!source || source->getBlock() != op->getBlock())
        continue;
      int64_t bytes = machine.getBytes(operand);
      if (bytes > maxBytes || isTied(source) ||
          (bytes > 0 && getRank(operand) > 1 &&
           expandsFrom(operand, bytes / 8, machine)))
        ops.insert(source);
    }
  }
  SmallVector<Operation *> sorted = ops.takeVector();
  llvm::sort(sorted, std::mem_fn(&Operation::isBeforeInBlock));
  return sorted;
}

Operation *ebb::captureCarries(Operation *loop, const BitVector &removed) {
  Carries carries = *OpModel::get(loop).getCarries(loop);
  BitVector operands(loop->getNumOperands());
  for (unsigned index : removed.set_bits()) {
    Value start = carries.starts[index].get();
    operands.set(carries.starts[index].getOperandNumber());
    loop->getResult(index).replaceAllUsesWith(start);
    for (Region &region : loop->getRegions())
      region.getArguments().take_back(removed.size())[index].replaceAllUsesWith(
          start);
  }
  carries.body->back().eraseOperands(removed);
  for (Region &region : loop->getRegions()) {
    size_t first = region.getNumArguments() - removed.size();
    BitVector arguments(region.getNumArguments());
    for (unsigned index : removed.set_bits())
      arguments.set(first + index);
    region.front().eraseArguments(arguments);
  }
  loop->eraseOperands(operands);
  return IRRewriter(loop).eraseOpResults(loop, removed);
}

static void sinkInto(Operation *op, const Machine &machine,
                     const SinkOptions &options) {
  auto isLarge = [&](Value value) {
    return machine.getBytes(value) > options.leastBytes &&
           value.getDefiningOp() && value.getParentBlock() == op->getBlock();
  };
  auto getProducers = [&](Value value) {
    SmallVector<Operation *> ops = findProducers(
        value, options.maxSourceBytes.value_or(machine.getBytes(value) / 8),
        machine);
    // A slice of a stack stays, or its loop would be in no pair any more.
    auto isCheap = [](Operation *any) {
      return isFusible(any) && !OpModel::get(any).readsPart(any);
    };
    if (!options.maxSourceBytes && !llvm::all_of(ops, isCheap))
      ops.clear();
    return ops;
  };
  if (std::optional<Carries> carries = OpModel::get(op).getCarries(op)) {
    BitVector removed(op->getNumResults());
    for (auto [index, start] : llvm::enumerate(carries->starts))
      removed[index] = carries->isInvariant(index) && isLarge(start.get()) &&
                       !getProducers(start.get()).empty();
    if (removed.any())
      op = captureCarries(op, removed);
  }

  for (Region &region : op->getRegions()) {
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(region, captured);
    for (Value value : llvm::make_filter_range(captured, isLarge)) {
      SmallVector<Operation *> producers = getProducers(value);
      // A trip that takes one slice must not compute all the others.
      bool takesSlices = llvm::any_of(value.getUsers(), [&](Operation *user) {
        return region.findAncestorOpInRegion(*user) &&
               OpModel::get(user).readsPart(user);
      });
      bool isStored = llvm::any_of(value.getUses(), [&](OpOperand &use) {
        return region.findAncestorOpInRegion(*use.getOwner()) &&
               getTraits(use.getOwner()).control == Control::None &&
               needsBuffer(use) &&
               !getProductSource(use.getOwner(), value.getDefiningOp(),
                                 machine);
      });
      if (producers.empty() || (isStored && !options.maxSourceBytes) ||
          (takesSlices && !llvm::all_of(producers, isFusible)))
        continue;
      OpBuilder builder = OpBuilder::atBlockBegin(&region.front());
      IRMapping mapping;
      for (Operation *producer : producers)
        builder.clone(*producer, mapping);
      replaceAllUsesInRegionWith(value, mapping.lookup(value), region);
    }
  }
}

void ebb::sinkInvariants(const CallContexts &contexts, const Machine &machine,
                         const SinkOptions &options) {
  // Outer blocks come first, so a value can sink through several loops.
  for (const Computation &computation : llvm::reverse(contexts.getPlannable()))
    for (Operation &op : llvm::make_early_inc_range(*computation.block))
      if (Control control = getTraits(&op).control;
          (control == Control::Loop || control == Control::Branch) &&
          hasOnlyLabels(&op))
        sinkInto(&op, machine, options);
}
