//===- BufferLiveness.cpp - When buffers are alive ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/BufferLiveness.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns the ops until whose end the inputs of `root` are needed: the last op
/// of each computation that it runs. A callee with other call sites has no one
/// place in the order, so there `root` stands in for it.
static SmallVector<Operation *, 2> getLastOps(Operation *root,
                                              const CallContexts &contexts) {
  SmallVector<Operation *, 2> ops;
  for (Block *callee : contexts.getCallees(root)) {
    const Computation &computation = contexts.get(callee);
    if (computation.sequential)
      ops.push_back(computation.sites.size() == 1 ? &callee->back() : root);
  }
  if (ops.empty())
    ops.push_back(root);
  return ops;
}

BufferLiveness::BufferLiveness(const ModuleOrdering &ordering,
                               const InstructionGraph &graph)
    : ordering(ordering) {
  for (const Buffer &buffer : graph.buffers)
    addBuffer(buffer.value);
  for (const Instruction &instruction : llvm::concat<const Instruction>(
           graph.instructions, ArrayRef(graph.exit)))
    for (Operation *op : getLastOps(instruction.root, ordering.getContexts()))
      for (solver::Input input : instruction.inputs)
        addUse(input.value, {op});
}

BufferId BufferLiveness::addBuffer(Value value) {
  buffers.push_back({value});
  return buffers.size() - 1;
}

bool BufferLiveness::isOver(Use use, Operation *op, bool isResult) const {
  switch (ordering.compare(use.op, op)) {
  case Order::Before:
  case Order::Exclusive:
    return true;
  case Order::Within:
    return isResult;
  case Order::Encloses:
    return use.handsOver;
  case Order::Same:
    return isResult && use.handsOver;
  case Order::After:
  case Order::Unordered:
    return false;
  }
  llvm_unreachable("unknown order");
}

solver::Lifetime BufferLiveness::getLifetime(BufferId id,
                                             ArrayRef<Operation *> steps,
                                             size_t first) const {
  size_t last = first;
  // The latest use tends to be listed last. Starting there saves the other uses
  // their binary search.
  for (Use use : llvm::reverse(buffers[id].uses)) {
    auto isAlive = [&](Operation *step) {
      return !isOver(use, step, /*isResult=*/false);
    };
    ArrayRef<Operation *> later = steps.drop_front(last + 1);
    if (!later.empty() && isAlive(later.front()))
      last += llvm::partition_point(later, isAlive) - later.begin();
  }
  return {id, first, last};
}

/// Returns the op at which `buffer` comes to life. A carry is there before the
/// first op of its loop.
static Operation *getDefinition(Value buffer) {
  if (Operation *op = buffer.getDefiningOp())
    return op;
  return &buffer.getParentBlock()->getParentOp()->getRegion(0).front().front();
}

bool BufferLiveness::endsBefore(const Entry &first, Value second) const {
  auto isOverByThen = [&](Use use) {
    return isOver(use, getDefinition(second), isa<OpResult>(second));
  };
  Operation *definition = first.value.getDefiningOp();
  return (!definition || isOverByThen({definition})) &&
         llvm::all_of(first.uses, isOverByThen);
}

bool BufferLiveness::interfere(BufferId lhs, BufferId rhs) const {
  const Entry &first = buffers[lhs], &second = buffers[rhs];
  auto getDevices = [&](Value value) -> ArrayRef<StringAttr> {
    return ordering.getContexts().get(value.getParentBlock()).devices;
  };
  auto isShared = [&](StringAttr device) {
    return llvm::is_contained(getDevices(second.value), device);
  };
  ArrayRef<StringAttr> devices = getDevices(first.value);
  if (lhs == rhs || (!devices.empty() && llvm::none_of(devices, isShared)))
    return false;
  return first.isResident || second.isResident ||
         !(endsBefore(first, second.value) || endsBefore(second, first.value));
}
