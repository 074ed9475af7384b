//===- Profiling.cpp - The hooks that time a program ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Dialect/Ebb.h"

#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::ebb;

void TimedOp::getSuccessorRegions(RegionBranchPoint point,
                                  SmallVectorImpl<RegionSuccessor> &regions) {
  regions.push_back(point.isParent() ? RegionSuccessor(&getRegion())
                                     : RegionSuccessor(*this, getResults()));
}

void TimedOp::getRegionInvocationBounds(
    ArrayRef<Attribute> operands, SmallVectorImpl<InvocationBounds> &bounds) {
  bounds.emplace_back(1, 1);
}

static void replaceByContents(RewriterBase &rewriter, TimedOp hook) {
  Operation *yield = hook.getBody()->getTerminator();
  rewriter.inlineBlockBefore(hook.getBody(), hook);
  rewriter.replaceOp(hook, yield->getOperands());
  rewriter.eraseOp(yield);
}

void ebb::splitHook(RewriterBase &rewriter, TimedOp hook) {
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPointToStart(hook.getBody());
  StartTimerOp::create(rewriter, hook.getLoc(), hook.getSite());
  rewriter.setInsertionPoint(hook.getBody()->getTerminator());
  StopTimerOp::create(rewriter, hook.getLoc(), hook.getSite());
  replaceByContents(rewriter, hook);
}

void ebb::eraseHooks(Operation *root) {
  IRRewriter rewriter(root->getContext());
  root->walk([&](Operation *op) {
    if (isa<StartTimerOp, StopTimerOp>(op))
      rewriter.eraseOp(op);
    else if (auto hook = dyn_cast<TimedOp>(op))
      replaceByContents(rewriter, hook);
  });
}
