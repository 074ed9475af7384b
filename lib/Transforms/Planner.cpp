//===- Planner.cpp - Plans all computations of a module -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Planner.h"

#include "Transforms/Stages.h"

using namespace mlir;
using namespace mlir::ebb;
using solver::Solution;

Planner::Planner(const PeakMemory &memory, PlannerOptions options,
                 ArrayRef<LoopMenu> loopMenus)
    : memory(memory), options(options) {
  ArrayRef<Computation> computations = memory.getContexts().getComputations();
  // A callee that is a small part of the peak is not worth any search.
  int64_t worthwhile = (memory.getPeak() - memory.getResidentBytes()) / 256;
  auto getsMenu = [&](const Computation &computation) {
    return computation.isPlannable() && !computation.sites.empty() &&
           memory.getSchedule(computation.block).measurement.peak > worthwhile;
  };
  double numNodes = 0;
  for (const Computation &computation : computations)
    if (getsMenu(computation))
      numNodes += static_cast<double>(
          memory.getSchedule(computation.block).order.size());
  calleeEffort = std::min(1.0, 1000 / (numNodes + 1));

  units.resize(computations.size());
  for (auto [computation, unit] : llvm::zip_equal(computations, units)) {
    if (!computation.sequential)
      continue;
    const Schedule &schedule = memory.getSchedule(computation.block);
    unit.problem = schedule.problem;
    for (auto [node, instruction] :
         llvm::zip_equal(unit.problem.nodes, schedule.graph.instructions))
      node.repeatable &= canHideClone(schedule.graph, instruction);
    addVariants(schedule, unit.problem);
    for (const LoopMenu &menu : loopMenus)
      if (menu.pair.forward.op->getBlock() == computation.block)
        addToProblem(menu, schedule.graph, unit.problem);
    unit.menu.push_back(
        {schedule.order, schedule.measurement.peak, schedule.measurement.cost});
    if (getsMenu(computation))
      extendMenu(unit);
  }
}

/// Returns the cheapest of `menu` within `budget`, or else the smallest.
static const Solution &pick(ArrayRef<Solution> menu, int64_t budget) {
  return *llvm::min_element(menu, [&](const Solution &a, const Solution &b) {
    return std::pair(std::max(a.peak, budget), a.cost) <
           std::pair(std::max(b.peak, budget), b.cost);
  });
}

void Planner::addVariants(const Schedule &schedule, solver::Problem &problem) {
  for (auto [node, instruction] :
       llvm::zip_equal(problem.nodes, schedule.graph.instructions)) {
    CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
    SmallVector<int64_t> budgets;
    for (Block *callee : use.blocks)
      for (const Solution &solution : getUnit(callee).menu)
        budgets.push_back(solution.peak);
    llvm::sort(budgets, std::greater<>());
    for (int64_t budget : budgets) {
      auto callees = llvm::map_to_vector(use.blocks, [&](Block *callee) {
        const Solution &solution = pick(getUnit(callee).menu, budget);
        return solver::Variant{solution.peak, solution.cost};
      });
      solver::Variant variant =
          PeakMemory::getVariant(instruction, use, callees);
      if (variant.workspace < node.variants.back().workspace)
        node.variants.push_back(variant);
    }
  }
}

solver::SearchOptions Planner::getSearchOptions(const Unit &unit,
                                                double effort) const {
  solver::SearchOptions search;
  solver::Cost present = unit.menu[0].cost;
  solver::Cost base = &unit == &units.back() ? options.baseCost : present;
  search.maxCost = std::max(solver::scaleCost(base, options.maxWork), present);
  search.reorder = options.reorder;
  search.recompute = options.recompute;
  search.effort = effort * options.effort;
  MLIRContext *context = memory.getContexts().getEntry().getContext();
  if (context->isMultithreadingEnabled())
    search.threads = &context->getThreadPool();
  search.progress = options.progress;
  return search;
}

void Planner::extendMenu(Unit &unit) {
  solver::SearchOptions search = getSearchOptions(unit, calleeEffort / 2);
  Solution present = unit.menu.front();
  Solution least = solver::minimizePeak(unit.problem, present.plan, search);
  if (least.peak >= present.peak)
    return;
  if (least.cost > present.cost) {
    search.effort /= 2;
    for (int64_t quarters : {3, 2, 1})
      unit.menu.push_back(solver::minimizeCost(
          unit.problem, present.plan,
          least.peak + (present.peak - least.peak) / 4 * quarters, search));
  }
  unit.menu.push_back(std::move(least));
}

Solution Planner::planCallee(const Unit &unit, int64_t budget) const {
  const Solution &known = pick(unit.menu, budget);
  if (known.cost <= unit.menu.front().cost || known.peak >= budget)
    return known;
  return solver::minimizeCost(unit.problem, known.plan, budget,
                              getSearchOptions(unit, calleeEffort));
}

ModulePlan Planner::planAll(solver::Task task) {
  ModulePlan result;
  result.entry = solver::solve(getEntryProblem(), task);
  result.task = std::move(task);
  DenseMap<Block *, int64_t> budgets;
  budgets[memory.getContexts().getEntryBlock()] =
      std::max(result.task.budget.value_or(0), result.entry.peak);

  // Callers come first, so all the sites of a callee are known by its turn.
  for (const Computation &computation :
       llvm::reverse(memory.getContexts().getComputations())) {
    auto found = budgets.find(computation.block);
    if (found == budgets.end())
      continue;
    int64_t limit = found->second;
    const Unit &unit = getUnit(computation.block);
    bool isEntry = computation.sites.empty();
    if (!isEntry && (unit.menu.size() == 1 || unit.menu[0].peak <= limit))
      continue;
    solver::Plan plan =
        isEntry ? result.entry.plan : planCallee(unit, limit).plan;

    const InstructionGraph &graph = memory.getSchedule(computation.block).graph;
    solver::Measurement measured = solver::measure(unit.problem, plan);
    for (auto [step, inUse] : llvm::zip_equal(plan, measured.memory)) {
      const Instruction &instruction = graph.instructions[step.node];
      CalleeUse use = memory.getCalleeUse(graph, instruction);
      int64_t workspace =
          unit.problem.nodes[step.node].variants[step.variant].workspace;
      int64_t left = std::max<int64_t>(limit - inUse, 0) + workspace -
                     instruction.workspace + use.overlap;
      for (Block *callee : use.blocks) {
        int64_t &tightest = budgets.try_emplace(callee, left).first->second;
        tightest = std::min(tightest, left);
      }
    }
    result.parts[computation.block] = {&unit.problem, std::move(plan)};
  }
  return result;
}

ModulePlan Planner::planWithin(int64_t budget, const ModulePlan *start) {
  const Unit &entry = units.back();
  return planAll({start ? start->entry.plan : entry.menu[0].plan, budget,
                  getSearchOptions(entry, start ? 0.4 : 1)});
}

ModulePlan Planner::planLeastPeak() {
  const Unit &entry = units.back();
  return planAll(
      {entry.menu[0].plan, std::nullopt, getSearchOptions(entry, 1)});
}

int64_t Planner::getAim(int64_t budget) const {
  // XLA's heap has gaps, and it makes small copies. Both grow with the many
  // buffers that a plan keeps, and not with the few that any plan needs.
  constexpr int64_t kPartsPerUnused = 32;
  if (memory.getTarget() != Target::XLA)
    return budget;
  return budget -
         std::max<int64_t>(budget - getLowerBound(), 0) / kPartsPerUnused;
}
