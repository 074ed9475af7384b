//===- SinkCopies.cpp - Fetches slices, not stacks ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/SinkCopies.h"

#include "Analysis/MemorySpaces.h"
#include "Model/LoopModel.h"
#include "Model/Sizes.h"
#include "Model/StableHLORows.h"

using namespace mlir;
using namespace mlir::ebb;

static bool collectSlices(Value stack, SmallVectorImpl<Value> &slices);

/// Appends the slices that are taken through `use`. Fails if that is not all
/// that is done with the value.
static bool collectSlices(OpOperand &use, SmallVectorImpl<Value> &slices) {
  Operation *op = use.getOwner();
  unsigned index = use.getOperandNumber();
  if (index == 0 && op->getNumResults() == 1 &&
      (getStableHLOLoopModel().matchRead(op) || matchRows(op->getResult(0)))) {
    slices.push_back(op->getResult(0));
    return true;
  }
  std::optional<Carries> carries = OpModel::get(op).getCarries(op);
  if (!carries || LoopModel::get(op) != &getStableHLOLoopModel() ||
      !carries->isInvariant(index))
    return false;
  for (Region &region : op->getRegions())
    for (OpOperand &inner : region.getArgument(index).getUses())
      if (&inner != &carries->body->back().getOpOperand(index) &&
          !collectSlices(inner, slices))
        return false;
  return collectSlices(op->getResult(index), slices);
}

static bool collectSlices(Value stack, SmallVectorImpl<Value> &slices) {
  return llvm::all_of(stack.getUses(), [&](OpOperand &use) {
    return collectSlices(use, slices);
  });
}

void ebb::sinkCopies(const CallContexts &contexts) {
  MemorySpaces spaces(contexts);
  SmallVector<Operation *> copies;
  int64_t largest = 0;
  for (const Computation &computation : contexts.getPlannable()) {
    for (Operation &op : *computation.block) {
      if (isCopyTo(&op, MemorySpace::Device) &&
          spaces.get(op.getOperand(0)) == MemorySpace::Host) {
        copies.push_back(&op);
        largest = std::max(largest, getByteSize(op.getResult(0).getType()));
      }
    }
  }
  for (Operation *copy : copies) {
    // A small stack would take a launch for each slice, and save nothing.
    if (getByteSize(copy->getResult(0).getType()) < largest / 256)
      continue;
    for (OpOperand &use : llvm::make_early_inc_range(copy->getUses())) {
      SmallVector<Value> slices;
      if (!collectSlices(use, slices))
        continue;
      use.set(copy->getOperand(0));
      for (Value slice : slices) {
        OpBuilder builder(copy->getContext());
        builder.setInsertionPointAfterValue(slice);
        Value fetched =
            buildCopy(builder, slice.getLoc(), slice, MemorySpace::Device);
        slice.replaceAllUsesExcept(fetched, fetched.getDefiningOp());
      }
    }
    if (copy->use_empty())
      copy->erase();
  }
}
