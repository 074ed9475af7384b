//===- Planner.cpp - Plans all computations of a module -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Planner.h"

#include "Analysis/Copies.h"
#include "Fit/BarrierOperands.h"
#include "Fit/Stages.h"
#include "Solver/Offload/GapPicker.h"

using namespace mlir;
using namespace mlir::ebb;
using solver::Solution;

static int64_t getLargestSize(const solver::Problem &problem) {
  int64_t largest = 0;
  for (const solver::Value &value : problem.values)
    largest = std::max(largest, value.size);
  return largest;
}

/// Says which values of `problem` may go to the host, and how fast.
static void allowOffloading(const InstructionGraph &graph,
                            const Machine &machine, solver::Problem &problem) {
  problem.link = getHostLink(machine);
  for (auto [buffer, value] : llvm::zip_equal(graph.buffers, problem.values))
    value.canOffload = value.size > 0 && !buffer.isScratch &&
                       !buffer.isUnreduced &&
                       !graph.instructions[buffer.producer].copies &&
                       canCopyToHost(buffer.value.getType());
}

static solver::Variant getFigures(const Solution &solution) {
  return {solution.peak, solution.cost, /*held=*/0, solution.hostPeak};
}

Planner::Planner(const PeakMemory &memory, PlannerOptions options,
                 ArrayRef<const Alternatives *> alternatives,
                 const DenseSet<Block *> &fixed)
    : memory(memory), options(options) {
  ArrayRef<Computation> computations = memory.getContexts().getComputations();
  DenseSet<Block *> hasAlternatives;
  for (const Alternatives *part : alternatives)
    for (Operation *op = part->getOp(); op; op = op->getParentOp())
      hasAlternatives.insert(op->getBlock());

  // A callee that is a small part of the peak is not worth any search.
  int64_t worthwhile = (memory.getPeak() - memory.getResidentBytes()) / 256;
  auto getsPlans = [&](const Computation &computation) {
    return computation.isPlannable() && !computation.sites.empty() &&
           !fixed.contains(computation.block) &&
           (memory.getSchedule(computation.block).measurement.peak >
                worthwhile ||
            hasAlternatives.contains(computation.block));
  };
  double numNodes = 0;
  for (const Computation &computation : computations)
    if (getsPlans(computation))
      numNodes += static_cast<double>(
          memory.getSchedule(computation.block).order.size());
  calleeEffort = std::min(1.0, 1000 / (numNodes + 1));

  subproblems.resize(computations.size());
  for (auto [computation, sub] : llvm::zip_equal(computations, subproblems)) {
    if (!computation.sequential)
      continue;
    const Schedule &schedule = memory.getSchedule(computation.block);
    sub.problem = schedule.problem;
    for (auto [node, instruction] :
         llvm::zip_equal(sub.problem.nodes, schedule.graph.instructions))
      node.repeatable &= canHideClone(schedule.graph, instruction);
    if (options.getHostRoom(memory) > 0)
      allowOffloading(schedule.graph, memory.getMachine(), sub.problem);
    addVariants(schedule, sub.problem);
    for (const Alternatives *part : alternatives)
      if (part->getOp()->getBlock() == computation.block)
        part->addAlternatives(schedule.graph, sub.problem);

    // The first of some alternatives need not be what is written.
    solver::Measurement first = solver::measure(sub.problem, schedule.order);
    sub.plans.push_back({schedule.order, first.peak, first.cost});
    sub.hasCopies = solver::hasCopyNodes(sub.problem);
    if (sub.hasCopies && !computation.sites.empty())
      sub.plans.front() = solver::overlapCopies(sub.problem, schedule.order);
    for (const Instruction &instruction : schedule.graph.instructions)
      for (Block *callee :
           memory.getCalleeUse(schedule.graph, instruction).blocks)
        sub.hasCopies |= getSubproblem(callee).hasCopies;
    if (getsPlans(computation))
      addPlans(sub);
    // With no barrier to stop it, XLA may compute two large values in one
    // kernel.
    if (fixed.contains(computation.block) &&
        memory.getMachine().getHabits().reorders)
      sub.plans.front().peak +=
          std::min(first.peak / 3, getLargestSize(sub.problem));
  }
}

/// Returns the cheapest of `plans` within `budget`, or else the smallest.
static const Solution &pick(ArrayRef<Solution> plans, int64_t budget) {
  return *llvm::min_element(plans, [&](const Solution &a, const Solution &b) {
    return std::pair(std::max(a.peak, budget), a.cost) <
           std::pair(std::max(b.peak, budget), b.cost);
  });
}

void Planner::addVariants(const Schedule &schedule, solver::Problem &problem) {
  for (auto [node, instruction] :
       llvm::zip_equal(problem.nodes, schedule.graph.instructions)) {
    CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
    node.variants.front() = PeakMemory::getVariant(
        instruction, use, llvm::map_to_vector(use.blocks, [&](Block *callee) {
          return getFigures(getSubproblem(callee).plans.front());
        }));

    SmallVector<int64_t> budgets;
    for (Block *callee : use.blocks)
      for (const Solution &solution : getSubproblem(callee).plans)
        budgets.push_back(solution.peak);
    llvm::sort(budgets, std::greater<>());
    for (int64_t budget : budgets) {
      auto callees = llvm::map_to_vector(use.blocks, [&](Block *callee) {
        return getFigures(pick(getSubproblem(callee).plans, budget));
      });
      solver::Variant variant =
          PeakMemory::getVariant(instruction, use, callees);
      if (variant.workspace < node.variants.back().workspace)
        node.variants.push_back(variant);
    }
  }
}

solver::SearchOptions Planner::getSearchOptions(const Subproblem &sub,
                                                double effort) const {
  solver::SearchOptions search;
  solver::Cost present = sub.plans[0].cost;
  solver::Cost base = &sub == &subproblems.back() ? options.baseCost : present;
  search.maxCost = std::max(solver::scaleCost(base, options.maxWork), present);
  search.hostBudget = options.getHostRoom(memory);
  search.reorder = options.reorder;
  search.recompute = options.recompute;
  search.effort = effort * options.effort;
  MLIRContext *context = memory.getContexts().getEntry().getContext();
  if (context->isMultithreadingEnabled())
    search.threads = &context->getThreadPool();
  search.progress = options.progress;
  return search;
}

void Planner::addPlans(Subproblem &sub) {
  solver::SearchOptions search = getSearchOptions(sub, calleeEffort / 2);
  // A caller adds up what its callees take on the host.
  search.hostBudget /= 2;
  Solution present = sub.plans.front();
  Solution least = solver::minimizePeak(sub.problem, present.plan, search);
  if (least.peak >= present.peak)
    return;
  if (least.cost > present.cost) {
    search.effort /= 2;
    for (int64_t quarters : {3, 2, 1})
      sub.plans.push_back(solver::minimizeCost(
          sub.problem, present.plan,
          least.peak + (present.peak - least.peak) / 4 * quarters, search));
  }
  sub.plans.push_back(std::move(least));
}

Solution Planner::planCallee(const Subproblem &sub, Room room) const {
  auto plans = llvm::filter_to_vector<0>(sub.plans, [&](const Solution &any) {
    return any.hostPeak <= room.host;
  });
  const Solution &known = pick(plans, room.device);
  if (known.cost <= sub.plans.front().cost || known.peak >= room.device)
    return known;
  solver::SearchOptions search = getSearchOptions(sub, calleeEffort);
  search.hostBudget = room.host;
  Solution found =
      solver::minimizeCost(sub.problem, known.plan, room.device, search);
  // The search starts from the runs alone, and may not find the same copies.
  return found.peak <= room.device && found.cost <= known.cost ? found : known;
}

ModulePlan Planner::plan(std::optional<int64_t> budget, const ModulePlan *start,
                         solver::Cost margin) {
  const Subproblem &entry = subproblems.back();
  ModulePlan result;
  result.task = {start ? start->entry.plan : entry.plans[0].plan, budget,
                 getSearchOptions(entry, start ? 0.4 : 1)};
  result.task.options.maxCost -= margin;
  result.entry = solver::solve(entry.problem, result.task);
  DenseMap<Block *, Room> budgets;
  budgets[memory.getContexts().getEntryBlock()] = {
      std::max(budget.value_or(0), result.entry.peak),
      options.getHostRoom(memory)};

  // Callers come first, so all the sites of a callee are known by its turn.
  for (const Computation &computation :
       llvm::reverse(memory.getContexts().getComputations())) {
    auto found = budgets.find(computation.block);
    if (found == budgets.end())
      continue;
    Room room = found->second;
    int64_t limit = room.device;
    const Subproblem &sub = getSubproblem(computation.block);
    bool isEntry = computation.sites.empty();
    const InstructionGraph &graph = memory.getSchedule(computation.block).graph;
    bool needsBarriers =
        memory.getMachine().getHabits().reorders &&
        llvm::any_of(graph.instructions, [&](const Instruction &instruction) {
          return isHeldBack(graph, instruction, limit);
        });
    if (!isEntry && !needsBarriers && !sub.hasCopies &&
        (sub.plans.size() == 1 || sub.plans[0].peak <= limit))
      continue;
    solver::Plan plan =
        isEntry ? result.entry.plan : planCallee(sub, room).plan;

    solver::Measurement measured = solver::measure(sub.problem, plan);
    for (auto [index, step] : llvm::enumerate(plan)) {
      if (!step.isRun())
        continue;
      const Instruction &instruction = graph.instructions[step.node];
      CalleeUse use = memory.getCalleeUse(graph, instruction);
      solver::Variant variant =
          sub.problem.nodes[step.node].variants[step.variant];
      int64_t onHost =
          measured.hostMemory.empty() ? 0 : measured.hostMemory[index];
      Room left = {std::max<int64_t>(limit - measured.memory[index], 0) +
                       variant.workspace - instruction.workspace + use.overlap,
                   std::max<int64_t>(room.host - onHost, 0) + variant.host};
      for (Block *callee : use.blocks) {
        Room &tightest = budgets.try_emplace(callee, left).first->second;
        tightest = {std::min(tightest.device, left.device),
                    std::min(tightest.host, left.host)};
      }
    }
    result.parts[computation.block] = {&sub.problem, solver::getRuns(plan),
                                       plan};
  }
  return result;
}

SmallVector<unsigned, 1> Planner::getVariants(const ModulePlan &plan,
                                              Operation *root) const {
  const auto *part = plan.parts.find(root->getBlock());
  if (part == plan.parts.end())
    return {0};
  InstructionId id =
      memory.getSchedule(root->getBlock()).graph.findInstruction(root);
  SmallVector<unsigned, 1> variants;
  for (solver::Step step : part->second.steps)
    if (step.node == id)
      variants.push_back(step.variant);
  return variants;
}

solver::Cost Planner::getCost(const ModulePlan &plan) const {
  DenseMap<Block *, solver::Cost> costs;
  for (const auto &[block, part] : llvm::reverse(plan.parts)) {
    const InstructionGraph &graph = memory.getSchedule(block).graph;
    solver::Cost sum = solver::measure(*part.problem, part.withCopies).cost;
    for (solver::Step step : part.steps) {
      const Instruction &instruction = graph.instructions[step.node];
      CalleeUse use = memory.getCalleeUse(graph, instruction);
      solver::Variant variant =
          part.problem->nodes[step.node].variants[step.variant];
      sum -= variant.cost;
      if (llvm::any_of(use.blocks,
                       [&](Block *any) { return costs.contains(any); }))
        variant = PeakMemory::getVariant(
            instruction, use,
            llvm::map_to_vector(use.blocks, [&](Block *callee) {
              return solver::Variant{
                  0, costs.lookup_or(
                         callee, memory.getSchedule(callee).measurement.cost)};
            }));
      sum += variant.cost;
    }
    costs[block] = sum;
  }
  return costs.at(memory.getContexts().getEntryBlock());
}

int64_t Planner::getAim(int64_t budget) const {
  // The waste grows with the many buffers that a plan keeps, and not with the
  // few that any plan needs.
  auto kept =
      static_cast<double>(std::max<int64_t>(budget - getLowerBound(), 0));
  return budget - static_cast<int64_t>(
                      kept * memory.getMachine().getHabits().wastedShare);
}
