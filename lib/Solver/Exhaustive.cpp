//===- Exhaustive.cpp - Finds the best plan of a tiny problem -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A* over the nodes that have run and the values that are held. A move runs a
// node or drops a value. What the nodes that have yet to run will cost at least
// is the heuristic, so a first run in the cheapest variant is free.

#include "Solver/Exhaustive.h"

#include "Solver/PlanCheck.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/bit.h"

#include <queue>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

static constexpr size_t kMaxNodes = 16, kMaxValues = 32;
/// Each of 12 nodes has yet to run, is held or is dropped: 3^12 states.
static constexpr double kMaxStates = 540'000;

namespace {
using Mask = uint32_t;

class ExactSearch {
public:
  ExactSearch(const Problem &problem, size_t maxStates);

  /// Returns the cheapest plan within both limits. Returns nothing if there is
  /// none, or if all calls together have run out of states.
  std::optional<Plan> findCheapest(Bytes peakLimit, Cost costLimit);

private:
  struct Masks {
    Mask inputs = 0, reusable = 0, results = 0;
    /// Sets of nodes, where the above are sets of values. The descendants
    /// include those that read this one indirectly.
    Mask after = 0, followers = 0, descendants = 0;
    Cost leastCost = 0;
  };

  struct State {
    Mask done, held;
    Cost cost;
    uint32_t parent;
    /// The step that led here. Unset if a value was dropped.
    std::optional<Step> step;
  };

  Bytes getSize(Mask values) const;
  /// The values that a node which has yet to run, or the exit, could need.
  Mask getUseful(Mask done) const;
  void reach(const State &state);
  void run(uint32_t from, NodeId id);
  void expand(uint32_t from);

  const Problem &problem;
  size_t statesLeft;
  std::vector<Masks> masks;
  /// Per value, its number among the results, which is its bit.
  std::vector<unsigned> bits;
  std::vector<Bytes> sizes;
  Mask outputs = 0, beforeExit = 0;

  Bytes maxPeak = 0;
  Cost maxCost = 0;
  std::vector<State> states;
  llvm::DenseMap<uint64_t, uint32_t> cheapest;
  /// The least cost first, and then the newest state, which is the deepest.
  std::priority_queue<std::pair<Cost, uint32_t>> open;
};
} // namespace

static Mask bit(unsigned index) { return Mask(1) << index; }

static uint64_t getKey(Mask done, Mask held) {
  return uint64_t(done) << 32 | held;
}

ExactSearch::ExactSearch(const Problem &problem, size_t maxStates)
    : problem(problem), statesLeft(maxStates), masks(problem.nodes.size()),
      bits(problem.values.size()) {
  for (auto [id, node] : llvm::enumerate(problem.nodes)) {
    for (ValueId result : node.results) {
      bits[result] = sizes.size();
      masks[id].results |= bit(bits[result]);
      sizes.push_back(problem.values[result].size);
    }
    for (Input input : node.inputs) {
      masks[id].inputs |= bit(bits[input.value]);
      if (input.reusable && node.inPlaceBytes > 0)
        masks[id].reusable |= bit(bits[input.value]);
    }
    for (NodeId earlier : node.after) {
      masks[id].after |= bit(earlier);
      masks[earlier].followers |= bit(id);
    }
    masks[id].leastCost = node.getLeastCost();
  }
  for (ValueId output : problem.outputs) {
    outputs |= bit(bits[output]);
    beforeExit |= bit(problem.values[output].producer);
  }
  for (NodeId id = masks.size(); id-- > 0;)
    for (Input input : problem.nodes[id].inputs)
      masks[problem.values[input.value].producer].descendants |=
          bit(id) | masks[id].descendants;
}

Bytes ExactSearch::getSize(Mask values) const {
  Bytes size = 0;
  for (; values; values &= values - 1)
    size += sizes[llvm::countr_zero(values)];
  return size;
}

Mask ExactSearch::getUseful(Mask done) const {
  Mask useful = outputs;
  for (const Masks &node : masks)
    if (node.descendants & (~done | beforeExit))
      useful |= node.results;
  return useful;
}

void ExactSearch::reach(const State &state) {
  if (state.cost > maxCost)
    return;
  auto [known, isNew] =
      cheapest.try_emplace(getKey(state.done, state.held), states.size());
  if (!isNew && states[known->second].cost <= state.cost)
    return;
  known->second = states.size();
  open.emplace(-state.cost, states.size());
  states.push_back(state);
}

void ExactSearch::run(uint32_t from, NodeId id) {
  const Node &node = problem.nodes[id];
  const Masks &mask = masks[id];
  State before = states[from];
  Mask done = before.done | bit(id), held = before.held | mask.results;
  Mask useful = getUseful(done);
  Bytes memory = problem.resident + getSize(held);
  Cost cost = before.cost - (before.done == done ? 0 : mask.leastCost);
  // Tries each set of the reusable inputs as those that die here.
  for (Mask dying = mask.reusable;; dying = (dying - 1) & mask.reusable) {
    Bytes saved = std::min(node.inPlaceBytes, getSize(dying));
    for (auto [index, variant] : llvm::enumerate(node.variants))
      if (memory + variant.workspace - saved <= maxPeak)
        reach({done, held & ~dying & useful, cost + variant.cost, from,
               Step{id, static_cast<uint32_t>(index)}});
    if (dying == 0)
      break;
  }
}

void ExactSearch::expand(uint32_t from) {
  State state = states[from];
  Mask wanted = getUseful(state.done) & ~state.held;
  for (Mask left = state.held; left; left &= left - 1)
    if (sizes[llvm::countr_zero(left)] > 0)
      reach({state.done, state.held & ~(left & -left), state.cost, from, {}});
  // Going backwards leaves the listed order on top.
  for (NodeId id = masks.size(); id-- > 0;) {
    const Masks &mask = masks[id];
    bool isWanted = !(state.done & bit(id)) ||
                    (problem.nodes[id].repeatable && mask.results & wanted);
    if (isWanted && !(mask.inputs & ~state.held) &&
        !(mask.after & ~state.done) && !(mask.followers & state.done))
      run(from, id);
  }
}

std::optional<Plan> ExactSearch::findCheapest(Bytes peakLimit, Cost costLimit) {
  maxPeak = peakLimit;
  maxCost = costLimit;
  states.clear();
  cheapest.clear();
  open = {};
  reach({0, 0, getLeastCost(problem), 0, {}});
  while (!open.empty() && statesLeft > 0) {
    uint32_t index = open.top().second;
    open.pop();
    const State &state = states[index];
    if (cheapest[getKey(state.done, state.held)] != index)
      continue;
    if (state.done != bit(masks.size()) - 1 || (outputs & ~state.held)) {
      --statesLeft;
      expand(index);
      continue;
    }
    Plan plan;
    for (; index != 0; index = states[index].parent)
      if (states[index].step)
        plan.push_back(*states[index].step);
    std::reverse(plan.begin(), plan.end());
    assignKinds(problem, plan);
    return plan;
  }
  return std::nullopt;
}

static bool isTiny(const Problem &problem) {
  size_t numResults = 0;
  for (const Node &node : problem.nodes) {
    numResults += node.results.size();
    auto numReusable =
        llvm::count_if(node.inputs, [](Input input) { return input.reusable; });
    if (node.partner || node.variants.size() > 8 || numReusable > 4 ||
        llvm::any_of(node.variants, [](Variant any) { return any.host > 0; }))
      return false;
  }
  return problem.nodes.size() <= kMaxNodes && numResults <= kMaxValues;
}

void solver::improveExhaustively(const Problem &problem, const Task &task,
                                 Solution &solution) {
  if (!task.options.reorder || !task.options.recompute || !isTiny(problem))
    return;
  Bytes goal = std::max(task.budget.value_or(0), getLowerBound(problem));
  auto improve = [&](ExactSearch &search, Bytes peak, Cost cost) {
    std::optional<Plan> plan = search.findCheapest(peak, cost);
    if (plan) {
      Measurement measured = measure(problem, *plan);
      solution.plan = std::move(*plan);
      solution.peak = measured.peak;
      solution.cost = measured.cost;
    }
    return plan.has_value();
  };
  // Each body of a loop gets several quick searches, and most are tiny.
  double effort = task.options.effort;
  auto maxStates = static_cast<size_t>(
      std::min(effort, effort * effort * effort) * kMaxStates);
  Cost maxCost = task.options.maxCost;
  ExactSearch first(problem, maxStates), rest(problem, 2 * maxStates);
  bool fits = solution.peak <= goal;
  if (improve(first, goal, fits ? solution.cost - 1 : maxCost) || fits)
    return;
  while (solution.peak - 1 > goal && improve(rest, solution.peak - 1, maxCost))
    continue;
  improve(rest, solution.peak, solution.cost - 1);
}
