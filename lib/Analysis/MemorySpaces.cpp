//===- MemorySpaces.cpp - Which values are on the host --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/MemorySpaces.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns the values that receive what the owner of `use` reads there.
static SmallVector<Value> getReceivers(OpOperand &use,
                                       const CallContexts &contexts) {
  Operation *op = use.getOwner();
  unsigned index = use.getOperandNumber();
  SmallVector<Value> receivers;
  auto enter = [&](Operation *site) {
    for (Block *callee : contexts.getCallees(site))
      if (index < callee->getNumArguments())
        receivers.push_back(callee->getArgument(index));
  };
  if (op == &op->getBlock()->back()) {
    for (Operation *site : contexts.get(op->getBlock()).sites) {
      if (index < site->getNumResults())
        receivers.push_back(site->getResult(index));
      if (OpModel::get(site).getCarries(site)) {
        enter(site);
        // The zeros that a stack starts from may start other stacks too.
        if (site->getOperand(index).hasOneUse())
          receivers.push_back(site->getOperand(index));
      }
    }
    return receivers;
  }

  OpTraits traits = getTraits(op);
  if (traits.control == Control::Call || traits.control == Control::Loop)
    enter(op);
  else if (traits.kind == OpKind::Barrier)
    receivers.push_back(op->getResult(index));
  else if (traits.kind == OpKind::View ||
           (traits.kind == OpKind::Rearrangement && index == 0) ||
           (traits.kind == OpKind::FusionRoot && index <= 1 &&
            getInPlaceOperand(op->getOpResult(0))))
    llvm::append_range(receivers, op->getResults());
  return receivers;
}

MemorySpaces::MemorySpaces(const CallContexts &contexts) {
  SmallVector<Value> worklist;
  FunctionOpInterface entry = contexts.getEntry();
  for (BlockArgument argument : entry.getArguments())
    if (getDeclaredSpace(entry.getArgAttrDict(argument.getArgNumber())) ==
        MemorySpace::Host)
      worklist.push_back(argument);
  for (const Computation &computation : contexts.getComputations())
    for (Operation &op : *computation.block)
      if (getDestinationSpace(&op) == MemorySpace::Host)
        llvm::append_range(worklist, op.getResults());

  while (!worklist.empty()) {
    Value value = worklist.pop_back_val();
    if (!onHost.insert(value).second)
      continue;
    for (OpOperand &use : value.getUses())
      llvm::append_range(worklist, getReceivers(use, contexts));
  }
}
