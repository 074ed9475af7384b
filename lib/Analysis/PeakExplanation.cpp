//===- PeakExplanation.cpp - What is in memory at the peak ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/PeakExplanation.h"

#include "Analysis/Describe.h"
#include "Model/LoopModel.h"
#include "Model/Sizes.h"

#include <map>

using namespace mlir;
using namespace mlir::ebb;

static LiveBuffer makeLiveBuffer(Value value, int64_t size, std::string reason,
                                 bool isResident) {
  return {size,
          value.getLoc(),
          value,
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

/// Returns the value that `value` only gives another shape, or null.
static Value getReshapedValue(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumOperands() != 1 ||
      countElements(op->getOperand(0)) != countElements(value))
    return {};
  OpKind kind = getTraits(op).kind;
  return kind == OpKind::View || kind == OpKind::Rearrangement
             ? op->getOperand(0)
             : Value();
}

Origin Temporary::findMaker(const CallContexts &contexts) const {
  if (!lifetime)
    return origin.of(getRoot());
  Origin around = origin, maker = origin.of(getRoot());
  bool isSlice = false;
  for (Value value = getValue(); value;) {
    auto result = dyn_cast<OpResult>(stripForwarding(value));
    if (!result)
      break;
    Operation *op = result.getOwner();
    unsigned index = result.getResultNumber();
    value = isSlice ? getReshapedValue(result) : Value();
    if (value)
      continue;
    maker = around.of(op);
    ArrayRef<Block *> callees = contexts.getCallees(op);
    if (std::optional<SliceAccess> write = matchStack(op, index)) {
      value = write->slice;
      isSlice = true;
    } else if (getTraits(op).control == Control::Call && callees.size() == 1 &&
               index < callees.front()->back().getNumOperands()) {
      value = callees.front()->back().getOperand(index);
    }
    around = around.enter(op);
  }
  return maker;
}

/// Returns the callee that holds the most, if any does.
static Block *findHighestCallee(const PeakMemory &memory,
                                const CalleeUse &use) {
  Block *callee = nullptr;
  int64_t highest = std::max<int64_t>(use.overlap, 0);
  for (Block *block : use.blocks) {
    int64_t peak = memory.getSchedule(block).measurement.peak;
    if (peak > highest) {
      highest = peak;
      callee = block;
    }
  }
  return callee;
}

/// Visits what `schedule` holds at the step `now`. Returns the callee that
/// holds the rest, if any.
static Block *visitStep(const PeakMemory &memory, const Schedule &schedule,
                        Origin origin, size_t now,
                        function_ref<void(const Temporary &)> visit) {
  InstructionId id = schedule.order[now].node;
  const Instruction &instruction = schedule.graph.instructions[id];
  const solver::Node &node = schedule.problem.nodes[id];
  CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
  Block *callee = findHighestCallee(memory, use);

  int64_t overwritten = 0;
  for (const solver::Lifetime &lifetime : schedule.measurement.lifetimes) {
    if (lifetime.first > now || lifetime.last < now)
      continue;
    const Buffer &buffer = schedule.graph.buffers[lifetime.value];
    int64_t size = schedule.problem.values[lifetime.value].size;
    if (size == 0 || buffer.space != MemorySpace::Device)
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
    if (lifetime.first != now || !callee || use.overlap <= 0)
      visit({schedule, origin, now, &lifetime, size});
  }
  if (instruction.workspace > 0)
    visit({schedule, origin, now, nullptr, instruction.workspace});
  return callee;
}

SmallVector<Operation *>
ebb::visitTemporaries(const PeakMemory &memory, ArrayRef<size_t> steps,
                      function_ref<void(const Temporary &)> visit) {
  SmallVector<Operation *> path;
  Origin origin;
  for (Block *block = memory.getContexts().getEntryBlock(); block;) {
    const Schedule &schedule = memory.getSchedule(block);
    if (schedule.order.empty()) {
      path.push_back(schedule.graph.exit.root);
      break;
    }
    size_t now = path.size() < steps.size() ? steps[path.size()]
                                            : schedule.measurement.peakStep;
    path.push_back(schedule.graph.instructions[schedule.order[now].node].root);
    block = visitStep(memory, schedule, origin, now, visit);
    origin = origin.enter(path.back());
  }
  return path;
}

static LiveBuffer explain(const Temporary &temporary,
                          const PeakMemory &memory) {
  const auto &[schedule, origin, now, lifetime, size] = temporary;
  Origin maker = temporary.findMaker(memory.getContexts());
  Operation *root = temporary.getRoot();
  if (!lifetime)
    return {size,
            maker.loc,
            Value(),
            Type(),
            root->getName().getStringRef().str(),
            "its workspace",
            /*isResident=*/false,
            /*isInUse=*/true,
            maker};

  const Buffer &buffer = schedule.graph.buffers[lifetime->value];
  bool isCarry =
      lifetime->first == now && getTraits(root).control == Control::Loop;
  LiveBuffer live =
      makeLiveBuffer(buffer.value, size,
                     buffer.isScratch ? "needed later, but XLA takes it early"
                     : isCarry        ? "carried by the loop"
                                      : getReason(schedule, *lifetime, now),
                     false);
  live.loc = maker.loc;
  live.maker = maker;
  live.isInUse = !isCarry && (lifetime->first == now || lifetime->last == now);
  if (size != memory.getMachine().getBytes(buffer.value))
    live.type = {};
  describeStack(live, buffer.value, memory.getContexts());
  return live;
}

PeakExplanation ebb::explainPeak(const PeakMemory &memory) {
  PeakExplanation explanation;
  explanation.path =
      visitTemporaries(memory, {}, [&](const Temporary &temporary) {
        explanation.buffers.push_back(explain(temporary, memory));
      });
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
