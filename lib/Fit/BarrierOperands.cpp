//===- BarrierOperands.cpp - What can pass a barrier ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/BarrierOperands.h"

#include "Model/Sizes.h"

using namespace mlir;
using namespace mlir::ebb;

bool ebb::canPass(const Buffer &buffer) {
  Type type = buffer.value.getType();
  return buffer.space == MemorySpace::Device && !buffer.isUnreduced &&
         (isa<TensorType>(type) || type.isIntOrIndexOrFloat());
}

bool ebb::readsPassingBuffer(const InstructionGraph &graph,
                             const Instruction &instruction) {
  return llvm::any_of(instruction.inputs, [&](solver::Input input) {
    const Buffer &buffer = graph.buffers[input.value];
    return buffer.isComputed() && canPass(buffer);
  });
}

Value ebb::findHandle(const InstructionGraph &graph,
                      const Instruction &instruction) {
  SmallVector<Value> candidates;
  for (solver::Input input : instruction.inputs)
    if (const Buffer &buffer = graph.buffers[input.value];
        !buffer.isComputed() && canPass(buffer))
      candidates.push_back(buffer.value);
  for (Operation *op : instruction.fused)
    if (op->getNumOperands() == 0)
      candidates.push_back(op->getResult(0));

  // An index that is hidden can make a shape or a trip count unknown, and a
  // large value that was to be fused would become a buffer.
  auto getHarm = [&](Value value) {
    Operation *op = value.getDefiningOp();
    OpKind kind = op ? getTraits(op).kind : OpKind::Kernel;
    if (value.getType().isIndex() ||
        (llvm::is_contained(instruction.fused, op) &&
         kind != OpKind::Placeholder && countElements(value) > 1) ||
        (kind == OpKind::Splat &&
         getTraits(instruction.root).control == Control::Loop))
      return 3;
    return kind == OpKind::Placeholder ? 2 : kind == OpKind::Splat ? 1 : 0;
  };
  auto *best = llvm::min_element(
      candidates, [&](Value a, Value b) { return getHarm(a) < getHarm(b); });
  return best == candidates.end() || getHarm(*best) == 3 ? Value() : *best;
}

SmallVector<Value> ebb::getFusedArguments(const InstructionGraph &graph,
                                          const Instruction &instruction) {
  SmallVector<Value> arguments;
  for (solver::Input input : instruction.inputs) {
    const Buffer &buffer = graph.buffers[input.value];
    auto computesOnIt = [&](Operation *op) {
      return getTraits(op).kind != OpKind::View &&
             llvm::is_contained(op->getOperands(), buffer.value);
    };
    if (!buffer.isComputed() && canPass(buffer) &&
        buffer.size >= kLeastHiddenBytes &&
        llvm::any_of(instruction.fused, computesOnIt))
      arguments.push_back(buffer.value);
  }
  return arguments;
}

bool ebb::canHideClone(const InstructionGraph &graph,
                       const Instruction &instruction) {
  // No compiler merges two copies.
  if (instruction.copies == solver::Direction::FromHost)
    return true;
  auto mustStay = [&](BufferId id) {
    const Buffer &buffer = graph.buffers[id];
    return buffer.space != MemorySpace::Device || buffer.isUnreduced;
  };
  return llvm::none_of(instruction.results, mustStay) &&
         (readsPassingBuffer(graph, instruction) ||
          findHandle(graph, instruction));
}
