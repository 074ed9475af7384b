//===- PeakMemory.cpp - The peak memory of each computation ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/PeakMemory.h"

#include "Analysis/BufferLiveness.h"
#include "Analysis/Copies.h"
#include "Analysis/Unreduced.h"
#include "Model/Attributes.h"
#include "Model/Sizes.h"
#include "Solver/GreedyOrder.h"
#include "Solver/Offload/GapPicker.h"

using namespace mlir;
using namespace mlir::ebb;

PeakMemory::PeakMemory(CallContexts built, const Machine &machine)
    : contexts(std::move(built)), dependences(contexts), sequence(contexts),
      spaces(contexts), machine(machine),
      schedules(contexts.getComputations().size()) {}

std::unique_ptr<PeakMemory> PeakMemory::analyze(ModuleOp module,
                                                StringRef entryName,
                                                const Machine &machine,
                                                bool forPlanning) {
  FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
  if (failed(contexts))
    return nullptr;
  std::unique_ptr<PeakMemory> result(
      new PeakMemory(std::move(*contexts), machine));
  if (forPlanning)
    result->unreduced = findUnreducedValues(result->contexts);
  for (const Computation &computation : result->contexts.getComputations()) {
    bool willBePinned = forPlanning && (machine.getHabits().reorders ||
                                        computation.sites.empty());
    if (computation.sequential &&
        failed(result->schedule(computation.block,
                                {machine, willBePinned, forPlanning})))
      return nullptr;
  }
  if (machine.getHabits().usesRuntime && !forPlanning)
    result->assignment.emplace(*result);
  return result;
}

CalleeUse PeakMemory::getCalleeUse(const InstructionGraph &graph,
                                   const Instruction &instruction,
                                   MemorySpace space) const {
  Operation *op = instruction.root;
  Control control = getTraits(op).control;
  CalleeUse use;
  use.maxNanoseconds =
      0x1p56 / static_cast<double>(graph.instructions.size() + 32);
  if (control == Control::None || control == Control::Parallel)
    return use;
  use.blocks = contexts.getCallees(op);
  use.isBranch = control == Control::Branch;
  const OpModel &model = OpModel::get(op);
  if (control == Control::Loop)
    use.trips = static_cast<double>(model.getTripCount(op).value_or(1));
  // A body works in the memory of its carries, which are the loop's results.
  if (model.getCarries(op))
    return use;

  for (BufferId result : instruction.results)
    if (graph.buffers[result].space == space)
      use.overlap += graph.buffers[result].size;
  if (control == Control::Loop && !use.blocks.empty())
    for (Value argument : use.blocks.front()->getArguments())
      if (spaces.get(argument) == space)
        use.overlap -= machine.getBytes(argument);
  return use;
}

solver::Variant PeakMemory::getVariant(const Instruction &instruction,
                                       const CalleeUse &use,
                                       ArrayRef<solver::Variant> callees) {
  int64_t inner = 0, host = 0;
  double once = 0;
  for (solver::Variant callee : callees) {
    inner = std::max(inner, callee.workspace - use.overlap);
    host = std::max(host, callee.host);
    auto cost = static_cast<double>(callee.cost);
    once = use.isBranch ? std::max(once, cost) : once + cost;
  }
  double cost = instruction.seconds * 1e9 + use.trips * once;
  return {instruction.workspace + inner,
          static_cast<solver::Cost>(std::min(cost, use.maxNanoseconds)),
          /*held=*/0, host};
}

solver::Problem PeakMemory::makeProblem(const InstructionGraph &graph,
                                        MemorySpace space) const {
  solver::Problem problem;
  bool onDevice = space == MemorySpace::Device;
  if (spaces.usesHost())
    problem.link = getHostLink(machine);
  problem.resident = graph.resultBytes[llvm::to_underlying(space)];
  if (graph.block == contexts.getEntryBlock())
    problem.resident += argumentBytes[llvm::to_underlying(space)] +
                        (onDevice ? constantBytes : 0);
  for (const Buffer &buffer : graph.buffers) {
    bool counts =
        buffer.space == space && buffer.storage == Buffer::Storage::Temporary;
    problem.values.push_back({counts ? buffer.size : 0, buffer.producer});
  }
  for (solver::Input input : graph.exit.inputs)
    if (graph.buffers[input.value].isComputed())
      problem.outputs.push_back(input.value);

  for (const Instruction &instruction : graph.instructions) {
    solver::Node &node = problem.nodes.emplace_back();
    for (solver::Input input : instruction.inputs)
      if (graph.buffers[input.value].isComputed())
        node.inputs.push_back(input);
    node.results = instruction.results;
    node.after = instruction.after;
    node.repeatable = instruction.repeatable;
    node.isDecision = instruction.isDecision;
    if (onDevice)
      node.copies = instruction.copies;
    for (BufferId result : instruction.inPlace)
      node.inPlaceBytes += problem.values[result].size;

    CalleeUse use = getCalleeUse(graph, instruction, space);
    auto callees = llvm::map_to_vector(use.blocks, [&](Block *block) {
      const Schedule &callee = getSchedule(block);
      return solver::Variant{onDevice ? callee.measurement.peak
                                      : callee.measurement.hostPeak,
                             callee.measurement.cost};
    });
    node.variants.push_back(getVariant(instruction, use, callees));
    if (!onDevice)
      node.variants.back().workspace -= instruction.workspace;
  }
  return problem;
}

void PeakMemory::collectResidents(const InstructionGraph &graph) {
  for (const Buffer &buffer : graph.buffers) {
    if (buffer.storage == Buffer::Storage::Constant &&
        seenConstants.insert(getAllAttributes(buffer.value.getDefiningOp()))
            .second) {
      constants.push_back(buffer.value);
      constantBytes = std::min(constantBytes + buffer.size, kMaxBytes);
    }
  }
  if (graph.block == contexts.getEntryBlock())
    for (Value argument : graph.block->getArguments())
      argumentBytes[llvm::to_underlying(spaces.get(argument))] +=
          machine.getBytes(argument);
}

std::vector<solver::Lifetime>
PeakMemory::findLifetimes(const InstructionGraph &graph,
                          const solver::Plan &order) {
  SmallVector<Operation *> steps;
  for (solver::Step step : order)
    steps.push_back(graph.instructions[step.node].root);
  steps.push_back(graph.exit.root);
  sequence.setSchedule(steps);

  BufferLiveness liveness(sequence, graph);
  std::vector<solver::Lifetime> lifetimes;
  for (auto [index, step] : llvm::enumerate(order))
    for (BufferId result : graph.instructions[step.node].results)
      lifetimes.push_back(liveness.getLifetime(result, steps, index));
  return lifetimes;
}

void PeakMemory::addHost(const InstructionGraph &graph, Schedule &schedule,
                         bool forPlanning) const {
  solver::Measurement &own = schedule.measurement;
  solver::Measurement host = solver::measure(
      makeProblem(graph, MemorySpace::Host), schedule.order, own.lifetimes);
  own.hostPeak = host.peak;
  own.hostMemory = std::move(host.memory);

  // A plan will overlap the copies of a callee with its work.
  if (forPlanning && graph.block != contexts.getEntryBlock() &&
      !own.transfers.empty()) {
    solver::Solution overlapped =
        solver::overlapCopies(schedule.problem, schedule.order);
    own.peak = overlapped.peak;
    own.cost = overlapped.cost;
  }
}

LogicalResult PeakMemory::schedule(Block *block, GraphOptions options) {
  FailureOr<InstructionGraph> graph =
      buildInstructionGraph(*block, dependences, spaces, options);
  if (failed(graph))
    return failure();
  collectResidents(*graph);
  for (Buffer &buffer : graph->buffers)
    buffer.isUnreduced = unreduced.contains(buffer.value);

  Schedule &result = schedules[contexts.getIndex(block)];
  result.problem = makeProblem(*graph, MemorySpace::Device);
  result.order = machine.getHabits().reorders
                     ? solver::orderGreedily(result.problem)
                     : solver::getListedOrder(result.problem);
  if (spaces.usesHost() && machine.getHabits().reorders)
    result.order = startCopiesEarly(*graph, result.order);
  result.measurement = solver::measure(
      result.problem, result.order, findLifetimes(*graph, result.order),
      findTransfers(*graph, result.problem, result.order));
  if (spaces.usesHost())
    addHost(*graph, result, options.forPlanning);
  if (std::max(result.measurement.peak, result.measurement.hostPeak) >
      kMaxBytes)
    return emitError(block->getParentOp()->getLoc())
           << "the peak memory overflows: it is more than "
           << formatBytes(kMaxBytes);

  for (const Instruction &instruction : graph->instructions) {
    CalleeUse use = getCalleeUse(*graph, instruction);
    double once = 0;
    for (Block *callee : use.blocks) {
      double flops = getSchedule(callee).matrixFlops;
      once = use.isBranch ? std::max(once, flops) : once + flops;
    }
    result.matrixFlops += instruction.matrixFlops + use.trips * once;
  }
  result.graph = std::move(*graph);
  return success();
}
