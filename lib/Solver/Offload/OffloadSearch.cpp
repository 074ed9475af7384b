//===- OffloadSearch.cpp - Weighs copies against runs ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// What a copy costs depends on all the others and on the work around it, so the
// annealer cannot price one on its own. Instead it plans the runs for more
// memory than there is, which makes it keep the values that are dearest to
// recompute, and copies take the plan down to the budget. A few such budgets
// are tried.
//
//===----------------------------------------------------------------------===//

#include "Solver/Offload/OffloadSearch.h"

#include "Solver/GreedyOrder.h"
#include "Solver/Offload/ExactCopies.h"
#include "Solver/Offload/GapPicker.h"
#include "Solver/PlanCheck.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

/// Returns `problem` with ordinary nodes in place of its copy nodes. They cost
/// little while the link has time to spare.
static Problem hideCopyNodes(Problem problem) {
  Cost linkCost = 0;
  for (const Node &node : problem.nodes)
    if (node.copies == Direction::FromHost)
      linkCost += node.variants[0].cost;
  double share = std::clamp(2 * static_cast<double>(linkCost) /
                                static_cast<double>(getLeastCost(problem) + 1),
                            1.0 / 16, 1.0);
  for (Node &node : problem.nodes)
    if (std::exchange(node.copies, std::nullopt))
      node.variants[0].cost = scaleCost(node.variants[0].cost, share);
  return problem;
}

/// Moves each update of a value on the host to just after its other inputs, as
/// that of an optimizer's state to its gradient. It takes a fetch, the update
/// and a store to free any memory, and the annealer moves one step at a time.
static Plan hastenUpdates(const Problem &problem, const Plan &runs) {
  std::vector<unsigned> numRuns(problem.nodes.size());
  for (Step step : runs)
    ++numRuns[step.node];

  // Orders the steps as if those values were in the device's memory all along.
  Problem resident = problem;
  Plan early, rest;
  for (Step step : runs) {
    const Node &node = problem.nodes[step.node];
    bool isReady = node.copies == Direction::FromHost && node.inputs.empty() &&
                   node.after.empty() && numRuns[step.node] == 1;
    (isReady ? early : rest).push_back(step);
    for (Input input : node.inputs) {
      Value &stored = resident.values[input.value];
      if (node.copies == Direction::ToHost && numRuns[stored.producer] == 1) {
        stored.size = 0;
        resident.nodes[stored.producer].repeatable = false;
      }
    }
  }
  llvm::append_range(early, rest);

  // Each fetch then goes back to the step that needs it.
  Plan plan;
  llvm::MapVector<NodeId, std::optional<Step>> waiting;
  auto need = [&](NodeId node) {
    if (auto *found = waiting.find(node);
        found != waiting.end() && found->second)
      plan.push_back(*std::exchange(found->second, std::nullopt));
  };
  for (Step step : hastenFreeSteps(resident, early)) {
    const Node &node = problem.nodes[step.node];
    need(step.node);
    llvm::for_each(node.after, need);
    for (Input input : node.inputs)
      need(problem.values[input.value].producer);
    if (node.copies == Direction::FromHost && node.inputs.empty())
      waiting[step.node] = step;
    else
      plan.push_back(step);
  }
  for (NodeId node : llvm::make_first_range(waiting))
    need(node);
  // An update may raise the peak a little, but recomputing can then go far
  // lower.
  Measurement before = measure(problem, runs), after = measure(problem, plan);
  auto getArea = [&](const Measurement &measured) {
    double area = 0;
    for (Bytes bytes : measured.memory)
      area += static_cast<double>(bytes - problem.resident);
    return area;
  };
  return after.peak <= before.peak || getArea(after) < 0.95 * getArea(before)
             ? plan
             : runs;
}

static Cost sumWaits(const Problem &problem, const Plan &plan) {
  return llvm::sum_of(measure(problem, plan).waits);
}

namespace {

class OffloadSearch {
public:
  OffloadSearch(const Problem &problem, const Task &task)
      : problem(problem), task(task), onDevice(hideCopyNodes(problem)),
        start(getRuns(task.start)) {
    if (task.options.reorder && hasCopyNodes(problem))
      start = hastenUpdates(problem, start);
  }

  Solution run();

private:
  /// Plans the runs for `budget`, and adds copies for the task's own budget.
  /// Keeps the result if it is the best so far.
  Solution tryBudget(std::optional<Bytes> budget, double effort);
  void keepIfBest(const Solution &solution);
  void tryLooserBudgets(Bytes deviceOnlyPeak);

  const Problem &problem;
  const Task &task;
  Problem onDevice;
  Plan start;
  std::optional<Solution> best;
  /// The runs of the last `tryBudget`.
  Solution runs;
  size_t numMoves = 0;
};

} // namespace

void OffloadSearch::keepIfBest(const Solution &solution) {
  if (!best || (solution.cost <= std::max(task.options.maxCost, best->cost) &&
                task.rank(solution.peak, solution.cost) <
                    task.rank(best->peak, best->cost)))
    best = solution;
}

Solution OffloadSearch::tryBudget(std::optional<Bytes> budget, double effort) {
  Task looser = {start, budget, task.options};
  looser.options.effort *= effort;
  runs = solveOnDevice(onDevice, looser);
  numMoves += runs.numMoves;
  Solution solution = addCopies(problem, runs.plan, task);
  solution.limitedByCost |= runs.limitedByCost;
  keepIfBest(solution);
  return solution;
}

void OffloadSearch::tryLooserBudgets(Bytes deviceOnlyPeak) {
  Bytes budget = *task.budget;
  Bytes most = std::min(
      task.options.hostBudget - best->hostPeak + (deviceOnlyPeak - best->peak),
      measure(problem, getListedOrder(problem)).peak - budget);
  // A gradient's forward half is a third of its time, and hides the stores.
  Bytes extra = scaleCost(getLeastCost(problem), problem.link.bytesPerCost / 3);
  Bytes low = std::max<Bytes>(deviceOnlyPeak - budget, 0), high = most;
  for (int round = 0; round < 3 && low < high; ++round) {
    if (best->peak <= budget && best->cost <= getLeastCost(problem))
      return;
    extra = std::clamp(extra, low + 1, high);
    Solution solution = tryBudget(budget + extra, 0.5);
    // Copies pay up to about where the plan starts to wait for them.
    bool isTooMuch = solution.peak > budget ||
                     sumWaits(problem, solution.plan) >
                         (solution.cost - getLeastCost(problem)) / 8;
    (isTooMuch ? high : low) = extra;
    extra = isTooMuch ? low + (extra - low) / 2
                      : std::min(2 * extra, extra + (high - extra + 1) / 2);
  }
}

Solution OffloadSearch::run() {
  tryBudget(task.budget, 1);
  bool canOffload =
      task.options.hostBudget > 0 && problem.link.bytesPerCost > 0 &&
      llvm::any_of(problem.values, [](Value any) { return any.canOffload; });
  if (canOffload && task.budget) {
    tryLooserBudgets(runs.peak);
  } else if (canOffload) {
    // Copies alone may reach as low, and in less time.
    keepIfBest(addCopies(problem, start, task));
  }
  if (canOffload)
    improveCopiesExactly(problem, task, *best);
  best->numMoves = numMoves;
  return std::move(*best);
}

Solution solver::solveWithCopies(const Problem &problem, const Task &task) {
  return OffloadSearch(problem, task).run();
}
