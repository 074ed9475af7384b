//===- Copies.cpp - Copies to and from the host ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Copies.h"

using namespace mlir;
using namespace mlir::ebb;
using solver::Direction;

solver::HostLink ebb::getHostLink(const Machine &machine) {
  return {machine.getCopyBytesPerSecond() / 1e9,
          static_cast<solver::Cost>(machine.getCopyLatencySeconds() * 1e9),
          machine.getHabits().maxPendingCopies};
}

/// Returns the op of `instruction` that moves a value to another space, or
/// null.
static Operation *findCopy(const InstructionGraph &graph,
                           const Instruction &instruction) {
  if (instruction.results.size() != 1)
    return nullptr;
  MemorySpace destination = graph.buffers[instruction.results.front()].space;
  if (llvm::none_of(instruction.inputs, [&](solver::Input input) {
        return graph.buffers[input.value].space != destination;
      }))
    return nullptr;
  for (Operation *op : llvm::concat<Operation *const>(
           instruction.fused, ArrayRef(instruction.root)))
    if (isCopyTo(op, destination))
      return op;
  return nullptr;
}

/// Gives the first reader of each copy's result the inputs of the copy.
static void holdSources(InstructionGraph &graph, const Habits &habits) {
  DenseMap<BufferId, Instruction *> pending;
  for (Instruction &reader : llvm::concat<Instruction>(
           graph.instructions, MutableArrayRef(graph.exit))) {
    SmallVector<solver::Input> own = reader.inputs;
    for (solver::Input input : own) {
      Instruction *copy = pending.lookup(input.value);
      pending.erase(input.value);
      // XLA is free to end a copy at once, unless a barrier shows where.
      if (!copy ||
          (habits.reorders && getTraits(reader.root).kind != OpKind::Barrier))
        continue;
      copy->isAsynchronous = true;
      for (solver::Input source : copy->inputs)
        if (!source.reusable &&
            llvm::none_of(reader.inputs, [&](solver::Input any) {
              return any.value == source.value;
            }))
          reader.inputs.push_back(source);
    }
    if (reader.copies)
      pending[reader.results.front()] = &reader;
  }
}

void ebb::describeCopies(InstructionGraph &graph, GraphOptions options) {
  const Machine &machine = options.machine;
  auto isOnHost = [&](BufferId id) {
    return graph.buffers[id].space == MemorySpace::Host;
  };
  for (Instruction &instruction : graph.instructions) {
    bool writesHost = llvm::any_of(instruction.results, isOnHost);
    if (Operation *copy = findCopy(graph, instruction)) {
      instruction.copies = writesHost ? Direction::ToHost : Direction::FromHost;
      instruction.bytes =
          static_cast<double>(machine.getBytes(copy->getResults()));
      instruction.seconds = machine.getSeconds(
          instruction, machine.getCopyLatencySeconds() +
                           instruction.bytes / machine.getCopyBytesPerSecond());
    } else if (writesHost &&
               getTraits(instruction.root).kind != OpKind::Kernel) {
      // A slice or a fill on the host only says where a copy reads or writes.
      instruction.seconds = 0;
    }
  }
  if (!options.forPlanning)
    holdSources(graph, machine.getHabits());
}

solver::Plan ebb::startCopiesEarly(const InstructionGraph &graph,
                                   const solver::Plan &order) {
  // A copy takes the place of the last step that it needs.
  std::vector<std::pair<size_t, size_t>> places(order.size());
  for (auto [index, step] : llvm::enumerate(order)) {
    const Instruction &instruction = graph.instructions[step.node];
    size_t ready = 0;
    for (InstructionId earlier : instruction.after)
      ready = std::max(ready, places[earlier].first);
    for (solver::Input input : instruction.inputs)
      if (const Buffer &buffer = graph.buffers[input.value];
          buffer.isComputed())
        ready = std::max(ready, places[buffer.producer].first);
    places[step.node] = {instruction.isAsynchronous ? ready : index + 1, index};
  }
  solver::Plan moved = order;
  llvm::sort(moved, [&](solver::Step lhs, solver::Step rhs) {
    return places[lhs.node] < places[rhs.node];
  });
  return moved;
}

std::vector<solver::Transfer> ebb::findTransfers(const InstructionGraph &graph,
                                                 const solver::Problem &problem,
                                                 const solver::Plan &order) {
  std::vector<solver::Transfer> transfers;
  DenseMap<BufferId, size_t> pending;
  for (auto [index, step] : llvm::enumerate(order)) {
    const Instruction &instruction = graph.instructions[step.node];
    for (solver::Input input : instruction.inputs) {
      if (auto found = pending.find(input.value); found != pending.end()) {
        transfers[found->second].end = index;
        pending.erase(found);
      }
    }
    if (!instruction.copies)
      continue;
    if (instruction.isAsynchronous)
      pending[instruction.results.front()] = transfers.size();
    transfers.push_back(
        {index, instruction.isAsynchronous ? order.size() : index,
         *instruction.copies, problem.nodes[step.node].variants[0].cost});
  }
  return transfers;
}
