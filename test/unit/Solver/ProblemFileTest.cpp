//===- ProblemFileTest.cpp - Tests of problems as JSON --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/ProblemFile.h"

#include "RandomProblem.h"
#include "Solver/PlanCheck.h"
#include "gtest/gtest.h"

using namespace mlir::ebb::solver;

static std::string write(const Problem &problem, const Task &task) {
  std::string text;
  llvm::raw_string_ostream os(text);
  writeProblem(os, problem, task, solve(problem, task));
  return text;
}

TEST(ProblemFile, KeepsAllThatDecidesThePlan) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Problem problem = makeRandomProblem(seed, 20);
    // A value without a node has no place in the file.
    problem.values.emplace_back();
    Task task = {getListedOrder(problem), std::nullopt, {}};
    task.options.effort = 0.3;
    task.options.reorder = seed % 3 != 0;
    task.options.maxCost = 2 * measure(problem, task.start).cost;
    if (seed % 2 == 0) {
      Solution least = solve(problem, task);
      task.start = least.plan;
      task.budget = least.peak + 20;
    }
    std::string text = write(problem, task);
    llvm::Expected<ProblemFile> file = readProblem(text);
    ASSERT_TRUE(bool(file)) << llvm::toString(file.takeError());
    EXPECT_EQ(write(file->problem, file->task), text);
  }
}

TEST(ProblemFile, ADamagedFileIsRefusedOrSolved) {
  Problem problem = makeRandomProblem(3, 10);
  std::string text = write(problem, {getListedOrder(problem), 300, {}});
  Random random(0);
  unsigned numRefused = 0, numSolved = 0;
  for (int count = 0; count < 1000; ++count) {
    std::string damaged = text;
    constexpr llvm::StringLiteral kCharacters = "0123456789-.e,[]{}\"";
    damaged[random.below(text.size())] =
        kCharacters[random.below(kCharacters.size())];
    llvm::Expected<ProblemFile> file = readProblem(damaged);
    if (!file) {
      llvm::consumeError(file.takeError());
      ++numRefused;
      continue;
    }
    file->task.options.effort = 0.01;
    Plan plan = solve(file->problem, file->task).plan;
    EXPECT_EQ(llvm::toString(checkPlan(file->problem, plan)), "") << damaged;
    ++numSolved;
  }
  EXPECT_GT(numRefused, 500U);
  EXPECT_GT(numSolved, 50U);
}
