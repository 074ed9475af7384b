//===- Stages.cpp - Where a plan needs barriers ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Stages.h"

#include "Fit/BarrierOperands.h"
#include "Model/StableHLOModel.h"
#include "Solver/PlanCheck.h"
#include "llvm/ADT/SetVector.h"

#include <map>

using namespace mlir;
using namespace mlir::ebb;

/// More barriers hold XLA closer to the plan, and cost it more fusions.
static constexpr unsigned kKernelsPerStage = 4;

bool ebb::isHeldBack(const InstructionGraph &graph,
                     const Instruction &instruction, int64_t temporaryBytes) {
  return isStableHLOOp(instruction.root, "reduce_scatter") &&
         llvm::any_of(instruction.inputs, [&](solver::Input input) {
           return graph.buffers[input.value].size >= temporaryBytes / 32;
         });
}

namespace {
class StageCutter {
public:
  StageCutter(const InstructionGraph &graph, const solver::Problem &problem,
              const solver::Plan &plan, const Habits &habits);
  std::vector<Stage> run();

private:
  using BufferSet = llvm::SmallSetVector<BufferId, 16>;

  const Instruction &getInstruction(size_t step) const {
    return graph.instructions[plan[step].node];
  }
  bool isClone(size_t step) const {
    return plan[step].kind == solver::Step::Kind::Recompute;
  }
  /// Whether the step fills a buffer with a constant. A fill waits for no
  /// input, and CSE merges it with every equal fill.
  bool isFill(size_t step) const;
  /// If the plan needs the last reader of `buffer`, as it is before `step`, to
  /// write over it, returns the step that computed it.
  std::optional<size_t> findReused(BufferId buffer, size_t step) const;
  /// Whether the clone at `step` would equal its previous run if the buffers
  /// that must be reused did not pass the barrier before `begin`.
  bool needsReusedInput(size_t step, size_t begin) const;
  /// Whether a result of the step takes at least `bytes`.
  bool hasResultOf(size_t step, int64_t bytes) const;
  /// Whether the step overwrites a large donated buffer that one of `others`
  /// reads. Unless a barrier orders the two, XLA copies the buffer at the
  /// start.
  bool mustWaitFor(size_t step, const DenseSet<InstructionId> &others) const;
  bool readsPartialSum(size_t step, const DenseSet<InstructionId> &among) const;
  /// Takes the steps that are no runs out of `whole`, and notes what they do.
  void separateCopies(const solver::Problem &problem,
                      const solver::Plan &whole);
  bool startsFetch(size_t step) const {
    return getInstruction(step).copies == solver::Direction::FromHost;
  }
  void findCuts();
  /// Whether the barrier before the step `begin` holds every step in place, and
  /// not only clones and fills.
  bool pinsAll(size_t begin) const { return habits.reorders && begin > 0; }
  SmallVector<Value> findHandles(size_t step, size_t begin) const;
  /// Adds values that exist only once the stage before `begin` has run.
  void addAnchors(BufferSet &operands, size_t previousBegin,
                  size_t begin) const;
  void collectOperands(Stage &stage, size_t previousBegin);
  /// Passes one buffer through each two barriers in a row. A stage that only
  /// starts or ends copies makes nothing else that would keep it in its place.
  void linkBarriers();

  const InstructionGraph &graph;
  /// The runs.
  solver::Plan plan;
  const Habits &habits;
  /// For each place between two runs, and for the end, the copies there. Each
  /// is the start of a stage, unless it has only stores.
  std::map<size_t, Stage> copies;
  /// Per step, if it starts a copy, the step before which that ends.
  DenseMap<size_t, size_t> copyEnds;
  /// Per step, the last step before it that ran the same instruction.
  std::vector<std::optional<size_t>> previousRuns;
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
                         const solver::Plan &whole, const Habits &habits)
    : graph(graph), plan(solver::getRuns(whole)), habits(habits),
      results(plan.size()) {
  std::vector<std::optional<size_t>> latestRuns(graph.instructions.size());
  for (auto [index, step] : llvm::enumerate(plan))
    previousRuns.push_back(std::exchange(latestRuns[step.node], index));
  separateCopies(problem, whole);

  // For each step of the whole plan, the last run up to it.
  std::vector<size_t> runs;
  size_t numRuns = 0;
  for (solver::Step step : whole)
    runs.push_back((numRuns += step.isRun()) - 1);
  runs.push_back(numRuns);

  solver::Measurement measured = solver::measure(problem, whole);
  temporaryBytes = measured.peak - problem.resident;
  for (auto [value, first, last] : measured.lifetimes) {
    if (!whole[first].isRun())
      continue;
    solver::Lifetime lifetime = {value, runs[first], runs[last]};
    results[lifetime.first].push_back(lifetime);
    if (!habits.reusesFewBuffers || last == whole.size() ||
        !whole[last].isRun())
      continue;
    const Instruction &reader = getInstruction(lifetime.last);
    if (getTraits(reader.root).kind == OpKind::Elementwise &&
        problem.nodes[whole[last].node].inPlaceBytes > 0 &&
        measured.memory[last] + problem.values[value].size > measured.peak &&
        llvm::any_of(reader.inputs, [&](solver::Input input) {
          return input.value == lifetime.value && input.reusable;
        }))
      reused[value].push_back(lifetime);
  }
}

void StageCutter::separateCopies(const solver::Problem &problem,
                                 const solver::Plan &whole) {
  using Kind = solver::Step::Kind;
  // For each buffer, the step of `whole` that started its last copy, and where.
  DenseMap<BufferId, std::pair<solver::Step, size_t>> starts;
  size_t place = 0;
  for (solver::Step step : whole) {
    if (step.isRun()) {
      if (problem.nodes[step.node].copies)
        starts[problem.nodes[step.node].results.front()] = {step, place};
      ++place;
      continue;
    }
    BufferId buffer = solver::getCopiedValue(problem, step);
    if (step.kind == Kind::ToHost) {
      copies[place].stores.emplace_back(place - 1, buffer);
    } else if (step.kind == Kind::FromHost) {
      copies[place].fetches.push_back(buffer);
      if (habits.reorders &&
          !llvm::is_contained(copies[place].hostCopies, buffer))
        copies[place].hostCopies.push_back(buffer);
    } else if (auto [start, begin] = starts.at(buffer);
               start.kind == Kind::ToHost) {
      copies[place].hostCopies.push_back(buffer);
    } else if (start.isRun() || begin < place) {
      copies[place].buffers.push_back(buffer);
      if (start.isRun())
        copyEnds[begin] = place;
    }
    if (step.kind != Kind::Wait)
      starts[buffer] = {step, place};
  }
}

std::optional<size_t> StageCutter::findReused(BufferId buffer,
                                              size_t step) const {
  for (solver::Lifetime lifetime : reused.lookup(buffer))
    if (lifetime.first < step && step <= lifetime.last)
      return lifetime.first;
  return std::nullopt;
}

bool StageCutter::needsReusedInput(size_t step, size_t begin) const {
  std::optional<size_t> previous = previousRuns[step];
  return previous &&
         llvm::all_of(getInstruction(step).inputs, [&](solver::Input input) {
           const Buffer &buffer = graph.buffers[input.value];
           if (!buffer.isComputed() || !canPass(buffer))
             return true;
           std::optional<size_t> computed = findReused(input.value, begin);
           return computed && *computed < *previous;
         });
}

bool StageCutter::hasResultOf(size_t step, int64_t bytes) const {
  return llvm::any_of(getInstruction(step).results, [&](BufferId result) {
    return graph.buffers[result].size >= bytes;
  });
}

bool StageCutter::isFill(size_t step) const {
  const Instruction &instruction = getInstruction(step);
  // XLA takes the fill of a stack on the host for a mere allocation.
  if (llvm::any_of(instruction.results, [&](BufferId result) {
        return graph.buffers[result].space == MemorySpace::Host;
      }))
    return false;
  if (OpModel::get(instruction.root).getFillValue(instruction.root))
    return true;
  auto isSplat = [&](solver::Input input) {
    Operation *op = graph.buffers[input.value].value.getDefiningOp();
    return op && (getTraits(op).kind == OpKind::Splat ||
                  getTraits(op).kind == OpKind::Placeholder);
  };

  return llvm::all_of(instruction.inputs, isSplat) &&
         hasResultOf(step, habits.leastPinnedFillBytes);
}

bool StageCutter::mustWaitFor(size_t step,
                              const DenseSet<InstructionId> &others) const {
  return habits.reorders && hasResultOf(step, temporaryBytes / 256) &&
         llvm::any_of(getInstruction(step).after, [&](InstructionId earlier) {
           return others.contains(earlier) &&
                  getTraits(graph.instructions[earlier].root).kind !=
                      OpKind::Barrier;
         });
}

bool StageCutter::readsPartialSum(size_t step,
                                  const DenseSet<InstructionId> &among) const {
  return llvm::any_of(getInstruction(step).inputs, [&](solver::Input input) {
    const Buffer &buffer = graph.buffers[input.value];
    return buffer.isComputed() && among.contains(buffer.producer) &&
           graph.instructions[buffer.producer].isPartialSum;
  });
}

void StageCutter::findCuts() {
  DenseSet<InstructionId> inStage;
  unsigned numKernels = 0;
  auto needsBarrier = [&](size_t place) {
    auto found = copies.find(place);
    return found != copies.end() &&
           !(found->second.buffers.empty() &&
             found->second.hostCopies.empty() && found->second.fetches.empty());
  };
  for (size_t step = 0; step < plan.size(); ++step) {
    OpKind kind = getTraits(getInstruction(step).root).kind;
    bool isKernel = habits.reorders && kind == OpKind::Kernel &&
                    !getInstruction(step).copies;
    if (step == 0 || needsBarrier(step) ||
        (habits.reorders && startsFetch(step) && !startsFetch(step - 1)) ||
        (isClone(step) && !isClone(step - 1)) ||
        inStage.contains(plan[step].node) ||
        (isFill(step) && !isFill(step - 1)) || mustWaitFor(step, inStage) ||
        (isKernel && numKernels >= kKernelsPerStage) ||
        (getInstruction(step - 1).isPartialSum &&
         (!getInstruction(step).isPartialSum ||
          readsPartialSum(step, inStage))) ||
        (habits.reorders &&
         isHeldBack(graph, getInstruction(step - 1), temporaryBytes)) ||
        (habits.reorders && hasResultOf(step - 1, temporaryBytes / 8))) {
      stages.emplace_back().begin = step;
      inStage.clear();
      numKernels = 0;
    }
    inStage.insert(plan[step].node);
    numKernels += isKernel;
    stages.back().end = step + 1;
    if (auto found = copies.find(step + 1); found != copies.end())
      llvm::append_range(stages.back().stores, found->second.stores);
  }
  if (needsBarrier(plan.size())) {
    Stage &last = stages.emplace_back();
    last.begin = last.end = plan.size();
  }
}

SmallVector<Value> StageCutter::findHandles(size_t step, size_t begin) const {
  const Instruction &instruction = getInstruction(step);
  llvm::SmallSetVector<Value, 2> handles;
  if (startsFetch(step)) {
    for (solver::Input input : instruction.inputs)
      if (const Buffer &buffer = graph.buffers[input.value];
          pinsAll(begin) && buffer.space == MemorySpace::Host)
        return {buffer.value};
    return {};
  }
  bool isOnDevice = llvm::all_of(instruction.results, [&](BufferId result) {
    return graph.buffers[result].space == MemorySpace::Device;
  });
  bool isHeld =
      isClone(step) || isFill(step) ||
      (pinsAll(begin) && isOnDevice && hasResultOf(step, kLeastHiddenBytes));
  if (Value fill =
          OpModel::get(instruction.root).getFillValue(instruction.root))
    handles.insert(fill);
  else if (needsReusedInput(step, begin) ||
           (isHeld && !readsPassingBuffer(graph, instruction)))
    if (Value handle = findHandle(graph, instruction))
      handles.insert(handle);
  if (isClone(step))
    handles.insert_range(getFusedArguments(graph, instruction));
  return {handles.begin(), handles.end()};
}

void StageCutter::addAnchors(BufferSet &operands, size_t previousBegin,
                             size_t begin) const {
  for (size_t step = begin; step-- > previousBegin;) {
    // To pass the result of a copy would end it.
    if (copyEnds.lookup(step) > begin)
      continue;
    bool found = false;
    for (const solver::Lifetime &lifetime : results[step]) {
      const Buffer &buffer = graph.buffers[lifetime.value];
      if (lifetime.last < begin || !isa<TensorType>(buffer.value.getType()) ||
          !canPass(buffer) || findReused(lifetime.value, begin))
        continue;
      operands.insert(lifetime.value);
      found = true;
    }
    if (found && !pinsAll(begin))
      return;
  }
}

void StageCutter::collectOperands(Stage &stage, size_t previousBegin) {
  BufferSet operands;
  DenseSet<BufferId> madeHere;
  if (auto found = copies.find(stage.begin); found != copies.end()) {
    operands.insert_range(found->second.buffers);
    stage.hostCopies = found->second.hostCopies;
    stage.fetches = found->second.fetches;
    madeHere.insert_range(stage.fetches);
  }
  for (size_t step = stage.begin; step < stage.end; ++step) {
    SmallVector<Value> handles = findHandles(step, stage.begin);
    for (Value handle : handles)
      stage.handles.emplace_back(step, handle);
    bool passesReused = handles.empty() && !startsFetch(step) &&
                        needsReusedInput(step, stage.begin);
    for (solver::Input input : getInstruction(step).inputs) {
      const Buffer &buffer = graph.buffers[input.value];
      if ((pinsAll(stage.begin) || isClone(step)) && buffer.isComputed() &&
          canPass(buffer) && !madeHere.contains(input.value) &&
          (passesReused || !findReused(input.value, stage.begin)))
        operands.insert(input.value);
    }
    madeHere.insert_range(getInstruction(step).results);
  }
  for (size_t step = previousBegin; step < stage.begin; ++step)
    if (getInstruction(step).isPartialSum)
      for (const solver::Lifetime &lifetime : results[step])
        if (lifetime.last >= stage.begin &&
            canPass(graph.buffers[lifetime.value]))
          operands.insert(lifetime.value);
  if (pinsAll(stage.begin) || !operands.empty() || !stage.handles.empty())
    addAnchors(operands, previousBegin, stage.begin);
  stage.buffers.assign(operands.begin(), operands.end());
}

void StageCutter::linkBarriers() {
  // Of the buffers so far, the smallest of those that live longest.
  std::optional<solver::Lifetime> thread;
  auto rank = [&](const solver::Lifetime &lifetime) {
    return std::pair(lifetime.last, -graph.buffers[lifetime.value].size);
  };
  size_t step = 0;
  for (auto [stage, next] : llvm::zip(stages, llvm::drop_begin(stages))) {
    for (; step < stage.begin; ++step)
      for (const solver::Lifetime &lifetime : results[step])
        if (canPass(graph.buffers[lifetime.value]) &&
            !getInstruction(step).copies &&
            !findReused(lifetime.value, step + 1) &&
            (!thread || rank(lifetime) > rank(*thread)))
          thread = lifetime;
    if (!thread || thread->last < next.begin)
      continue;
    for (Stage *either : {&stage, &next})
      if (!llvm::is_contained(either->buffers, thread->value))
        either->buffers.push_back(thread->value);
  }
}

std::vector<Stage> StageCutter::run() {
  findCuts();
  size_t previousBegin = 0;
  for (Stage &stage : stages) {
    collectOperands(stage, previousBegin);
    previousBegin = stage.begin;
  }
  if (habits.reorders && !copies.empty())
    linkBarriers();
  return std::move(stages);
}

std::vector<Stage> ebb::cutIntoStages(const InstructionGraph &graph,
                                      const solver::Problem &problem,
                                      const solver::Plan &plan,
                                      const Habits &habits) {
  return StageCutter(graph, problem, plan, habits).run();
}
