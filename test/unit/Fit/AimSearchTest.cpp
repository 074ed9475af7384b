//===- AimSearchTest.cpp - The search, against made-up errors -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/AimSearch.h"

#include "Solver/Random.h"
#include "gtest/gtest.h"

#include <cmath>
#include <set>

using namespace mlir;
using namespace mlir::ebb;
using Accuracy = AimSearch::Accuracy;

static constexpr int64_t kResident = 500'000, kFloor = 100'000,
                         kTop = 1'000'000;

namespace {
/// Plans come in steps, and rewriting adds `growth` to each. The compiler takes
/// `scale` times the temporaries, give or take `noise`, and a tenth more on
/// the host.
struct Fake final : AimSearch::Subject {
  FailureOr<Trial> plan(const Aim &aim) override {
    ++numPlans;
    int64_t asked = aim.forSteps.value_or(aim.goal.value_or(0));
    Trial trial;
    trial.plannedPeak = std::max(asked / 5000 * 5000, kResident + kFloor);
    trial.reachedAim = trial.plannedPeak <= asked;
    trial.peak = trial.plannedPeak + growth;
    trial.nanoseconds = 3 * kTop - trial.peak;
    trial.hostPeak = aim.hostBytes;
    return trial;
  }

  FailureOr<Reading> measure(const Trial &trial) override {
    compiled.insert(trial.peak);
    double error = noise * (2 * solver::Random(trial.peak).uniform() - 1);
    auto temporaries = static_cast<int64_t>(
        static_cast<double>(trial.peak - kResident) * scale * (1 + error));
    if (temporaries > capacity)
      return Reading{kResident, trial.peak - kResident, true, true, trial.peak};
    return Reading{kResident,  temporaries,
                   false,      false,
                   trial.peak, trial.hostPeak + trial.hostPeak / 10};
  }

  Trial findWithin(int64_t room) {
    Trial plain;
    plain.peak = kResident + kTop;
    plain.isPlain = true;
    plain.nanoseconds = kTop;
    AimSearch search(*this, accuracy, plain, kResident);
    search.setHostBudget(hostBudget, hostBudget);
    return *search.findWithin(kResident + room);
  }

  Accuracy accuracy = Accuracy::Near;
  double scale = 1, noise = 0;
  int64_t growth = 0, capacity = INT64_MAX, hostBudget = 0;
  std::set<int64_t> compiled;
  int numPlans = 0;
};
} // namespace

/// Checks that budgets in reach are met, and at least `used` of each is used.
/// Returns the mean number of compiles.
static double searchRandomly(double used, bool refuses) {
  constexpr int kNumSeeds = 300;
  size_t numCompiles = 0;
  for (int seed = 0; seed < kNumSeeds; ++seed) {
    solver::Random random(seed);
    Fake fake;
    fake.scale = std::exp2(2 * random.uniform() - 1);
    fake.noise = random.chance(50) ? 0.03 : 0;
    fake.accuracy = random.chance(50) ? Accuracy::Near : Accuracy::Far;
    double room =
        fake.scale *
        (1.04 * kFloor + random.uniform() * (0.96 * kTop - 1.04 * kFloor));
    if (refuses)
      fake.capacity =
          std::llround(room * std::array{1.0, 1.05, 1.5}[random.below(3)]);
    Reading reading = *fake.findWithin(std::llround(room)).reading;
    EXPECT_FALSE(reading.isRefused) << seed;
    EXPECT_LE(reading.temporaries, std::llround(room)) << seed;
    EXPECT_GE(reading.temporaries, used * room) << seed;
    numCompiles += fake.compiled.size();
  }
  return static_cast<double>(numCompiles) / kNumSeeds;
}

TEST(AimSearch, MeetsAndUsesABudgetInReach) {
  EXPECT_LE(searchRandomly(0.88, /*refuses=*/false), 3);
}

TEST(AimSearch, TakesARefusalForAMiss) {
  EXPECT_LE(searchRandomly(0.85, /*refuses=*/true), 4);
}

TEST(AimSearch, LeavesAModuleThatFitsAlone) {
  for (double scale : {0.5, 1.0, 2.0}) {
    Fake fake;
    fake.scale = scale;
    EXPECT_TRUE(fake.findWithin(std::llround(1.1 * scale * kTop)).isPlain)
        << scale;
  }
}

TEST(AimSearch, GivesTheLowestAfterAMiss) {
  for (Accuracy accuracy : {Accuracy::Exact, Accuracy::Near, Accuracy::Far}) {
    for (int64_t room : {1 - kResident, int64_t(0), kFloor - 1}) {
      Fake fake;
      fake.accuracy = accuracy;
      EXPECT_EQ(fake.findWithin(room).reading->temporaries, kFloor) << room;
    }
  }
}

TEST(AimSearch, CorrectsItsOwnErrorWithoutACompile) {
  Fake fake;
  fake.growth = 20'000;
  EXPECT_EQ(fake.findWithin(400'000).reading->temporaries, 400'000);
  EXPECT_EQ(fake.numPlans, 2);
  EXPECT_EQ(fake.compiled.size(), 1U);
}

TEST(AimSearch, RefusesAfterThreeCompiles) {
  for (int seed = 0; seed < 300; ++seed) {
    solver::Random random(seed);
    Fake fake;
    fake.scale = std::exp2(3 * random.uniform() - 1);
    fake.noise = 0.03;
    fake.accuracy = random.chance(50) ? Accuracy::Near : Accuracy::Far;
    int64_t room =
        std::llround(fake.scale * kFloor * (0.5 + 0.46 * random.uniform()));
    EXPECT_GT(fake.findWithin(room).reading->temporaries, room) << seed;
    EXPECT_LE(fake.compiled.size(), 3U) << seed;
    EXPECT_EQ(fake.compiled.count(kResident + kFloor), 1U) << seed;
  }
}

TEST(AimSearch, HoldsTheHostToItsMeasuredBudget) {
  Fake fake;
  fake.hostBudget = 1000;
  Reading reading = *fake.findWithin(400'000).reading;
  EXPECT_LE(reading.temporaries, 400'000);
  EXPECT_LE(reading.hostBytes, 1000);
  EXPECT_GE(reading.hostBytes, 950);
}
