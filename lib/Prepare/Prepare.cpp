//===- Prepare.cpp - Makes a module ready to be planned -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/Prepare.h"

#include "Model/Attributes.h"
#include "Model/DecisionMarks.h"
#include "Model/Sharding.h"
#include "Model/StableHLOModel.h"
#include "Model/StableHLORows.h"
#include "Prepare/AlignStacks.h"
#include "Prepare/Fills.h"
#include "Prepare/Flatten.h"
#include "Prepare/LoopBody.h"
#include "Prepare/MergeBranches.h"
#include "Prepare/ProtectDecisions.h"
#include "Prepare/SinkCopies.h"
#include "Prepare/StackConstraints.h"

using namespace mlir;
using namespace mlir::ebb;

/// Takes apart what else JAX puts between a saved value and its reader.
static LogicalResult exposeSavedValues(ModuleOp module, StringRef entryName) {
  if (failed(mergeBranches(module, entryName)))
    return failure();
  return runInTurn(module, entryName,
                   {removeStackConstraints, alignStacks, sinkCopies});
}

OwningOpRef<ModuleOp> ebb::prepare(ModuleOp module, StringRef entryName,
                                   const Machine &machine, bool recomputes) {
  // A barrier ends a fusion, so even a plan that only reorders can change bits.
  if (!recomputes && !machine.getHabits().roundsByFusion)
    return module.clone();
  // JAX hides what a function saves in calls that return their intermediates.
  OwningOpRef<ModuleOp> copy =
      flatten(module, entryName, /*asXLA=*/machine.getHabits().flattens);
  if (!copy || (recomputes && failed(exposeSavedValues(*copy, entryName))) ||
      failed(protectDecisions(*copy, entryName)) ||
      (recomputes && failed(runInTurn(*copy, entryName, unshareFills))))
    return nullptr;
  return copy;
}

static void pruneFunctions(const CallContexts &contexts) {
  // Pruning erases the regions of loops, so it starts once these are known.
  SmallVector<Block *> functions;
  for (const Computation &computation : contexts.getPlannable())
    if (computation.isFunction())
      functions.push_back(computation.block);
  for (Block *body : functions)
    pruneLoops(*body);
}

/// JAX gives a slice a leading 1 to stack it, and takes that off when it reads
/// it. Once the stack is gone, the two would count as a copy.
static void foldUnstackedSlices(const CallContexts &contexts) {
  for (const Computation &computation : contexts.getPlannable()) {
    for (Operation &op : *computation.block) {
      Value slice =
          op.getNumResults() == 1 ? matchReshape(op.getResult(0)) : Value();
      Operation *source = slice ? slice.getDefiningOp() : nullptr;
      if (source && isStableHLOOp(source, "broadcast_in_dim") &&
          source->getOperand(0).getType() == op.getResult(0).getType() &&
          llvm::is_sorted(
              source->getAttrOfType<DenseI64ArrayAttr>("broadcast_dimensions")
                  .asArrayRef()) &&
          !isTied(source))
        op.getResult(0).replaceAllUsesWith(source->getOperand(0));
    }
  }
}

/// A backward trip and the forward trip that it repeats read the same weights,
/// by indices that they compute in different ways.
static void mergeEqualReads(const CallContexts &contexts) {
  for (const Computation &computation : contexts.getPlannable()) {
    std::optional<CountedLoop> loop =
        CountedLoop::match(computation.block->getParentOp());
    if (!loop || loop->carries.body != computation.block)
      continue;
    DenseMap<std::tuple<Value, Type, int64_t, int64_t>, Value> slices;
    for (Operation &op : *computation.block) {
      std::optional<SliceAccess> read = loop->model->matchRead(&op);
      std::optional<IndexRange> range =
          read ? evaluateIndex(read->index, loop->counter) : std::nullopt;
      if (!range || isTied(&op) || !hasOnlyLabels(&op))
        continue;
      auto [first, isNew] = slices.try_emplace(
          {read->stack, read->slice.getType(), range->first, range->last},
          read->slice);
      if (!isNew)
        read->slice.replaceAllUsesWith(first->second);
    }
    DenseMap<Value, Operation *> fetches;
    for (Operation &op : *computation.block)
      if (isCopyTo(&op, MemorySpace::Device))
        if (auto [first, isNew] = fetches.try_emplace(op.getOperand(0), &op);
            !isNew)
          op.replaceAllUsesWith(first->second);
  }
}

/// A stack can be sharded otherwise than the value that it saves. Once the
/// stack is gone, the value need not travel there and back.
static void foldRoundTrips(const CallContexts &contexts) {
  contexts.getEntry()->walk([](Operation *back) {
    if (!isStableHLOOp(back, "all_to_all") || !back->hasAttr(kReshardAttrName))
      return;
    Operation *there = back->getOperand(0).getDefiningOp();
    if (there && isStableHLOOp(there, "all_to_all") &&
        there->hasAttr(kReshardAttrName) && !isTied(there) && !isTied(back) &&
        there->getAttr("replica_groups") == back->getAttr("replica_groups") &&
        there->getOperand(0).getType() == back->getResult(0).getType())
      back->getResult(0).replaceAllUsesWith(there->getOperand(0));
  });
}

LogicalResult ebb::prepareAgain(ModuleOp module, StringRef entryName) {
  return runInTurn(module, entryName,
                   {foldUnstackedSlices, foldRoundTrips, mergeEqualReads,
                    pruneFunctions, removeRedundantOps, unshareFills});
}
