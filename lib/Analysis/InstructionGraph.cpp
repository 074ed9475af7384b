//===- InstructionGraph.cpp - The launches and buffers of a block ---------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/InstructionGraph.h"

#include "Analysis/Copies.h"
#include "Analysis/Describe.h"
#include "Analysis/Fusion.h"
#include "Analysis/Hoisting.h"
#include "Analysis/ResultStorage.h"
#include "Model/DecisionMarks.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

#include <set>

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// How an instruction reads a value.
struct Access {
  /// Whether each element is dead by the time its place is written.
  bool reusable;
  int64_t bytes;
};

class GraphBuilder {
public:
  GraphBuilder(Block &block, const DependenceOrdering &ordering,
               const MemorySpaces &spaces, GraphOptions options)
      : ordering(ordering), contexts(ordering.getContexts()), spaces(spaces),
        options(options), machine(options.machine),
        fusion(block, contexts, machine, options.willBePinned) {
    graph.block = &block;
  }

  FailureOr<InstructionGraph> run();

private:
  using Accesses = llvm::SmallMapVector<Value, Access, 8>;

  int64_t getSize(Value value) const { return machine.getBytes(value); }
  BufferId getBuffer(Value value);
  void defineResults(Operation *op);
  /// Finds the fused ops and the inputs of `instruction`, and its cost.
  void complete(Instruction &instruction);
  /// Follows `reads` back through the fused ops, which it adds to
  /// `instruction`. Returns the values in memory that it ends at.
  Accesses collectFused(Instruction &instruction, const Accesses &reads);
  Accesses getRootReads(Instruction &instruction);
  void estimateTime(Instruction &instruction, double bytesRead);
  /// Adds the memory and the time of the fused ops that are launched apart.
  void addTiedKernels(Instruction &instruction) const;

  /// Keeps the buffers of a remote call alive and untouched until its wait.
  void holdUntilWait(InstructionId call);
  /// Gives the instructions that run the ops of a chain their order.
  void addChainEdges();
  LogicalResult checkTotalSize();

  const DependenceOrdering &ordering;
  const CallContexts &contexts;
  const MemorySpaces &spaces;
  GraphOptions options;
  const Machine &machine;
  Fusion fusion;
  InstructionGraph graph;
  DenseMap<Value, BufferId> bufferIds;
  DenseMap<Operation *, InstructionId> instructionIds;
  /// For a remote call, the later instruction that holds its buffers.
  DenseMap<Operation *, InstructionId> holders;
};
} // namespace

template <typename Map>
static void addAccess(Map &accesses, Value value, Access access) {
  auto [entry, isNew] = accesses.try_emplace(value, access);
  entry->second.reusable &= access.reusable;
  entry->second.bytes = std::max(entry->second.bytes, access.bytes);
}

/// Whether XLA would have the product write its result in the order of `op`.
static bool transposesProduct(Operation *op) {
  Operation *product = isStableHLOOp(op, "transpose")
                           ? op->getOperand(0).getDefiningOp()
                           : nullptr;
  return product && isStableHLOOp(product, "dot_general") &&
         product->hasOneUse() && getRank(op->getResult(0)) == 2;
}

BufferId GraphBuilder::getBuffer(Value value) {
  auto [entry, isNew] = bufferIds.try_emplace(value, graph.buffers.size());
  if (isNew) {
    bool isConstant =
        value.getParentBlock() == graph.block && isa<OpResult>(value);
    graph.buffers.push_back(
        {value, getSize(value), spaces.get(value),
         isConstant ? Buffer::Storage::Constant : Buffer::Storage::External});
  }
  return entry->second;
}

void GraphBuilder::defineResults(Operation *op) {
  InstructionId id = instructionIds[op] = graph.instructions.size();
  Instruction &instruction = graph.instructions.emplace_back();
  instruction.root = op;
  instruction.repeatable = contexts.getMobility(op) == Mobility::Repeatable;
  instruction.isDecision = contexts.getMobility(op) == Mobility::Decision;
  instruction.isPartialSum = fusion.isPartialSum(op);
  for (Value result : op->getResults()) {
    if (fusion.getSource(result) != result)
      continue;
    instruction.results.push_back(bufferIds[result] = graph.buffers.size());
    graph.buffers.push_back({result, getSize(result), spaces.get(result),
                             Buffer::Storage::Temporary, id});
  }
}

GraphBuilder::Accesses GraphBuilder::getRootReads(Instruction &instruction) {
  Operation *root = instruction.root;
  OpKind kind = getTraits(root).kind;
  DenseSet<OpOperand *> updated;
  for (BufferId result : instruction.results) {
    OpOperand *operand =
        getInPlaceOperand(cast<OpResult>(graph.buffers[result].value));
    if (operand)
      updated.insert(operand);
    if (operand || kind == OpKind::Elementwise)
      instruction.inPlace.push_back(result);
  }

  Accesses reads;
  int64_t most = OpModel::get(root).readsPart(root)
                     ? getSize(root->getResult(0))
                     : kMaxBytes;
  for (auto [value, operand] : ordering.getReads(root)) {
    if (!operand || updated.contains(operand))
      addAccess(reads, value, {operand != nullptr, 0});
    else
      addAccess(reads, value,
                {kind == OpKind::Elementwise &&
                     countElements(value) == countElements(root->getResult(0)),
                 std::min(getSize(value), most)});
  }
  return reads;
}

GraphBuilder::Accesses GraphBuilder::collectFused(Instruction &instruction,
                                                  const Accesses &reads) {
  // Latest first, so that all the readers of an op are known when it is due.
  auto isEarlier = std::mem_fn(&Operation::isBeforeInBlock);
  SmallVector<Operation *> heap;
  DenseMap<Value, Access> pending;
  Accesses inputs;
  // XLA updates in place through a barrier, but does not choose to.
  bool isElementwise = getTraits(instruction.root).kind == OpKind::Elementwise;
  bool barriersEndReuse = machine.getHabits().reusesFewBuffers && isElementwise;
  auto read = [&](Value value, Access access) {
    Value source = fusion.getSource(value);
    for (; value != source; value = getForwardedValue(value)) {
      if (getTraits(value.getDefiningOp()).kind == OpKind::Barrier) {
        instruction.after.push_back(instructionIds.at(value.getDefiningOp()));
        access.reusable &= !barriersEndReuse;
        break;
      }
    }
    Operation *op = fusion.getFusedDefinition(source);
    if (!op)
      return addAccess(inputs, source, access);
    if (!pending.contains(op->getResult(0))) {
      heap.push_back(op);
      std::push_heap(heap.begin(), heap.end(), isEarlier);
    }
    addAccess(pending, op->getResult(0), access);
  };

  for (auto [value, access] : reads)
    read(value, access);
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end(), isEarlier);
    Operation *op = heap.pop_back_val();
    instruction.fused.push_back(op);
    Value result = op->getResult(0);
    Access access = pending.at(result);
    OpKind kind = getTraits(op).kind;
    bool keepsPlaces =
        kind == OpKind::Elementwise || kind == OpKind::View ||
        (machine.getHabits().fusesIntoProducts && transposesProduct(op));
    bool readsPart = OpModel::get(op).readsPart(op);
    double share = static_cast<double>(access.bytes) /
                   static_cast<double>(std::max<int64_t>(getSize(result), 1));
    for (DependenceOrdering::Read input : ordering.getReads(op)) {
      Value operand = input.value;
      int64_t whole =
          std::min(getSize(operand), readsPart ? getSize(result) : kMaxBytes);
      // A tied kernel has finished by the time that the root writes.
      bool reusable = isTiedKernel(op)
                          ? isElementwise
                          : access.reusable && keepsPlaces &&
                                countElements(operand) == countElements(result);
      read(operand, {reusable,
                     static_cast<int64_t>(share * static_cast<double>(whole))});
    }
  }
  std::reverse(instruction.fused.begin(), instruction.fused.end());
  return inputs;
}

void GraphBuilder::estimateTime(Instruction &instruction, double bytesRead) {
  Operation *root = instruction.root;
  OpTraits traits = getTraits(root);
  Work work = OpModel::get(root).getWork(root);
  for (Operation *op : instruction.fused)
    work.otherFlops += OpModel::get(op).getWork(op).otherFlops;
  instruction.matrixFlops = work.matrixFlops;

  if (traits.kind == OpKind::Barrier)
    return;
  if (traits.control != Control::None && traits.control != Control::Parallel) {
    instruction.seconds = machine.estimateSeconds(0);
    return;
  }
  double bytes = bytesRead;
  for (BufferId result : instruction.results) {
    auto size = static_cast<double>(graph.buffers[result].size);
    // An update writes about as much as it reads.
    bool updatesPart = traits.kind == OpKind::FusionRoot &&
                       llvm::is_contained(instruction.inPlace, result);
    bytes += updatesPart ? std::min(size, bytesRead) : size;
  }
  Type elementType = root->getNumOperands()
                         ? getElementTypeOrSelf(root->getOperand(0))
                         : Type();
  instruction.flops = work.matrixFlops + work.otherFlops;
  instruction.bytes = bytes;
  instruction.seconds = machine.estimateSeconds(bytes, work, elementType) +
                        machine.estimateLinkSeconds(root);
}

void GraphBuilder::addTiedKernels(Instruction &instruction) const {
  for (Operation *op :
       llvm::make_filter_range(instruction.fused, isTiedKernel)) {
    // A barrier on what is in memory already costs nothing.
    if ((isa<BarrierOp>(op) || isStableHLOOp(op, "optimization_barrier")) &&
        !fusion.getFusedDefinition(fusion.getSource(op->getOperand(0))))
      continue;
    double bytes = 0;
    for (Value operand : op->getOperands())
      bytes += static_cast<double>(getSize(operand));
    for (Value result : op->getResults()) {
      bytes += static_cast<double>(getSize(result));
      instruction.workspace =
          std::min(instruction.workspace + getSize(result), kMaxBytes);
    }
    instruction.seconds +=
        machine.estimateSeconds(bytes) + machine.estimateLinkSeconds(op);
  }
}

void GraphBuilder::complete(Instruction &instruction) {
  Operation *root = instruction.root;
  bool isElementwise = getTraits(root).kind == OpKind::Elementwise;
  double bytesRead = 0;
  for (auto [value, access] :
       collectFused(instruction, getRootReads(instruction))) {
    access.reusable |= machine.getHabits().updatesFromSlices &&
                       isStableHLOOp(root, "dynamic_update_slice") &&
                       fusion.getSource(root->getOperand(0)) == value &&
                       2 * access.bytes <= getSize(value);
    Operation *producer = value.getDefiningOp();
    if (isElementwise)
      access.reusable &= getSize(value) == getSize(root->getResult(0)) &&
                         (!machine.getHabits().reusesFewBuffers || !producer ||
                          OpModel::get(producer).hasReusableResults(producer));
    instruction.inputs.push_back({getBuffer(value), access.reusable});
    bytesRead += static_cast<double>(access.bytes);
  }
  instruction.workspace = machine.getWorkspaceBytes(root);
  estimateTime(instruction, bytesRead);
  addTiedKernels(instruction);
  instruction.seconds = machine.getSeconds(instruction, instruction.seconds);
}

InstructionId InstructionGraph::findWaiter(RemoteCallOpInterface call) const {
  auto isEarlier = [wait = call.getWait()](const Instruction &instruction) {
    return instruction.root->isBeforeInBlock(wait);
  };
  return llvm::partition_point(instructions, isEarlier) - instructions.begin();
}

void GraphBuilder::holdUntilWait(InstructionId call) {
  auto op = cast<RemoteCallOpInterface>(graph.instructions[call].root);
  // The wait is over before the waiter starts. But a plan may put any steps
  // between the two, so there the waiter itself holds on to the buffers.
  InstructionId waiter = graph.findWaiter(op);
  InstructionId last = options.mayReorder() ? waiter : waiter - 1;
  if (last == call)
    return;
  if (last < graph.instructions.size())
    holders[op] = last;
  Instruction &holder =
      last < graph.instructions.size() ? graph.instructions[last] : graph.exit;
  auto hold = [&](BufferId id) {
    auto *read = llvm::find_if(
        holder.inputs, [&](solver::Input input) { return input.value == id; });
    if (read == holder.inputs.end())
      holder.inputs.push_back({id, /*reusable=*/false});
    else if (last != waiter)
      read->reusable = false;
    // Computing it anew for the holder would not free what the call reads.
    if (graph.buffers[id].isComputed())
      graph.instructions[graph.buffers[id].producer].repeatable = false;
  };
  for (solver::Input input : graph.instructions[call].inputs)
    hold(input.value);
  llvm::for_each(graph.instructions[call].results, hold);
}

void GraphBuilder::addChainEdges() {
  ArrayRef<DependenceOrdering::Chain> chains = ordering.getChains(graph.block);
  if (chains.empty())
    return;
  DenseMap<Operation *, SmallVector<InstructionId, 1>> runBy;
  for (auto [id, instruction] : llvm::enumerate(graph.instructions)) {
    runBy[instruction.root].push_back(id);
    for (Operation *op : instruction.fused)
      runBy[op].push_back(id);
  }

  for (const auto &[ops, overwritten] : chains) {
    std::set<InstructionId> ids;
    for (Operation *op : ops) {
      ids.insert(runBy[op].begin(), runBy[op].end());
      if (overwritten && holders.contains(op))
        ids.insert(holders.at(op));
    }
    std::optional<InstructionId> previous;
    for (InstructionId id : ids) {
      graph.instructions[id].repeatable = false;
      if (std::optional<InstructionId> earlier = std::exchange(previous, id))
        graph.instructions[id].after.push_back(*earlier);
    }
    // The readers see different contents, so they must share one buffer.
    if (overwritten && ids.size() > 1)
      if (auto found = instructionIds.find(overwritten.getDefiningOp());
          found != instructionIds.end())
        graph.instructions[found->second].repeatable = false;
  }
}

LogicalResult GraphBuilder::checkTotalSize() {
  int64_t total = 0;
  auto add = [&](Value value) {
    total += getSize(value);
    if (total <= kMaxBytes)
      return true;
    emitErrorAt(value) << "the sizes of the buffers up to here "
                          "overflow: they add up to more than "
                       << formatBytes(kMaxBytes);
    return false;
  };
  return success(llvm::all_of(graph.block->getArguments(), add) &&
                 llvm::all_of(graph.buffers,
                              [&](const Buffer &buffer) {
                                return isa<BlockArgument>(buffer.value) ||
                                       add(buffer.value);
                              }) &&
                 llvm::all_of(graph.exit.root->getOperands(), add));
}

FailureOr<InstructionGraph> GraphBuilder::run() {
  for (Operation &op : llvm::drop_end(*graph.block))
    if (fusion.isRoot(&op))
      defineResults(&op);
  for (Instruction &instruction : graph.instructions)
    complete(instruction);
  graph.exit.root = &graph.block->back();
  complete(graph.exit);
  // Last call first: a call can be the holder for an earlier one, and must not
  // pass that one's buffers on to its own holder.
  for (InstructionId id = graph.instructions.size(); id-- > 0;)
    if (isa<RemoteCallOpInterface>(graph.instructions[id].root))
      holdUntilWait(id);
  if (spaces.usesHost())
    describeCopies(graph, options);
  if (failed(checkTotalSize()))
    return failure();

  addChainEdges();
  placeResults(graph, contexts, fusion, options);
  if (machine.getHabits().hoistsScratch && !options.willBePinned)
    hoistScratch(graph);
  return std::move(graph);
}

FailureOr<InstructionGraph>
ebb::buildInstructionGraph(Block &block, const DependenceOrdering &ordering,
                           const MemorySpaces &spaces, GraphOptions options) {
  return GraphBuilder(block, ordering, spaces, options).run();
}
