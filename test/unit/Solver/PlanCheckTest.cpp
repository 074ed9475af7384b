//===- PlanCheckTest.cpp - Tests of the plan checker ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/PlanCheck.h"

#include "RandomProblem.h"
#include "gtest/gtest.h"

using namespace mlir::ebb::solver;

static std::string check(const Problem &problem, const Plan &plan) {
  return llvm::toString(checkPlan(problem, plan));
}

TEST(PlanCheck, NamesEachBrokenRule) {
  Problem problem;
  addNode(problem, 1, 1);
  addNode(problem, 1, 1, {0});
  addNode(problem, 1, 1);
  problem.nodes[1].repeatable = false;
  problem.nodes[2].after = {0};

  Step again = {0, 0, Step::Kind::Recompute};
  EXPECT_EQ(check(problem, {{0}, {1}, again, {2}}), "");
  EXPECT_EQ(check(problem, {{0}, {1}, {0}, {2}}),
            "step 2 is of the wrong kind");
  EXPECT_EQ(check(problem, {again, {1}, {2}}), "step 0 is of the wrong kind");
  EXPECT_EQ(check(problem, {{0}, {1}}), "node 2 never runs");
  EXPECT_EQ(check(problem, {{0}, {1}, {1}, {2}}), "node 1 may run only once");
  EXPECT_EQ(check(problem, {{1}, {0}, {2}}),
            "step 0 reads value 0 before it is computed");
  EXPECT_EQ(check(problem, {{0}, {2}, {0}, {1}}), "step 1 must follow node 0");
  EXPECT_EQ(check(problem, {{0}, {1}, {3}}), "step 2 runs an unknown node");
  EXPECT_EQ(check(problem, {{0}, {1, 1}, {2}}), "step 1 runs an unknown node");
  problem.nodes[1].isDecision = true;
  EXPECT_EQ(check(problem, {{0}, {1}, {1}, {2}}),
            "node 1 is a decision, and two runs of it could differ");
}

TEST(Measure, ReadsTheLatestComputation) {
  Problem problem;
  problem.resident = 1000;
  addNode(problem, 100, 1);
  addNode(problem, 20, 2, {0});
  addNode(problem, 3, 4, {1});
  addNode(problem, 0, 8, {0, 2});

  Measurement kept = measure(problem, getListedOrder(problem));
  EXPECT_EQ(kept.memory, (std::vector<Bytes>{1100, 1120, 1123, 1103}));
  EXPECT_EQ(kept.peakStep, 2U);
  Measurement dropped = measure(problem, {{0}, {1}, {2}, {0}, {3}});
  EXPECT_EQ(dropped.memory, (std::vector<Bytes>{1100, 1120, 1023, 1103, 1103}));
  EXPECT_EQ(dropped.cost, 16);
}

TEST(Measure, WorksInPlaceOnlyOnADeadValue) {
  Problem problem;
  addNode(problem, 10, 1);
  addNode(problem, 10, 1, {0});
  problem.nodes[1].inputs[0].reusable = true;
  problem.nodes[1].inPlaceBytes = 10;
  problem.nodes[1].variants[0].workspace = 3;
  EXPECT_EQ(measure(problem, getListedOrder(problem)).peak, 13);
  problem.outputs = {0};
  EXPECT_EQ(measure(problem, getListedOrder(problem)).peak, 23);
}
