//===- ModuleOrdering.cpp - Which op runs before which --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ModuleOrdering.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

StringRef ebb::getName(Order order) {
  switch (order) {
  case Order::Before:
    return "before";
  case Order::After:
    return "after";
  case Order::Same:
    return "same";
  case Order::Encloses:
    return "encloses";
  case Order::Within:
    return "within";
  case Order::Exclusive:
    return "exclusive";
  case Order::Unordered:
    return "unordered";
  }
  llvm_unreachable("unknown order");
}

Order ModuleOrdering::compareInBlock(Point lhs, Point rhs) const {
  auto [lhsOp, lhsCallee] = lhs;
  auto [rhsOp, rhsCallee] = rhs;
  if (lhsOp != rhsOp) {
    bool inOrder = lhsOp->isBeforeInBlock(rhsOp);
    auto [earlier, callee] = inOrder ? lhs : rhs;
    Operation *later = inOrder ? rhsOp : lhsOp;
    // Asynchronous work is over only when its wait is.
    Operation *wait = callee ? OpModel::get(earlier).getWait(earlier) : nullptr;
    if (wait && !wait->isBeforeInBlock(later))
      return Order::Unordered;
    if (!mustWait(wait ? wait : earlier, later))
      return Order::Unordered;
    return inOrder ? Order::Before : Order::After;
  }

  if (!lhsCallee)
    return rhsCallee ? Order::Encloses : Order::Same;
  if (!rhsCallee)
    return Order::Within;
  Control control = getTraits(lhsOp).control;
  if (control == Control::Branch)
    return Order::Exclusive;
  if (control != Control::Loop)
    return Order::Unordered;
  ArrayRef<Block *> callees = contexts.getCallees(lhsOp);
  return llvm::find(callees, lhsCallee) < llvm::find(callees, rhsCallee)
             ? Order::Before
             : Order::After;
}

Order ModuleOrdering::climb(Point lhs, Point rhs, Memo &memo) const {
  Block *lhsBlock = lhs.first->getBlock(), *rhsBlock = rhs.first->getBlock();
  if (lhsBlock == rhsBlock)
    return compareInBlock(lhs, rhs);
  if (auto found = memo.find({lhs, rhs}); found != memo.end())
    return found->second;

  // Callees are numbered first, so the lower one cannot run the other.
  bool liftLhs = contexts.getIndex(lhsBlock) < contexts.getIndex(rhsBlock);
  Block *lifted = liftLhs ? lhsBlock : rhsBlock;
  // A site that never runs together with the other op has no say.
  Order order = Order::Exclusive;
  for (Operation *site : contexts.get(lifted).sites) {
    Point point(site, lifted);
    Order atSite = liftLhs ? climb(point, rhs, memo) : climb(lhs, point, memo);
    if (order == Order::Exclusive)
      order = atSite;
    else if (atSite != Order::Exclusive && atSite != order)
      order = Order::Unordered;
  }
  return memo[{lhs, rhs}] = order;
}

Order ModuleOrdering::compare(Operation *lhs, Operation *rhs) const {
  Memo memo;
  return climb({lhs, nullptr}, {rhs, nullptr}, memo);
}

Order ModuleOrdering::compare(ArrayRef<Operation *> lhs,
                              ArrayRef<Operation *> rhs) const {
  auto getFirst = [](ArrayRef<Operation *> path) {
    return Point(path.front(), path.size() > 1 ? path[1]->getBlock() : nullptr);
  };
  while (lhs.size() > 1 && getFirst(lhs) == getFirst(rhs)) {
    lhs = lhs.drop_front();
    rhs = rhs.drop_front();
  }
  return compareInBlock(getFirst(lhs), getFirst(rhs));
}

DependenceOrdering::DependenceOrdering(const CallContexts &contexts)
    : ModuleOrdering(contexts) {
  for (const Computation &computation : contexts.getComputations()) {
    Operation *lastEffect = nullptr;
    for (Operation &op : *computation.block) {
      llvm::SmallSetVector<Operation *, 4> waitsFor;
      for (Value value : getReadValues(&op))
        if (value.getParentBlock() == op.getBlock() && value.getDefiningOp())
          waitsFor.insert(value.getDefiningOp());
      if (contexts.getMobility(&op) == Mobility::Effect)
        if (Operation *earlier = std::exchange(lastEffect, &op))
          waitsFor.insert(earlier);
      predecessors[&op].assign(waitsFor.begin(), waitsFor.end());
    }
  }
}

bool DependenceOrdering::mustWait(Operation *earlier, Operation *later) const {
  if (later == &later->getBlock()->back())
    return true;
  SmallVector<Operation *> worklist = {later};
  DenseSet<Operation *> seen;
  while (!worklist.empty()) {
    for (Operation *op : predecessors.at(worklist.pop_back_val())) {
      if (op == earlier)
        return true;
      if (earlier->isBeforeInBlock(op) && seen.insert(op).second)
        worklist.push_back(op);
    }
  }
  return false;
}
