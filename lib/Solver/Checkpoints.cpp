//===- Checkpoints.cpp - Plans that an expert would write -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Checkpoints.h"

#include "Solver/PlanCheck.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cmath>
#include <deque>
#include <numeric>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

namespace {
/// Where the checkpoints are.
struct Layout {
  /// The first step of each block, and the end of the last. The forward steps
  /// after that drop nothing.
  std::vector<size_t> bounds;
  /// This many blocks form a group, that many groups a larger one, and so on.
  /// Until a group is due, only its input is kept.
  size_t groupSize = SIZE_MAX;
  /// A value that costs more per byte than this is never dropped.
  double density = HUGE_VAL;

  /// Returns the end of the largest group that has the step at `position` and
  /// not the later one at `due`, or 0 if they are in one block.
  size_t findGroupEnd(size_t position, size_t due) const {
    auto findBlock = [&](size_t step) {
      return static_cast<size_t>(llvm::upper_bound(bounds, step) -
                                 bounds.begin() - 1);
    };
    size_t own = findBlock(position), other = findBlock(due), size = 1;
    if (own == other)
      return 0;
    while (own / size / groupSize != other / size / groupSize)
      size *= groupSize;
    return bounds[(own / size + 1) * size];
  }
};

/// The steps up to the peak of an order count as the forward pass, and the
/// others as the backward pass.
class CheckpointPlanner {
public:
  CheckpointPlanner(const Problem &problem, const Plan &start);

  /// Returns the bytes that the forward pass keeps for the backward pass.
  Bytes getSavedBytes() const { return savedBefore.back(); }
  /// Returns the cost per byte above which a share `kept` of those bytes lie.
  double findDensity(double kept) const;
  /// Returns the first step of each block, and the end of the last. A block
  /// saves at most `limit` bytes, unless it has only one step.
  std::vector<size_t> findBlocks(Bytes limit) const;
  Plan build(const Layout &layout) const;

private:
  Bytes getResultBytes(NodeId node) const;
  double getDensity(Step step) const {
    return static_cast<double>(
               problem.nodes[step.node].variants[step.variant].cost) /
           static_cast<double>(getResultBytes(step.node) + 1);
  }

  const Problem &problem;
  /// Runs each node once.
  Plan order;
  size_t numForward = 0;
  /// By node.
  std::vector<size_t> positions;
  /// By position: the last forward step that reads a result of the step, and
  /// the first step that must follow all its runs.
  std::vector<size_t> lastReads, deadlines;
  /// By position: whether only the backward pass needs the step.
  std::vector<bool> canWait;
  /// By position in the forward pass: the bytes that earlier steps save, and
  /// those that they pass to this forward step or a later one.
  std::vector<Bytes> savedBefore, passed;
};
} // namespace

CheckpointPlanner::CheckpointPlanner(const Problem &problem, const Plan &start)
    : problem(problem), positions(problem.nodes.size()),
      lastReads(problem.nodes.size()),
      deadlines(problem.nodes.size(), SIZE_MAX), canWait(problem.nodes.size()) {
  for (Step step : start) {
    if (step.kind == Step::Kind::Compute) {
      positions[step.node] = order.size();
      order.push_back(step);
    }
  }
  numForward = measure(problem, order).peakStep + 1;

  std::vector<bool> isOutput(order.size()), isSaved(order.size());
  for (ValueId output : problem.outputs)
    isOutput[positions[problem.values[output].producer]] = true;
  for (size_t position = order.size(); position-- > 0;) {
    const Node &node = problem.nodes[order[position].node];
    canWait[position] = position + 1 < numForward && isSaved[position] &&
                        lastReads[position] == 0 && !isOutput[position] &&
                        deadlines[position] == SIZE_MAX &&
                        (node.repeatable || node.isDecision);
    for (NodeId earlier : node.after)
      deadlines[positions[earlier]] = position;
    for (Input input : node.inputs) {
      size_t source = positions[problem.values[input.value].producer];
      if (position >= numForward || canWait[position])
        isSaved[source] = true;
      else
        lastReads[source] = std::max(lastReads[source], position);
    }
    if (isOutput[position])
      lastReads[position] = numForward;
  }

  savedBefore.resize(numForward + 1);
  passed.resize(numForward + 2);
  for (size_t position = 0; position < numForward; ++position) {
    Bytes bytes = getResultBytes(order[position].node);
    savedBefore[position + 1] =
        savedBefore[position] + (isSaved[position] ? bytes : 0);
    if (lastReads[position] > position && !isOutput[position]) {
      passed[position + 1] += bytes;
      passed[lastReads[position] + 1] -= bytes;
    }
  }
  std::partial_sum(passed.begin(), passed.end(), passed.begin());
}

Bytes CheckpointPlanner::getResultBytes(NodeId node) const {
  Bytes bytes = 0;
  for (ValueId result : problem.nodes[node].results)
    bytes += problem.values[result].size;
  return bytes;
}

double CheckpointPlanner::findDensity(double kept) const {
  std::vector<std::pair<double, Bytes>> steps;
  steps.reserve(numForward);
  for (size_t position = 0; position < numForward; ++position)
    steps.emplace_back(getDensity(order[position]),
                       savedBefore[position + 1] - savedBefore[position]);
  llvm::sort(steps, std::greater<>());
  double left = kept * static_cast<double>(getSavedBytes());
  for (auto [density, bytes] : steps) {
    left -= static_cast<double>(bytes);
    if (left < 0)
      return density;
  }
  return 0;
}

std::vector<size_t> CheckpointPlanner::findBlocks(Bytes limit) const {
  // For a block that starts at each position: the least sum of the bytes passed
  // into it and into the earlier blocks, and the start of the block before.
  std::vector<double> least(numForward + 1);
  std::vector<size_t> previous(numForward + 1);
  // The starts within reach, with rising `least`.
  std::deque<size_t> window = {0};
  for (size_t end = 1; end <= numForward; ++end) {
    while (window.size() > 1 &&
           savedBefore[end] - savedBefore[window.front()] > limit)
      window.pop_front();
    previous[end] = window.front();
    least[end] = least[previous[end]] + static_cast<double>(passed[end]);
    while (!window.empty() && least[window.back()] >= least[end])
      window.pop_back();
    window.push_back(end);
  }
  std::vector<size_t> bounds = {numForward};
  while (bounds.back() > 0)
    bounds.push_back(previous[bounds.back()]);
  std::reverse(bounds.begin(), bounds.end());
  return bounds;
}

Plan CheckpointPlanner::build(const Layout &layout) const {
  Plan plan;
  std::vector<bool> isMissing(order.size());
  // Runs a forward step on the way to the one at `due`.
  auto run = [&](size_t position, size_t due) {
    Step step = order[position];
    plan.push_back(step);
    isMissing[position] =
        problem.nodes[step.node].repeatable &&
        lastReads[position] < layout.findGroupEnd(position, due) &&
        getResultBytes(step.node) > 0 && getDensity(step) <= layout.density;
  };
  size_t end = layout.bounds.back();
  for (size_t position = 0; position < end; ++position) {
    if (canWait[position])
      isMissing[position] = true;
    else
      run(position, end);
  }
  for (size_t position = end; position < order.size(); ++position) {
    llvm::SmallVector<size_t> steps = {position};
    for (size_t next = 0; next < steps.size(); ++next) {
      for (Input input : problem.nodes[order[steps[next]].node].inputs) {
        size_t source = positions[problem.values[input.value].producer];
        if (isMissing[source] && deadlines[source] >= position &&
            (position >= numForward || canWait[source])) {
          isMissing[source] = false;
          steps.push_back(source);
        }
      }
    }
    llvm::sort(steps);
    steps.pop_back();
    for (size_t step : steps)
      run(step, steps.back());
    plan.push_back(order[position]);
    if (plan.size() > 8 * order.size())
      return order;
  }
  assignKinds(problem, plan);
  return plan;
}

Solution solver::planCheckpoints(const Problem &problem, const Task &task) {
  CheckpointPlanner planner(problem, task.start);
  Measurement start = measure(problem, task.start);
  Solution best = {task.start, start.peak, start.cost};
  Layout bestLayout;
  // Returns whether the plan is within the budget.
  auto consider = [&](const Layout &layout) {
    Plan plan = planner.build(layout);
    Measurement found = measure(problem, plan);
    if (found.cost <= task.options.maxCost &&
        task.rank(found.peak, found.cost) < task.rank(best.peak, best.cost)) {
      best = {std::move(plan), found.peak, found.cost};
      bestLayout = layout;
    }
    return found.peak <= task.budget;
  };

  std::vector<size_t> finest;
  for (Bytes limit = planner.getSavedBytes() / 2; limit > 0; limit /= 2) {
    std::vector<size_t> bounds = planner.findBlocks(limit);
    // The last block is needed at once.
    bounds.pop_back();
    if (bounds.size() == finest.size() && limit < planner.getSavedBytes() / 64)
      break;
    finest = bounds;
    // Each level of groups runs the forward pass once more.
    auto numBlocks = static_cast<double>(bounds.size());
    for (int numLevels = 1; numLevels <= 6; ++numLevels) {
      size_t groupSize = 2;
      while (std::pow(groupSize, numLevels) < numBlocks)
        ++groupSize;
      if (groupSize < 4 || consider({bounds, groupSize}) ||
          best.peak <= task.budget)
        break;
    }
  }
  if (bestLayout.bounds.empty() || !(best.peak <= task.budget))
    return best;

  // Room to spare goes to the costliest values, and then to the last blocks.
  const Layout outline = bestLayout;
  for (double kept : {0.0, 0.05, 0.1, 0.2, 0.4, 0.7}) {
    double density = planner.findDensity(kept);
    if (!consider({outline.bounds, outline.groupSize, density}))
      break;
    auto counts = llvm::seq<size_t>(1, outline.bounds.size());
    (void)llvm::partition_point(counts, [&](size_t count) {
      return !consider({llvm::ArrayRef(outline.bounds).take_front(count),
                        outline.groupSize, density});
    });
  }
  return best;
}
