//===- Hoisting.cpp - Scratch that XLA takes early ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Hoisting.h"

#include "Model/StableHLOModel.h"

#include "llvm/ADT/MapVector.h"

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

/// XLA turns `x + scatter(zeros)` into `scatter(x)`, which needs no fill.
static bool isAddedOn(Value value) {
  return isStableHLOOp(value.getDefiningOp(), "scatter") && value.hasOneUse() &&
         isStableHLOOp(*value.user_begin(), "add");
}

static void addScratch(InstructionGraph &graph, InstructionId from,
                       InstructionId to, Value value, int64_t size) {
  auto id = static_cast<BufferId>(graph.buffers.size());
  Buffer &buffer = graph.buffers.emplace_back();
  buffer.value = value;
  buffer.size = size;
  buffer.producer = from;
  buffer.isScratch = true;
  graph.instructions[from].results.push_back(id);
  graph.instructions[to].inputs.push_back({id, /*reusable=*/true});
}

static void hoistPoolingGradients(InstructionGraph &graph) {
  DenseMap<Operation *, InstructionId> ids;
  for (auto [id, instruction] : llvm::enumerate(graph.instructions)) {
    ids[instruction.root] = id;
    Value fill = OpModel::get(instruction.root).getFillValue(instruction.root);
    if (!fill)
      continue;
    Value result = instruction.root->getResult(0);
    DenseSet<InstructionId> pooled =
        findSources(instruction.root->getOperand(0), ids);
    if (!pooled.empty()) {
      // With the picks at hand, the op has no use for the pooled operand.
      llvm::erase_if(instruction.inputs, [&](solver::Input input) {
        const Buffer &buffer = graph.buffers[input.value];
        return buffer.isComputed() && pooled.contains(buffer.producer);
      });
      addScratch(graph, *llvm::max_element(pooled), id, result,
                 std::exchange(instruction.workspace, 0));
    }
    if (auto first = findEqualFill(graph, id, fill)) {
      BufferId buffer = instruction.results.front();
      addScratch(graph, *first, id, result, 2 * graph.buffers[buffer].size);
      instruction.inPlace.push_back(buffer);
    }
  }
}

static void hoistCopiesOfFills(InstructionGraph &graph) {
  DenseMap<Value, BufferId> fills;
  for (const Instruction &instruction : graph.instructions)
    if (instruction.inputs.empty() && instruction.after.empty() &&
        instruction.repeatable && instruction.results.size() == 1)
      fills[instruction.root->getResult(0)] = instruction.results.front();

  llvm::MapVector<BufferId, SmallVector<BufferId>> updates;
  for (const Instruction &instruction : graph.instructions)
    for (BufferId result : instruction.inPlace)
      if (OpOperand *start =
              getInPlaceOperand(cast<OpResult>(graph.buffers[result].value)))
        if (auto found = fills.find(start->get());
            found != fills.end() && !isAddedOn(graph.buffers[result].value))
          updates[found->second].push_back(result);

  for (const auto &[fill, results] : updates) {
    if (results.size() < 2)
      continue;
    for (BufferId id : results) {
      Buffer result = graph.buffers[id];
      if (result.space != MemorySpace::Device ||
          result.storage != Buffer::Storage::Temporary)
        continue;
      llvm::erase_if(graph.instructions[result.producer].inputs,
                     [old = fill](solver::Input input) {
                       return input.value == old && input.reusable;
                     });
      addScratch(graph, graph.buffers[fill].producer, result.producer,
                 result.value, result.size);
    }
    // Without other readers, the fill itself is one of the copies.
    if (graph.buffers[fill].value.getNumUses() == results.size())
      graph.buffers[fill].size = 0;
  }
}

void ebb::hoistScratch(InstructionGraph &graph) {
  hoistPoolingGradients(graph);
  hoistCopiesOfFills(graph);
}
