//===- ModuleOrdering.cpp - Which op runs before which --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ModuleOrdering.h"

#include "Analysis/Devices.h"
#include "ebb/Dialect/Ebb.h"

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

bool ModuleOrdering::followsCallees(Operation *earlier, Operation *later,
                                    bool onOneDevice) const {
  if (!isa<RemoteCallOp>(earlier)) {
    // Asynchronous work is over only when its wait is.
    Operation *wait = OpModel::get(earlier).getWait(earlier);
    return wait ? wait->isBeforeInBlock(later) && mustWait(wait, later)
                : mustWait(earlier, later);
  }
  Block *block = later->getBlock();
  if (later == &block->back() || (onOneDevice && mustWait(earlier, later)))
    return true;
  return llvm::any_of(earlier->getUsers(), [&](Operation *user) {
    Operation *reader = block->findAncestorOpInBlock(*user);
    return reader == later ||
           (reader->isBeforeInBlock(later) && mustWait(reader, later));
  });
}

Order ModuleOrdering::compareInBlock(Point lhs, Point rhs,
                                     bool onOneDevice) const {
  auto [lhsOp, lhsCallee] = lhs;
  auto [rhsOp, rhsCallee] = rhs;
  if (lhsOp != rhsOp) {
    bool inOrder = lhsOp->isBeforeInBlock(rhsOp);
    auto [earlier, callee] = inOrder ? lhs : rhs;
    Operation *later = inOrder ? rhsOp : lhsOp;
    if (!(callee ? followsCallees(earlier, later, onOneDevice)
                 : mustWait(earlier, later)))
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

Order ModuleOrdering::climb(Point lhs, Point rhs, bool onOneDevice,
                            Memo &memo) const {
  Block *lhsBlock = lhs.first->getBlock(), *rhsBlock = rhs.first->getBlock();
  if (lhsBlock == rhsBlock)
    return compareInBlock(lhs, rhs, onOneDevice);
  if (auto found = memo.find({lhs, rhs}); found != memo.end())
    return found->second;

  // Callees are numbered first, so the lower one cannot run the other.
  bool liftLhs = contexts.getIndex(lhsBlock) < contexts.getIndex(rhsBlock);
  Block *lifted = liftLhs ? lhsBlock : rhsBlock;
  // A site that never runs together with the other op has no say.
  Order order = Order::Exclusive;
  for (Operation *site : contexts.get(lifted).sites) {
    Point point(site, lifted);
    Order atSite = liftLhs ? climb(point, rhs, onOneDevice, memo)
                           : climb(lhs, point, onOneDevice, memo);
    if (order == Order::Exclusive)
      order = atSite;
    else if (atSite != Order::Exclusive && atSite != order)
      order = Order::Unordered;
  }
  return memo[{lhs, rhs}] = order;
}

Order ModuleOrdering::compare(Operation *lhs, Operation *rhs) const {
  ArrayRef<StringAttr> devices = contexts.get(lhs->getBlock()).devices;
  bool onOneDevice =
      devices.size() == 1 &&
      llvm::equal(devices, contexts.get(rhs->getBlock()).devices);
  Memo memo;
  return climb({lhs, nullptr}, {rhs, nullptr}, onOneDevice, memo);
}

Order ModuleOrdering::compare(ArrayRef<Operation *> lhs,
                              ArrayRef<Operation *> rhs) const {
  auto getDevice = [&](ArrayRef<Operation *> path) {
    for (Operation *site : llvm::reverse(path.drop_back()))
      if (auto call = dyn_cast<RemoteCallOp>(site))
        return call.getDeviceAttr();
    return getHomeDevice(contexts.getEntry());
  };
  bool onOneDevice = getDevice(lhs) == getDevice(rhs);
  auto getFirst = [](ArrayRef<Operation *> path) {
    return Point(path.front(), path.size() > 1 ? path[1]->getBlock() : nullptr);
  };
  while (lhs.size() > 1 && getFirst(lhs) == getFirst(rhs)) {
    lhs = lhs.drop_front();
    rhs = rhs.drop_front();
  }
  return compareInBlock(getFirst(lhs), getFirst(rhs), onOneDevice);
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
