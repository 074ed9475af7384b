//===- SmallReductions.cpp - Lets XLA combine small all-reduces -----------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/SmallReductions.h"

#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

/// Up to this size, a link's latency counts for more than its rate.
static constexpr int64_t kSmallBytes = 4 << 20;

static void delay(Operation *reduction) {
  Value result = reduction->getResult(0);
  while (result.hasOneUse()) {
    OpOperand &use = *result.use_begin();
    Operation *barrier = use.getOwner();
    if (!isStableHLOOp(barrier, "optimization_barrier") ||
        barrier->getBlock() != reduction->getBlock())
      return;
    Value passed = barrier->getResult(use.getOperandNumber());
    use.set(reduction->getOperand(0));
    passed.replaceAllUsesWith(result);
    reduction->setOperand(0, passed);
    reduction->moveAfter(barrier);
  }
}

void ebb::delaySmallReductions(ModuleOp module) {
  SmallVector<Operation *> reductions;
  module.walk([&](Operation *op) {
    if (isStableHLOOp(op, "all_reduce") && op->hasAttr(kReshardAttrName) &&
        getByteSize(op->getResult(0).getType()) <= kSmallBytes)
      reductions.push_back(op);
  });
  llvm::for_each(reductions, delay);
}
