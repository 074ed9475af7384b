//===- PeakExplanation.cpp - What is in memory at the peak ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/PeakExplanation.h"

#include "Analysis/Describe.h"
#include "Model/LoopModel.h"

#include <map>

using namespace mlir;
using namespace mlir::ebb;

static LiveBuffer makeLiveBuffer(Value value, int64_t size, std::string reason,
                                 bool isResident) {
  return {size,
          value.getLoc(),
          value.getType(),
          getOrigin(value),
          std::move(reason),
          isResident};
}

static void addResidents(const PeakMemory &memory,
                         std::vector<LiveBuffer> &buffers) {
  auto add = [&](Value value, std::string reason) {
    buffers.push_back(makeLiveBuffer(value, memory.getMachine().getBytes(value),
                                     std::move(reason), true));
  };
  FunctionOpInterface entry = memory.getContexts().getEntry();
  SmallVector<BlockArgument> donors = findDonors(entry);
  DenseSet<Value> donated(donors.begin(), donors.end());
  for (BlockArgument argument : entry.getArguments())
    if (getDeclaredSpace(entry.getArgAttrDict(argument.getArgNumber())) ==
        MemorySpace::Device)
      add(argument, donated.contains(argument)
                        ? "donated, so a result takes its place"
                        : "arguments stay in memory");
  for (Value constant : memory.getConstants())
    add(constant, "constants stay in memory");
  if (!memory.getMachine().getHabits().setsResultsAside)
    return;
  for (auto [index, result] :
       llvm::enumerate(memory.getEntry().graph.exit.root->getOperands()))
    if (!donors[index] &&
        getDeclaredSpace(entry.getResultAttrDict(index)) == MemorySpace::Device)
      add(result, "result " + std::to_string(index) +
                      ", which XLA allocates at the start");
}

static std::string getReason(const Schedule &schedule,
                             const solver::Lifetime &lifetime, size_t now) {
  auto getInstruction = [&](size_t step) -> const Instruction & {
    return schedule.graph.instructions[schedule.order[step].node];
  };
  if (lifetime.first == now)
    return "being computed";
  if (lifetime.last == now)
    return "being read";
  // A barrier only passes it on, so name the reader that needs it.
  for (size_t step = now + 1;
       step <= std::min(lifetime.last, schedule.order.size() - 1); ++step) {
    const Instruction &reader = getInstruction(step);
    if (getTraits(reader.root).kind != OpKind::Barrier &&
        llvm::any_of(reader.inputs, [&](solver::Input input) {
          return input.value == lifetime.value;
        }))
      return "read later by " + describe(reader.root);
  }
  if (lifetime.last < schedule.order.size())
    return "held by " + describe(getInstruction(lifetime.last).root);
  return "returned by " + describe(schedule.graph.block);
}

/// Returns the loop that fills the stack `value`, even from within a branch or
/// a callee, or null if it is no stack.
static Operation *findStackLoop(Value value, const CallContexts &contexts) {
  SmallVector<Value> worklist = {value};
  DenseSet<Value> seen;
  while (!worklist.empty()) {
    auto result = dyn_cast<OpResult>(stripForwarding(worklist.pop_back_val()));
    if (!result || !seen.insert(result).second)
      continue;
    Operation *op = result.getOwner();
    unsigned index = result.getResultNumber();
    if (matchStack(op, index))
      return op;
    Control control = getTraits(op).control;
    if (control == Control::Branch || control == Control::Call)
      for (Block *callee : contexts.getCallees(op))
        if (index < callee->back().getNumOperands())
          worklist.push_back(callee->back().getOperand(index));
  }
  return nullptr;
}

/// If `value` is a stack, says so, and what keeps a plan from dropping it.
static void describeStack(LiveBuffer &buffer, Value value,
                          const CallContexts &contexts) {
  Operation *loop = findStackLoop(value, contexts);
  if (!loop)
    return;
  buffer.origin = ("a stack of " + loop->getName().getStringRef()).str();
  buffer.loc = loop->getLoc();
  DenseSet<Operation *> readers;
  for (SmallVector<Value> aliases = {value}; !aliases.empty();) {
    for (OpOperand &use : aliases.pop_back_val().getUses()) {
      Operation *user = use.getOwner();
      if (getTraits(user).kind == OpKind::Barrier)
        aliases.push_back(user->getResult(use.getOperandNumber()));
      else if (LoopModel::get(user))
        readers.insert(user);
    }
  }
  if (!OpModel::get(loop).getTripCount(loop))
    buffer.reason +=
        "; its loop is never rerun, since its trip count is unknown";
  else if (contexts.getMobility(loop) != Mobility::Repeatable)
    buffer.reason += "; its loop is never rerun, since it has effects";
  else if (loop != value.getDefiningOp())
    buffer.reason += "; it stays, since it leaves the region of its loop";
  else if (readers.size() > 1)
    buffer.reason += "; its loop is never rerun, since several loops read it";
}

/// Adds what `schedule` holds at its peak. Returns the callee in which the peak
/// falls, if any.
static Block *addTemporaries(const PeakMemory &memory, const Schedule &schedule,
                             PeakExplanation &explanation) {
  if (schedule.order.empty()) {
    explanation.path.push_back(schedule.graph.exit.root);
    return nullptr;
  }
  size_t now = schedule.measurement.peakStep;
  InstructionId id = schedule.order[now].node;
  const Instruction &instruction = schedule.graph.instructions[id];
  const solver::Node &node = schedule.problem.nodes[id];
  explanation.path.push_back(instruction.root);

  CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
  Block *callee = nullptr;
  int64_t highest = std::max<int64_t>(use.overlap, 0);
  for (Block *block : use.blocks) {
    int64_t peak = memory.getSchedule(block).measurement.peak;
    if (peak > highest) {
      highest = peak;
      callee = block;
    }
  }

  int64_t overwritten = 0;
  for (const solver::Lifetime &lifetime : schedule.measurement.lifetimes) {
    int64_t size = schedule.problem.values[lifetime.value].size;
    if (size == 0 || lifetime.first > now || lifetime.last < now)
      continue;
    // Leave out what is listed as another buffer: an input that a result takes
    // the place of, and the results of a callee that is still at work.
    if (lifetime.last == now && overwritten + size <= node.inPlaceBytes &&
        llvm::any_of(node.inputs, [&](solver::Input input) {
          return input.value == lifetime.value && input.reusable;
        })) {
      overwritten += size;
      continue;
    }
    if (lifetime.first == now && callee && use.overlap > 0)
      continue;
    bool isCarry = lifetime.first == now &&
                   getTraits(instruction.root).control == Control::Loop;
    const Buffer &buffer = schedule.graph.buffers[lifetime.value];
    LiveBuffer &live = explanation.buffers.emplace_back(
        makeLiveBuffer(buffer.value, size,
                       buffer.isScratch ? "needed later, but XLA takes it early"
                       : isCarry        ? "carried by the loop"
                                        : getReason(schedule, lifetime, now),
                       false));
    if (size != memory.getMachine().getBytes(buffer.value))
      live.type = {};
    describeStack(live, buffer.value, memory.getContexts());
  }
  if (instruction.workspace > 0)
    explanation.buffers.push_back(
        {instruction.workspace, instruction.root->getLoc(), Type(),
         instruction.root->getName().getStringRef().str(), "its workspace",
         false});
  return callee;
}

PeakExplanation ebb::explainPeak(const PeakMemory &memory) {
  PeakExplanation explanation;
  for (Block *block = memory.getContexts().getEntryBlock(); block;)
    block = addTemporaries(memory, memory.getSchedule(block), explanation);
  addResidents(memory, explanation.buffers);
  // A multimap keeps buffers of one size in the order of the program.
  std::multimap<int64_t, LiveBuffer, std::greater<>> bySize;
  for (LiveBuffer &buffer : explanation.buffers)
    if (int64_t size = buffer.size)
      bySize.emplace(size, std::move(buffer));
  explanation.buffers.clear();
  llvm::append_range(explanation.buffers, llvm::make_second_range(bySize));
  return explanation;
}
