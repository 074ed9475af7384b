//===- OptimalityTest.cpp - The search against brute force ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Annealer.h"

#include "RandomProblem.h"
#include "Solver/PlanCheck.h"
#include "gtest/gtest.h"

#include <map>
#include <set>

using namespace mlir::ebb::solver;

static Problem makeRandomGraph(Random &random, unsigned numNodes) {
  Problem problem;
  unsigned density = 15 + random.below(40);
  for (NodeId id = 0; id < numNodes; ++id) {
    llvm::SmallVector<ValueId> inputs;
    for (NodeId earlier = 0; earlier < id; ++earlier)
      if (random.chance(earlier + 1 == id ? 70 : density))
        inputs.push_back(earlier);
    addNode(problem, 1 + random.below(100), random.below(50), inputs);
  }
  return problem;
}

/// Dijkstra's algorithm over the sets of nodes that have run and that are held,
/// with no shortcut.
static std::optional<Cost> findLeastCost(const Problem &graph, Bytes budget) {
  unsigned count = graph.nodes.size(), all = (1U << count) - 1;
  std::vector<bool> settled(size_t(1) << 2 * count);
  std::map<Cost, std::vector<std::pair<unsigned, unsigned>>> open = {
      {0, {{0, 0}}}};
  for (auto &[cost, states] : open) {
    while (!states.empty()) {
      auto [done, held] = states.back();
      states.pop_back();
      if (done == all)
        return cost;
      if (settled[done << count | held])
        continue;
      settled[done << count | held] = true;
      Bytes inUse = 0;
      for (NodeId id = 0; id < count; ++id)
        inUse += (held >> id & 1) * graph.values[id].size;
      for (NodeId id = 0; id < count; ++id) {
        auto isHeld = [held = held](Input in) { return held >> in.value & 1; };
        if (held >> id & 1)
          states.emplace_back(done, held ^ 1 << id);
        else if (inUse + graph.values[id].size <= budget &&
                 llvm::all_of(graph.nodes[id].inputs, isHeld))
          open[cost + graph.nodes[id].variants[0].cost].emplace_back(
              done | 1 << id, held | 1 << id);
      }
    }
  }
  return std::nullopt;
}

TEST(Optimality, TinyGraphsGetTheBestPlan) {
  unsigned numRecomputing = 0, numImpossible = 0, numFeasible = 0;
  unsigned numAnnealed = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Problem graph = makeRandomGraph(random, 6 + seed % 7);
    Task task = {getListedOrder(graph), std::nullopt, {}};
    Measurement listed = measure(graph, task.start);
    Bytes floor = getLowerBound(graph);
    task.budget =
        floor + random.below(listed.peak - floor + 1) / (1 + seed % 4);
    Solution found = solve(graph, task);
    ASSERT_EQ(llvm::toString(checkPlan(graph, found.plan)), "");
    std::optional<Cost> least = findLeastCost(graph, *task.budget);
    ASSERT_EQ(found.peak <= *task.budget, least.has_value());
    if (!least) {
      ++numImpossible;
      EXPECT_EQ(findLeastCost(graph, found.peak - 1), std::nullopt);
      EXPECT_EQ(findLeastCost(graph, found.peak), found.cost);
      continue;
    }
    ++numFeasible;
    EXPECT_EQ(found.cost, *least);
    numRecomputing += *least > listed.cost;
    Solution annealed = anneal(graph, task);
    numAnnealed += annealed.peak <= *task.budget && annealed.cost == *least;
  }
  EXPECT_GE(numRecomputing, 80U);
  EXPECT_GE(numImpossible, 10U);
  // Larger graphs have only this part of the search.
  EXPECT_GE(numAnnealed, numFeasible * 9 / 10);
  RecordProperty("feasible", numFeasible);
  RecordProperty("optimal_by_annealing_alone", numAnnealed);
}

/// Tries every plan of up to `stepsLeft` more steps that starts with `plan`.
static void enumeratePlans(const Problem &problem, Plan &plan, size_t stepsLeft,
                           std::set<std::pair<Bytes, Cost>> &outcomes) {
  assignKinds(problem, plan);
  if (!llvm::errorToBool(checkPlan(problem, plan))) {
    Measurement measured = measure(problem, plan);
    outcomes.emplace(measured.peak, measured.cost);
  }
  for (NodeId id = 0; stepsLeft > 0 && id < problem.nodes.size(); ++id) {
    auto isComputed = [&](Input input) {
      NodeId producer = problem.values[input.value].producer;
      return llvm::any_of(plan, [&](Step any) { return any.node == producer; });
    };
    if (!llvm::all_of(problem.nodes[id].inputs, isComputed))
      continue;
    for (uint32_t variant = 0; variant < problem.nodes[id].variants.size();
         ++variant) {
      plan.push_back({id, variant});
      enumeratePlans(problem, plan, stepsLeft - 1, outcomes);
      plan.pop_back();
    }
  }
}

TEST(Optimality, NoShortPlanBeatsTheSearchWhateverTheRules) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = makeRandomProblem(seed, 5);
    std::set<std::pair<Bytes, Cost>> outcomes;
    Plan empty;
    enumeratePlans(problem, empty, 7, outcomes);
    Solution least = minimizePeak(problem, getListedOrder(problem));
    ASSERT_EQ(llvm::toString(checkPlan(problem, least.plan)), "");
    EXPECT_LE(std::pair(least.peak, least.cost), *outcomes.begin());
  }
}
