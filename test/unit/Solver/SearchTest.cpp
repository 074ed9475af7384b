//===- SearchTest.cpp - Tests of the search for a plan --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Search.h"

#include "RandomProblem.h"
#include "Solver/Checkpoints.h"
#include "Solver/GreedyOrder.h"
#include "Solver/PlanCheck.h"
#include "Solver/Progress.h"
#include "Solver/Walker.h"
#include "llvm/Support/ThreadPool.h"
#include "gtest/gtest.h"

using namespace mlir::ebb::solver;

/// Checks that `solution` is valid and reports its own figures.
static void expectSound(const Problem &problem, const Solution &solution) {
  ASSERT_EQ(llvm::toString(checkPlan(problem, solution.plan)), "");
  Measurement measured = measure(problem, solution.plan);
  EXPECT_EQ(solution.peak, measured.peak);
  EXPECT_EQ(solution.cost, measured.cost);
}

TEST(Search, KeepsEveryRuleAndMostlyGains) {
  unsigned numLower = 0;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = makeRandomProblem(seed, 30);
    Plan listed = getListedOrder(problem);
    Measurement before = measure(problem, listed);
    SearchOptions options;
    options.maxCost = 2 * before.cost;
    Solution least = minimizePeak(problem, listed, options);
    expectSound(problem, least);
    EXPECT_LE(least.cost, options.maxCost);
    EXPECT_LE(least.peak, before.peak);
    numLower += least.peak < before.peak;

    Bytes budget = (least.peak + before.peak) / 2;
    Solution within = minimizeCost(problem, listed, budget, options);
    expectSound(problem, within);
    EXPECT_LE(within.peak, budget);
  }
  EXPECT_GE(numLower, 25U);
}

TEST(Checkpoints, KeepEveryRule) {
  unsigned numLower = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = makeRandomProblem(seed, 60);
    Plan listed = getListedOrder(problem);
    Bytes before = measure(problem, listed).peak;
    Solution least = planCheckpoints(problem, {listed, std::nullopt, {}});
    expectSound(problem, least);
    numLower += least.peak < before;
    expectSound(problem, planCheckpoints(
                             problem, {listed, (least.peak + before) / 2, {}}));
  }
  EXPECT_GE(numLower, 30U);
}

TEST(Checkpoints, FollowTheRootsOfALongChain) {
  Problem chain = makeTrainingChain(4096);
  Task task = {getListedOrder(chain), std::nullopt, {}};
  // L more forward passes keep about L + 1 times the (L + 1)th root.
  for (auto [numPasses, peak] :
       {std::pair(1, 2 * 64), {2, 3 * 16}, {3, 4 * 8}}) {
    task.options.maxCost = Cost(2 + numPasses) * 4096;
    Solution solution = planCheckpoints(chain, task);
    expectSound(chain, solution);
    EXPECT_LE(solution.peak, peak + peak / 4);
  }
}

TEST(Search, RecomputesOnlyWhatTheBudgetNeeds) {
  Problem chain = makeTrainingChain(16);
  Plan listed = getListedOrder(chain);
  ASSERT_EQ(measure(chain, listed).peak, 17);
  // While few values are missing, each costs one step.
  for (Bytes budget : {17, 16, 14, 12}) {
    Solution solution = minimizeCost(chain, listed, budget);
    EXPECT_LE(solution.peak, budget);
    EXPECT_EQ(solution.cost, 32 + 17 - budget);
  }
}

TEST(Search, PutsOffADecisionInPlaceOfRepeatingIt) {
  // A mask and its count are first read after a large value has come and gone.
  Problem problem;
  addNode(problem, 40, 1);
  NodeId mask = addNode(problem, 10, 1, {0});
  NodeId count = addNode(problem, 1, 1, {mask});
  NodeId small = addNode(problem, 1, 1, {0});
  NodeId large = addNode(problem, 100, 1, {small});
  NodeId after = addNode(problem, 1, 1, {large});
  addNode(problem, 1, 1, {after, mask, count});
  problem.nodes[mask].repeatable = false;
  problem.nodes[mask].isDecision = true;
  // Enough nodes to rule out the exhaustive search.
  for (int padding = 0; padding < 16; ++padding)
    addNode(problem, 0, 1);

  Solution solution = minimizePeak(problem, getListedOrder(problem));
  expectSound(problem, solution);
  EXPECT_EQ(solution.peak, 101);
}

TEST(Search, RecomputesAValueSeveralTimes) {
  // A gradient, a value and the next gradient are the least that can do.
  Problem chain = makeTrainingChain(8);
  Solution solution = minimizePeak(chain, getListedOrder(chain));
  EXPECT_EQ(solution.peak, 3);
  // Each of the first six values is computed again, from the start.
  EXPECT_EQ(solution.cost, 16 + (6 + 5 + 4 + 3 + 2 + 1));
  EXPECT_FALSE(solution.limitedByCost);
}

TEST(Search, SaysWhenTheCostStopsIt) {
  Problem chain = makeTrainingChain(16);
  SearchOptions options;
  options.maxCost = 36;
  Solution solution = minimizePeak(chain, getListedOrder(chain), options);
  EXPECT_EQ(solution.peak, 13);
  EXPECT_TRUE(solution.limitedByCost);
}

TEST(Search, PicksTheCheapestVariantThatFits) {
  Problem problem;
  addNode(problem, 10, 1);
  problem.nodes[0].variants = {{100, 1}, {50, 2}, {0, 9}};
  Solution solution = minimizeCost(problem, getListedOrder(problem), 70);
  EXPECT_EQ(solution.plan, (Plan{{0, 1}}));
}

TEST(Search, ReordersWithoutRecomputing) {
  // Three large values, each of which shrinks to a small one.
  Problem problem;
  for (int count = 0; count < 3; ++count)
    addNode(problem, 100, 1);
  for (ValueId large = 0; large < 3; ++large)
    problem.outputs.push_back(addNode(problem, 1, 1, {large}));
  SearchOptions options;
  options.recompute = false;
  Solution solution = minimizePeak(problem, getListedOrder(problem), options);
  EXPECT_EQ(solution.peak, 103);
  EXPECT_EQ(solution.plan.size(), 6U);
  EXPECT_EQ(measure(problem, orderGreedily(problem)).peak, 103);
}

TEST(Search, GivesOnePlanOnAnyNumberOfThreads) {
  Problem problem = makeRandomProblem(7, 1500);
  Plan listed = getListedOrder(problem);
  SearchOptions options;
  options.effort = 0.3; // Enough for a round to use four threads.
  Solution alone = minimizePeak(problem, listed, options);
  expectSound(problem, alone);
  EXPECT_GT(alone.plan.size(), listed.size());
  llvm::DefaultThreadPool threads(llvm::hardware_concurrency(4));
  options.threads = &threads;
  EXPECT_EQ(minimizePeak(problem, listed, options).plan, alone.plan);
}

TEST(Search, SkipsMovesWhereEachIsSlow) {
  // Many moves look at all the inputs of the last node.
  Problem problem;
  std::vector<ValueId> all(30'000);
  for (ValueId &value : all)
    value = addNode(problem, 10, 1);
  addNode(problem, 1, 1, all);
  MoveTables tables(problem);
  SearchOptions options;
  Walker walker(problem, tables, options,
                Timeline(problem, getListedOrder(problem)));
  Acceptance acceptance;
  acceptance.price = 1;
  Walk walk;
  constexpr size_t kWalks = 500, kMoves = 20;
  for (uint64_t seed = 0; seed < kWalks; ++seed)
    walker.explore(acceptance, seed, kMoves, walk);
  EXPECT_GT(walk.workDone, 100 * kWalks * kMoves);
  EXPECT_LT(walk.workDone, 200 * kWalks * kMoves);
}

namespace {
struct Terminal : llvm::raw_string_ostream {
  using raw_string_ostream::raw_string_ostream;
  bool is_displayed() const override { return true; }
};
} // namespace

TEST(Search, ShowsProgressOnlyOnATerminalAndAfterADelay) {
  auto show = [](llvm::raw_ostream &&os, std::chrono::seconds delay) {
    Problem chain = makeTrainingChain(8);
    Progress progress("tool", os, delay);
    SearchOptions options;
    options.progress = &progress;
    minimizePeak(chain, getListedOrder(chain), options);
  };
  std::string text;
  show(llvm::raw_string_ostream(text), std::chrono::seconds(0));
  show(Terminal(text), std::chrono::hours(1));
  EXPECT_EQ(text, "");
  show(Terminal(text), std::chrono::seconds(0));
  EXPECT_TRUE(
      llvm::StringRef(text).starts_with("\r\033[Ktool: search 1 is 0%"));
  EXPECT_TRUE(llvm::StringRef(text).ends_with(" s\r\033[K"));
}

TEST(GreedyOrder, IsValidAndNeverWorse) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = makeRandomProblem(seed, 40);
    Bytes peak = measure(problem, getListedOrder(problem)).peak;
    Plan plan = orderGreedily(problem);
    for (const Plan &next : {plan, hastenFreeSteps(problem, plan)}) {
      ASSERT_EQ(llvm::toString(checkPlan(problem, next)), "");
      EXPECT_LE(measure(problem, next).peak, peak);
    }
  }
}
