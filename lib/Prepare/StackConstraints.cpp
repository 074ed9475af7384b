//===- StackConstraints.cpp - Bares the stacks of a mesh ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/StackConstraints.h"

#include "Analysis/LoopPairs.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;

static void bare(const CountedLoop &loop, unsigned index) {
  const Carries &carries = loop.carries;
  Value yielded = carries.yielded[index], updated = skipConstraints(yielded);
  if (updated == yielded || !updated.getDefiningOp())
    return;
  std::optional<SliceAccess> write =
      loop.model->matchWrite(updated.getDefiningOp());
  Attribute sharding = getConstraint(yielded);
  if (!write || write->stack != carries.arguments[index] ||
      getConstraint(write->slice) != sharding || isUnreduced(sharding) ||
      isShardedAlongRows(sharding))
    return;

  // The result, and what the same constraint makes of it.
  SmallVector<Value> stacks = {loop.op->getResult(index)};
  for (size_t next = 0; next < stacks.size(); ++next) {
    for (Operation *user : Value(stacks[next]).getUsers()) {
      if (LoopModel::get(user))
        continue;
      if (user->getNumResults() != 1 ||
          getConstraint(user->getResult(0)) != sharding)
        return;
      stacks.push_back(user->getResult(0));
    }
  }
  for (Value stack : llvm::drop_begin(stacks))
    stack.replaceAllUsesWith(stacks.front());
  for (Value stack : llvm::drop_begin(stacks))
    stack.getDefiningOp()->erase();

  // A constraint that nothing reads would still apply to its operand.
  for (OpOperand *use :
       {&carries.body->back().getOpOperand(index), &carries.starts[index]}) {
    while (getConstraint(use->get()) == sharding) {
      Operation *constraint = use->get().getDefiningOp();
      use->set(constraint->getOperand(0));
      if (constraint->use_empty())
        constraint->erase();
    }
  }
}

void ebb::removeStackConstraints(const CallContexts &contexts) {
  if (!isSharded(contexts.getEntry()->getParentOp()))
    return;
  SmallVector<CountedLoop> loops;
  for (const Computation &computation : contexts.getPlannable())
    for (Operation &op : *computation.block)
      if (std::optional<CountedLoop> loop = CountedLoop::match(&op))
        loops.push_back(*loop);
  for (const CountedLoop &loop : loops)
    for (unsigned index : loop.getState())
      bare(loop, index);
}

void ebb::removeIndexConstraints(const CallContexts &contexts) {
  for (const Computation &computation : contexts.getPlannable()) {
    for (Operation &op : llvm::make_early_inc_range(*computation.block)) {
      Attribute sharding =
          op.getNumResults() == 1 ? getConstraint(op.getResult(0)) : nullptr;
      if (sharding && getRank(op.getResult(0)) == 0 &&
          getElementTypeOrSelf(op.getResult(0)).isInteger() &&
          !isUnreduced(sharding)) {
        op.replaceAllUsesWith(op.getOperands());
        op.erase();
      }
    }
  }
}
