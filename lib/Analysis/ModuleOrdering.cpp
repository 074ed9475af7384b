//===- ModuleOrdering.cpp - Which op runs before which --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ModuleOrdering.h"

#include "ebb/Dialect/Interfaces.h"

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
  if (!isa<RemoteCallOpInterface>(earlier)) {
    // Asynchronous work is over only when its wait is.
    Operation *wait = OpModel::get(earlier).getWait(earlier);
    return wait != later && precedes(wait ? wait : earlier, later);
  }
  Block *block = later->getBlock();
  if (later == &block->back() || (onOneDevice && precedes(earlier, later)))
    return true;
  return llvm::any_of(earlier->getUsers(), [&](Operation *user) {
    Operation *reader = block->findAncestorOpInBlock(*user);
    return reader == later || precedes(reader, later);
  });
}

Order ModuleOrdering::compareInBlock(Point lhs, Point rhs,
                                     bool onOneDevice) const {
  auto [lhsOp, lhsCallee] = lhs;
  auto [rhsOp, rhsCallee] = rhs;
  if (lhsOp != rhsOp) {
    auto endsBefore = [&](Point point, Operation *op) {
      return point.second ? followsCallees(point.first, op, onOneDevice)
                          : precedes(point.first, op);
    };
    if (endsBefore(lhs, rhsOp))
      return Order::Before;
    return endsBefore(rhs, lhsOp) ? Order::After : Order::Unordered;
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
  // A site that never runs together with the other op does not count.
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
  if (lhs->getBlock() == rhs->getBlock())
    return compareInBlock({lhs, nullptr}, {rhs, nullptr}, /*onOneDevice=*/true);
  ArrayRef<StringAttr> devices = contexts.get(lhs->getBlock()).devices;
  bool onOneDevice =
      devices.size() == 1 &&
      llvm::equal(devices, contexts.get(rhs->getBlock()).devices);
  Memo memo;
  return climb({lhs, nullptr}, {rhs, nullptr}, onOneDevice, memo);
}

void SequenceOrdering::setSchedule(ArrayRef<Operation *> ops) {
  for (auto [position, op] : llvm::enumerate(ops))
    positions[op] = position;
}

SmallVector<Operation *>
SequenceOrdering::getPredecessors(Operation *op) const {
  if (Operation *previous = op->getPrevNode())
    return {previous};
  return {};
}

bool SequenceOrdering::precedes(Operation *first, Operation *second) const {
  auto found = positions.find(first);
  return found == positions.end() ? first->isBeforeInBlock(second)
                                  : found->second < positions.at(second);
}
