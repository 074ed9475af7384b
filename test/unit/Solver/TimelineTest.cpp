//===- TimelineTest.cpp - Tests of the search's bookkeeping ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Moves.h"
#include "Solver/PlanCheck.h"

#include "RandomProblem.h"
#include "gtest/gtest.h"

using namespace mlir::ebb::solver;

static bool makeMove(Moves &moves, Timeline &timeline, Random &random) {
  switch (random.below(5)) {
  case 0:
    return moves.shift();
  case 1:
    return moves.keep();
  case 2:
    return moves.recomputeAnywhere();
  case 3:
    return moves.recomputeAcross(
        timeline.findCrowdedStep(0, timeline.getPressure(0), random.uniform()));
  default:
    return moves.hasVariants() && moves.switchVariant();
  }
}

TEST(Timeline, AgreesWithTheCheckerAfterEveryMove) {
  size_t numTaken = 0, numWithClones = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Problem problem = makeRandomProblem(seed, 2 + seed % 50 * (seed % 4 + 1));
    Timeline timeline(problem, getListedOrder(problem));
    Random random(seed);
    MoveTables tables(problem);
    Moves moves(problem, tables, timeline, random);
    for (int count = 0; count < 400; ++count) {
      Plan before = timeline.getPlan();
      if (makeMove(moves, timeline, random) && random.chance(60)) {
        timeline.commit();
        ++numTaken;
      } else {
        timeline.rollback();
        ASSERT_EQ(timeline.getPlan(), before) << "seed " << seed;
      }
      Plan plan = timeline.getPlan();
      ASSERT_EQ(llvm::toString(checkPlan(problem, plan)), "")
          << "seed " << seed;
      Measurement expected = measure(problem, plan);
      ASSERT_EQ(timeline.getPressure(0).peak, expected.peak) << "seed " << seed;
      ASSERT_EQ(timeline.getCost(), expected.cost) << "seed " << seed;
      numWithClones += plan.size() > problem.nodes.size();
    }
  }
  EXPECT_GT(numTaken, 5000U);
  EXPECT_GT(numWithClones, 10000U);
}

TEST(Timeline, RepeatsOnlyTheMovesThatKeepItValid) {
  size_t numRepeated = 0, numRefused = 0;
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Problem problem = makeRandomProblem(seed, 5 + seed % 30);
    MoveTables tables(problem);
    Random random(seed);
    Timeline ours(problem, getListedOrder(problem)), theirs = ours;
    Moves ourMoves(problem, tables, ours, random);
    Moves theirMoves(problem, tables, theirs, random);
    for (int count = 0; count < 200; ++count) {
      if (count % 20 == 0)
        theirs = ours;
      makeMove(ourMoves, ours, random) ? ours.commit() : ours.rollback();
      if (!makeMove(theirMoves, theirs, random)) {
        theirs.rollback();
        continue;
      }
      std::vector<Timeline::Edit> edits;
      theirs.commit(&edits);
      bool isRepeated = ourMoves.repeat(edits);
      isRepeated ? ours.commit() : ours.rollback();
      ++(isRepeated ? numRepeated : numRefused);
      Plan plan = ours.getPlan();
      ASSERT_EQ(llvm::toString(checkPlan(problem, plan)), "")
          << "seed " << seed;
      ASSERT_EQ(ours.getPressure(0).peak, measure(problem, plan).peak);
    }
  }
  EXPECT_GT(numRepeated, 1000U);
  EXPECT_GT(numRefused, 1000U);
}
