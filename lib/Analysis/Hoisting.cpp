//===- Hoisting.cpp - Scratch that XLA takes early ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Hoisting.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns the instructions that `value` directly waits for.
static DenseSet<InstructionId>
findSources(Value value, const DenseMap<Operation *, InstructionId> &ids) {
  DenseSet<InstructionId> sources;
  SmallVector<Value> worklist = {value};
  DenseSet<Operation *> seen;
  while (!worklist.empty()) {
    Operation *op = worklist.pop_back_val().getDefiningOp();
    if (!op || !seen.insert(op).second)
      continue;
    if (auto found = ids.find(op); found != ids.end())
      sources.insert(found->second);
    else
      llvm::append_range(worklist, op->getOperands());
  }
  return sources;
}

/// Returns the first instruction before `reader` that fuses a broadcast of
/// `fill` to the type of the reader's result. XLA folds a slice of the result,
/// which undoes JAX's padding, into the op.
static std::optional<InstructionId>
findEqualFill(const InstructionGraph &graph, InstructionId reader, Value fill) {
  Value result = graph.instructions[reader].root->getResult(0);
  if (result.hasOneUse()) {
    Operation *user = *result.user_begin();
    if (OpModel::get(user).readsPart(user))
      result = user->getResult(0);
  }
  for (Operation *user : fill.getUsers()) {
    if (user->getNumOperands() != 1 || user->getNumResults() != 1 ||
        user->getResult(0).getType() != result.getType())
      continue;
    for (InstructionId id = 0; id < reader; ++id)
      if (llvm::is_contained(graph.instructions[id].fused, user))
        return id;
  }
  return std::nullopt;
}

static void addScratch(InstructionGraph &graph, InstructionId from,
                       InstructionId to, int64_t size) {
  auto id = static_cast<BufferId>(graph.buffers.size());
  Buffer &buffer = graph.buffers.emplace_back();
  buffer.value = graph.instructions[to].root->getResult(0);
  buffer.size = size;
  buffer.producer = from;
  buffer.isScratch = true;
  graph.instructions[from].results.push_back(id);
  graph.instructions[to].inputs.push_back({id, /*reusable=*/true});
}

void ebb::hoistScratch(InstructionGraph &graph) {
  DenseMap<Operation *, InstructionId> ids;
  for (auto [id, instruction] : llvm::enumerate(graph.instructions)) {
    ids[instruction.root] = id;
    Value fill = OpModel::get(instruction.root).getFillValue(instruction.root);
    if (!fill)
      continue;
    DenseSet<InstructionId> pooled =
        findSources(instruction.root->getOperand(0), ids);
    if (!pooled.empty()) {
      // With the picks at hand, the op has no use for the pooled operand.
      llvm::erase_if(instruction.inputs, [&](solver::Input input) {
        const Buffer &buffer = graph.buffers[input.value];
        return buffer.isComputed() && pooled.contains(buffer.producer);
      });
      addScratch(graph, *llvm::max_element(pooled), id,
                 std::exchange(instruction.workspace, 0));
    }
    if (auto first = findEqualFill(graph, id, fill)) {
      BufferId result = instruction.results.front();
      addScratch(graph, *first, id, 2 * graph.buffers[result].size);
      instruction.inPlace.push_back(result);
    }
  }
}
