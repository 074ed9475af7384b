//===- Stages.cpp - Where a plan needs barriers ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Stages.h"

#include "Model/Sizes.h"
#include "Solver/PlanCheck.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// More barriers hold XLA closer to the plan, and cost it more fusions.
static constexpr unsigned kKernelsPerStage = 4;

/// XLA does better with a smaller constant or argument if it can see it.
static constexpr int64_t kLargeBytes = 4096;

/// Tokens and tuples stay out of barriers, and so does host memory, which XLA
/// traces from the copy out to the copy back.
static bool canPass(const Buffer &buffer) {
  Type type = buffer.value.getType();
  return buffer.space == MemorySpace::Device &&
         (isa<TensorType>(type) || type.isIntOrIndexOrFloat());
}

static bool readsPassingBuffer(const InstructionGraph &graph,
                               const Instruction &instruction) {
  return llvm::any_of(instruction.inputs, [&](solver::Input input) {
    const Buffer &buffer = graph.buffers[input.value];
    return buffer.isComputed() && canPass(buffer);
  });
}

/// Returns the value that is best hidden to hold `instruction` back, or null.
static Value findHandle(const InstructionGraph &graph,
                        const Instruction &instruction) {
  SmallVector<Value> candidates;
  for (solver::Input input : instruction.inputs)
    if (canPass(graph.buffers[input.value]))
      candidates.push_back(graph.buffers[input.value].value);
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

/// Returns the arguments that `instruction` computes on before its root. CSE
/// would merge that part of a clone with the original, and XLA might store it.
static SmallVector<Value> getFusedArguments(const InstructionGraph &graph,
                                            const Instruction &instruction) {
  SmallVector<Value> arguments;
  for (solver::Input input : instruction.inputs) {
    const Buffer &buffer = graph.buffers[input.value];
    auto computesOnIt = [&](Operation *op) {
      return getTraits(op).kind != OpKind::View &&
             llvm::is_contained(op->getOperands(), buffer.value);
    };
    if (!buffer.isComputed() && canPass(buffer) && buffer.size >= kLargeBytes &&
        llvm::any_of(instruction.fused, computesOnIt))
      arguments.push_back(buffer.value);
  }
  return arguments;
}

bool ebb::canHideClone(const InstructionGraph &graph,
                       const Instruction &instruction) {
  auto isOnHost = [&](BufferId buffer) {
    return graph.buffers[buffer].space != MemorySpace::Device;
  };
  return llvm::none_of(instruction.results, isOnHost) &&
         (readsPassingBuffer(graph, instruction) ||
          findHandle(graph, instruction));
}

namespace {
class StageCutter {
public:
  StageCutter(const InstructionGraph &graph, const solver::Problem &problem,
              const solver::Plan &plan, Target target);
  std::vector<Stage> run();

private:
  const Instruction &getInstruction(size_t step) const {
    return graph.instructions[plan[step].node];
  }
  /// Whether the step fills a buffer with a constant. Nothing holds that back,
  /// and CSE merges it with every other such fill.
  bool isFill(size_t step) const;
  bool isReused(BufferId buffer, size_t step) const;
  /// Whether a result of the step takes at least `bytes`.
  bool hasResultOf(size_t step, int64_t bytes) const;
  /// Whether the step overwrites a large donated buffer that one of `others`
  /// reads. Unless a barrier orders the two, XLA copies the buffer at the
  /// start.
  bool mustWaitFor(size_t step, const DenseSet<InstructionId> &others) const;
  void findCuts();
  void collectOperands(Stage &stage, size_t previousBegin);

  const InstructionGraph &graph;
  const solver::Plan &plan;
  Target target;
  std::vector<bool> isClone;
  /// Per step, its results with the last step that reads each.
  std::vector<SmallVector<solver::Lifetime, 1>> results;
  /// Per buffer, the lifetimes that must end in a reuse for the plan to keep
  /// its peak. XLA reuses no buffer that has passed a barrier.
  DenseMap<BufferId, SmallVector<solver::Lifetime, 1>> reused;
  int64_t temporaryBytes = 0;
  std::vector<Stage> stages;
};
} // namespace

StageCutter::StageCutter(const InstructionGraph &graph,
                         const solver::Problem &problem,
                         const solver::Plan &plan, Target target)
    : graph(graph), plan(plan), target(target), results(plan.size()) {
  std::vector<bool> hasRun(graph.instructions.size());
  for (solver::Step step : plan) {
    isClone.push_back(hasRun[step.node]);
    hasRun[step.node] = true;
  }
  solver::Measurement measured = solver::measure(problem, plan);
  temporaryBytes = measured.peak - problem.resident;
  for (const solver::Lifetime &lifetime : measured.lifetimes) {
    results[lifetime.first].push_back(lifetime);
    if (target != Target::XLA || lifetime.last == plan.size())
      continue;
    const Instruction &reader = getInstruction(lifetime.last);
    int64_t size = problem.values[lifetime.value].size;
    if (getTraits(reader.root).kind == OpKind::Elementwise &&
        problem.nodes[plan[lifetime.last].node].inPlaceBytes > 0 &&
        measured.memory[lifetime.last] + size > measured.peak &&
        llvm::any_of(reader.inputs, [&](solver::Input input) {
          return input.value == lifetime.value && input.reusable;
        }))
      reused[lifetime.value].push_back(lifetime);
  }
}

bool StageCutter::isReused(BufferId buffer, size_t step) const {
  return llvm::any_of(reused.lookup(buffer), [&](solver::Lifetime lifetime) {
    return lifetime.first < step && step <= lifetime.last;
  });
}

bool StageCutter::hasResultOf(size_t step, int64_t bytes) const {
  return llvm::any_of(getInstruction(step).results, [&](BufferId result) {
    return graph.buffers[result].size >= bytes;
  });
}

bool StageCutter::isFill(size_t step) const {
  const Instruction &instruction = getInstruction(step);
  if (OpModel::get(instruction.root).getFillValue(instruction.root))
    return true;
  auto isSplat = [&](solver::Input input) {
    Operation *op = graph.buffers[input.value].value.getDefiningOp();
    return op && (getTraits(op).kind == OpKind::Splat ||
                  getTraits(op).kind == OpKind::Placeholder);
  };
  int64_t least = target == Target::XLA ? kLargeBytes : 16;
  return llvm::all_of(instruction.inputs, isSplat) && hasResultOf(step, least);
}

bool StageCutter::mustWaitFor(size_t step,
                              const DenseSet<InstructionId> &others) const {
  return target == Target::XLA && hasResultOf(step, temporaryBytes / 256) &&
         llvm::any_of(getInstruction(step).after, [&](InstructionId earlier) {
           return others.contains(earlier) &&
                  getTraits(graph.instructions[earlier].root).kind !=
                      OpKind::Barrier;
         });
}

void StageCutter::findCuts() {
  DenseSet<InstructionId> inStage;
  unsigned numKernels = 0;
  for (size_t step = 0; step < plan.size(); ++step) {
    OpKind kind = getTraits(getInstruction(step).root).kind;
    bool isKernel = target == Target::XLA && kind == OpKind::Kernel;
    if (step == 0 || (isClone[step] && !isClone[step - 1]) ||
        inStage.contains(plan[step].node) ||
        (isFill(step) && !isFill(step - 1)) || mustWaitFor(step, inStage) ||
        (isKernel && numKernels >= kKernelsPerStage) ||
        (target == Target::XLA && hasResultOf(step - 1, temporaryBytes / 8))) {
      stages.emplace_back().begin = step;
      inStage.clear();
      numKernels = 0;
    }
    inStage.insert(plan[step].node);
    numKernels += isKernel;
    stages.back().end = step + 1;
  }
}

void StageCutter::collectOperands(Stage &stage, size_t previousBegin) {
  bool pinsAll = target == Target::XLA && stage.begin > 0;
  llvm::SmallSetVector<BufferId, 16> operands;
  DenseSet<BufferId> madeHere, hidesClone;
  for (size_t step = stage.begin; step < stage.end; ++step) {
    const Instruction &instruction = getInstruction(step);
    Operation *root = instruction.root;
    bool isHeld = pinsAll || isClone[step];
    for (solver::Input input : instruction.inputs) {
      const Buffer &buffer = graph.buffers[input.value];
      if (isHeld && buffer.isComputed() && canPass(buffer) &&
          !madeHere.contains(input.value))
        operands.insert(input.value);
      if (isClone[step])
        hidesClone.insert(input.value);
    }
    madeHere.insert_range(instruction.results);

    Value handle = OpModel::get(root).getFillValue(root);
    bool isLarge = hasResultOf(step, kLargeBytes);
    if (!handle && !readsPassingBuffer(graph, instruction) &&
        (isClone[step] || isFill(step) || (pinsAll && isLarge)))
      handle = findHandle(graph, instruction);
    llvm::SmallSetVector<Value, 2> handles;
    if (handle)
      handles.insert(handle);
    if (isClone[step])
      handles.insert_range(getFusedArguments(graph, instruction));
    for (Value value : handles)
      stage.handles.emplace_back(step, value);
  }
  if (!pinsAll && operands.empty() && stage.handles.empty())
    return;

  // The anchors: values that exist only once the stage before has run.
  for (size_t step = stage.begin; step-- > previousBegin;) {
    size_t before = operands.size();
    for (const solver::Lifetime &lifetime : results[step])
      if (lifetime.last >= stage.begin &&
          isa<TensorType>(graph.buffers[lifetime.value].value.getType()) &&
          canPass(graph.buffers[lifetime.value]))
        operands.insert(lifetime.value);
    if (!pinsAll && operands.size() > before)
      break;
  }
  for (BufferId buffer : operands)
    if (hidesClone.contains(buffer) || !isReused(buffer, stage.begin))
      stage.buffers.push_back(buffer);
}

std::vector<Stage> StageCutter::run() {
  findCuts();
  size_t previousBegin = 0;
  for (Stage &stage : stages) {
    collectOperands(stage, previousBegin);
    previousBegin = stage.begin;
  }
  return std::move(stages);
}

std::vector<Stage> ebb::cutIntoStages(const InstructionGraph &graph,
                                      const solver::Problem &problem,
                                      const solver::Plan &plan, Target target) {
  return StageCutter(graph, problem, plan, target).run();
}
