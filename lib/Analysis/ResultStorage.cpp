//===- ResultStorage.cpp - Where the results of a block lie ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ResultStorage.h"

#include <queue>

using namespace mlir;
using namespace mlir::ebb;

namespace {
class ResultPlacer {
public:
  ResultPlacer(InstructionGraph &graph, const Fusion &fusion,
               GraphOptions options);

  /// Places one operand of the terminator. `donor` may be null.
  void place(Value result, Value donor, bool isSetAside);
  void sortInstructions();

private:
  /// Returns the buffer that `value` is the whole of.
  std::optional<BufferId> findBuffer(Value value) const;
  /// Whether `writer` can overwrite `old`, if it waits for the other readers.
  bool canOverwrite(InstructionId writer, BufferId old) const;
  /// Returns the descendants of `id` that are not above `level`.
  DenseSet<InstructionId> findDescendants(InstructionId id, size_t level) const;
  size_t getLevelOfReaders(BufferId buffer) const;
  /// Orders `writer` after the readers of `old`, but for those that depend on
  /// it.
  void waitForReaders(InstructionId writer, BufferId old);
  /// Makes the results that `writer` is computed from wait with it, so that XLA
  /// can update a weight and its optimizer state in one kernel.
  void keepUpdateTogether(InstructionId writer, BufferId donor);
  /// Moves `buffer`, and the buffers that it is an update of, into memory that
  /// `lender` holds at first.
  void borrow(BufferId buffer, Value lender);

  InstructionGraph &graph;
  const Fusion &fusion;
  GraphOptions options;
  DenseMap<Value, BufferId> bufferIds;
  std::vector<SmallVector<InstructionId, 2>> readers, successors;
  /// An instruction's level is at most that of its successors, so a search for
  /// descendants can stop above a level.
  std::vector<size_t> levels;
  DenseSet<BufferId> returned, placed;
};
} // namespace

ResultPlacer::ResultPlacer(InstructionGraph &graph, const Fusion &fusion,
                           GraphOptions options)
    : graph(graph), fusion(fusion), options(options),
      readers(graph.buffers.size()), successors(graph.instructions.size()) {
  for (auto [id, buffer] : llvm::enumerate(graph.buffers))
    bufferIds[buffer.value] = id;
  for (auto [id, instruction] : llvm::enumerate(graph.instructions)) {
    levels.push_back(id);
    for (solver::Input input : instruction.inputs) {
      readers[input.value].push_back(id);
      if (graph.buffers[input.value].isComputed())
        successors[graph.buffers[input.value].producer].push_back(id);
    }
    for (InstructionId earlier : instruction.after)
      successors[earlier].push_back(id);
  }
  for (solver::Input input : graph.exit.inputs)
    returned.insert(input.value);
}

std::optional<BufferId> ResultPlacer::findBuffer(Value value) const {
  int64_t size = options.machine.getBytes(value);
  value = fusion.getSource(value);
  while (Operation *view = fusion.getFusedDefinition(value)) {
    if (getTraits(view).kind != OpKind::View || view->getNumOperands() == 0)
      return std::nullopt;
    value = fusion.getSource(view->getOperand(0));
  }
  auto found = bufferIds.find(value);
  if (found == bufferIds.end() || graph.buffers[found->second].size != size)
    return std::nullopt;
  return found->second;
}

bool ResultPlacer::canOverwrite(InstructionId writer, BufferId old) const {
  if (returned.contains(old))
    return false;
  for (solver::Input input : graph.instructions[writer].inputs)
    if (input.value == old && !input.reusable)
      return false;
  if (!options.mayReorder())
    return readers[old].empty() || readers[old].back() <= writer;

  // It cannot wait for a reader that waits for it.
  DenseSet<InstructionId> later =
      findDescendants(writer, getLevelOfReaders(old));
  return llvm::none_of(readers[old], [&](InstructionId reader) {
    return later.contains(reader);
  });
}

DenseSet<InstructionId> ResultPlacer::findDescendants(InstructionId id,
                                                      size_t level) const {
  SmallVector<InstructionId> worklist = {id};
  DenseSet<InstructionId> descendants;
  while (!worklist.empty())
    for (InstructionId successor : successors[worklist.pop_back_val()])
      if (levels[successor] <= level && descendants.insert(successor).second)
        worklist.push_back(successor);
  return descendants;
}

size_t ResultPlacer::getLevelOfReaders(BufferId buffer) const {
  size_t level = 0;
  for (InstructionId reader : readers[buffer])
    level = std::max(level, levels[reader]);
  return level;
}

void ResultPlacer::waitForReaders(InstructionId writer, BufferId old) {
  DenseSet<InstructionId> later =
      findDescendants(writer, getLevelOfReaders(old));
  for (InstructionId reader : readers[old]) {
    if (reader == writer || later.contains(reader))
      continue;
    graph.instructions[writer].after.push_back(reader);
    successors[reader].push_back(writer);
    levels[writer] = std::max(levels[writer], levels[reader]);
  }
  for (InstructionId descendant : later)
    levels[descendant] = std::max(levels[descendant], levels[writer]);
}

void ResultPlacer::keepUpdateTogether(InstructionId writer, BufferId donor) {
  if (!options.machine.getHabits().fusesUpdates || !options.willBePinned)
    return;
  for (solver::Input input : graph.instructions[writer].inputs) {
    const Buffer &state = graph.buffers[input.value];
    if (state.isComputed() && returned.contains(input.value) &&
        readers[input.value].size() == 1 &&
        getTraits(state.value.getDefiningOp()).kind == OpKind::Elementwise)
      waitForReaders(state.producer, donor);
  }
}

void ResultPlacer::borrow(BufferId buffer, Value lender) {
  std::optional<BufferId> donor = lender ? findBuffer(lender) : std::nullopt;
  while (graph.buffers[buffer].storage == Buffer::Storage::Temporary) {
    InstructionId writer = graph.buffers[buffer].producer;
    // A prefetch runs while the slice of the present trip is still read.
    bool isPrefetch =
        graph.instructions[writer].copies == solver::Direction::FromHost &&
        !isa<FunctionOpInterface>(graph.block->getParentOp());
    if (isPrefetch || (donor && !canOverwrite(writer, *donor)))
      return;
    if (donor) {
      waitForReaders(writer, *donor);
      keepUpdateTogether(writer, *donor);
    }
    graph.buffers[buffer].storage = Buffer::Storage::Borrowed;
    graph.buffers[buffer].donor = lender;
    graph.instructions[writer].repeatable = false;

    OpOperand *updated =
        getInPlaceOperand(cast<OpResult>(graph.buffers[buffer].value));
    std::optional<BufferId> old =
        updated ? findBuffer(updated->get()) : std::nullopt;
    if (!old || graph.buffers[*old].storage != Buffer::Storage::Temporary ||
        !canOverwrite(writer, *old))
      return;
    waitForReaders(writer, *old);
    buffer = *old;
  }
}

void ResultPlacer::place(Value result, Value donor, bool isSetAside) {
  std::optional<BufferId> buffer = findBuffer(result);
  bool isOwn = buffer && graph.buffers[*buffer].isComputed() &&
               placed.insert(*buffer).second;
  if (!donor && (isSetAside || !isOwn)) {
    MemorySpace space =
        buffer ? graph.buffers[*buffer].space : MemorySpace::Device;
    graph.resultBytes[llvm::to_underlying(space)] +=
        options.machine.getBytes(result);
  }
  if (isOwn && (donor || isSetAside))
    borrow(*buffer, donor);
}

void ResultPlacer::sortInstructions() {
  size_t count = graph.instructions.size();
  std::vector<size_t> waitingFor(count);
  for (const auto &list : successors)
    for (InstructionId successor : list)
      ++waitingFor[successor];
  std::priority_queue<InstructionId, std::vector<InstructionId>, std::greater<>>
      ready;
  for (InstructionId id = 0; id < count; ++id)
    if (waitingFor[id] == 0)
      ready.push(id);

  std::vector<Instruction> sorted;
  std::vector<InstructionId> newIds(count);
  while (!ready.empty()) {
    InstructionId id = ready.top();
    ready.pop();
    newIds[id] = sorted.size();
    sorted.push_back(std::move(graph.instructions[id]));
    for (InstructionId successor : successors[id])
      if (--waitingFor[successor] == 0)
        ready.push(successor);
  }
  for (auto [id, instruction] : llvm::enumerate(sorted)) {
    for (InstructionId &earlier : instruction.after)
      earlier = newIds[earlier];
    llvm::sort(instruction.after);
    instruction.after.erase(llvm::unique(instruction.after),
                            instruction.after.end());
    for (BufferId result : instruction.results)
      graph.buffers[result].producer = id;
  }
  graph.instructions = std::move(sorted);
}

SmallVector<Value> ebb::findResultDonors(Block *block,
                                         const CallContexts &contexts) {
  Operation *parent = block->getParentOp();
  SmallVector<Value> donors;
  if (block == contexts.getEntryBlock())
    llvm::append_range(donors, findDonors(contexts.getEntry()));
  else if (auto carries = OpModel::get(parent).getCarries(parent))
    if (carries->body == block)
      llvm::append_range(donors, carries->arguments);
  donors.resize(block->back().getNumOperands());
  return donors;
}

void ebb::placeResults(InstructionGraph &graph, const CallContexts &contexts,
                       const Fusion &fusion, GraphOptions options) {
  bool isSetAside = graph.block == contexts.getEntryBlock() &&
                    options.machine.getHabits().setsResultsAside;
  ResultPlacer placer(graph, fusion, options);
  for (auto [result, donor] :
       llvm::zip(graph.exit.root->getOperands(),
                 findResultDonors(graph.block, contexts)))
    placer.place(result, donor, isSetAside);
  placer.sortInstructions();
}
