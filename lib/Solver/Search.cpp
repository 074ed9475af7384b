//===- Search.cpp - Finds a plan within a budget --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Search.h"

#include "Solver/Annealer.h"
#include "Solver/Checkpoints.h"
#include "Solver/Exhaustive.h"
#include "Solver/GreedyOrder.h"
#include "Solver/Offload/OffloadSearch.h"
#include "Solver/PlanCheck.h"
#include "Solver/Progress.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

/// Anneals again from an expert's plan, if that comes close to `solution`.
static void improveByCheckpoints(const Problem &problem, const Task &task,
                                 Solution &solution) {
  Bytes peak = task.rank(solution.peak, solution.cost).first;
  Bytes slack = (peak - problem.resident) / 6;
  // Annealing takes off a little more cheaply than another level of blocks.
  Task looser = task;
  if (task.budget >= solution.peak)
    looser.budget = peak + slack;
  Solution seed = planCheckpoints(problem, looser);
  if (seed.plan == task.start || seed.peak > peak + slack ||
      (task.budget >= solution.peak &&
       seed.cost > solution.cost + solution.cost / 20))
    return;
  // On a vast problem, the moves that can be afforded change little.
  Solution refined =
      problem.nodes.size() > 50'000
          ? std::move(seed)
          : refine(problem, {seed.plan, task.budget, task.options});
  refined.numMoves = solution.numMoves += refined.numMoves;
  if (task.rank(refined.peak, refined.cost) <
      task.rank(solution.peak, solution.cost))
    solution = std::move(refined);
}

Solution solver::solveOnDevice(const Problem &problem, const Task &task) {
  if (Measurement start = measure(problem, task.start);
      task.rank(start.peak, start.cost) <=
      task.rank(getLowerBound(problem), getLeastCost(problem)))
    return {task.start, start.peak, start.cost};
  if (task.options.progress)
    task.options.progress->startSearch();
  Solution solution = anneal(problem, task);
  // A rough plan is not worth a second search, and a small one needs none.
  if (task.options.recompute && task.options.reorder &&
      task.options.effort >= 0.2 && problem.nodes.size() >= 200)
    improveByCheckpoints(problem, task, solution);
  improveExhaustively(problem, task, solution);
  if (task.options.reorder) {
    solution.plan = hastenFreeSteps(problem, solution.plan);
    solution.peak = measure(problem, solution.plan).peak;
  }
  return solution;
}

Solution solver::solve(const Problem &problem, const Task &task) {
  if (task.options.hostBudget > 0 || hasCopyNodes(problem))
    return solveWithCopies(problem, task);
  return solveOnDevice(problem,
                       {getRuns(task.start), task.budget, task.options});
}

Bytes solver::getLowerBound(const Problem &problem) {
  Bytes largest = 0;
  for (const Node &node : problem.nodes) {
    auto workspaces = llvm::map_range(
        node.variants, [](Variant any) { return any.workspace; });
    Bytes bytes = *llvm::min_element(workspaces) - node.inPlaceBytes;
    for (Input input : node.inputs)
      bytes += problem.values[input.value].size;
    for (ValueId result : node.results)
      bytes += problem.values[result].size;
    largest = std::max(largest, bytes);
  }
  return problem.resident + largest;
}

Cost solver::getLeastCost(const Problem &problem) {
  Cost cost = 0;
  for (const Node &node : problem.nodes)
    cost += node.copies ? 0 : node.getLeastCost();
  return cost;
}

llvm::Expected<double> solver::parseEffort(llvm::StringRef name) {
  if (name == "fast")
    return 0.25;
  if (name == "default")
    return 1;
  if (name == "high")
    return 8;
  return llvm::createStringError("unknown effort '" + name +
                                 "'; it is fast, default or high");
}
