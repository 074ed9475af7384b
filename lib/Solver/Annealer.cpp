//===- Annealer.cpp - Simulated annealing over plans ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// The price of work adapts: it falls while the plan is over the goal and rises
// while it is under, so the search stays near the edge of the budget, and the
// values that are cheapest to drop go first.

#include "Solver/Annealer.h"

#include "Solver/ParallelWalks.h"
#include "Solver/Progress.h"

#include <cmath>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

/// The temperature and the price change once per round.
static constexpr size_t kRounds = 512, kPolishRounds = 64;

namespace {
struct Cooling {
  /// The first temperature, as a share of the mean size of a value.
  double start;
  double perRound;
  /// Scales the first price of work.
  double price = 1;
};

/// How the moves of a search are spent.
struct MoveCounts {
  /// Each run starts afresh. One long run gains little on a small problem, and
  /// which temperature suits it cannot be foreseen.
  size_t numRuns;
  /// The moves of one walk in one round.
  size_t movesEach;
};

/// The state of one run, from its start to its polished best plan.
class Annealer {
public:
  Annealer(const Problem &problem, const Task &task, ParallelWalks &walks,
           llvm::function_ref<void()> onRound);

  void cool(Cooling cooling);
  /// Lowers the cost of the best plan without raising its peak over the budget,
  /// or over what it is now if that is more.
  void polish();
  Solution takeBest();

private:
  /// Returns the share of the moves after which the plan was within the goal.
  double runRound();
  void record(Bytes peak);
  void adaptPrice(bool wasWithinGoal);
  /// At this price, all the temporaries are worth all the work.
  double getEvenPrice(Bytes peak, Cost cost) const {
    return static_cast<double>(peak - problem.resident + 1) /
           static_cast<double>(cost + 1);
  }
  /// Whether less than one of `parts` of the extra cost allowed is left.
  bool isNearCap(Cost cost, int parts) const {
    return cost >
           task.options.maxCost - (task.options.maxCost - plainCost) / parts;
  }

  const Problem &problem;
  const Task &task;
  ParallelWalks &walks;
  Timeline &timeline;
  llvm::function_ref<void()> onRound;
  /// The cost of running each node once, in its first variant.
  Cost plainCost = 0;
  Acceptance acceptance;
  double maxPrice;
  /// The least peak among the plans that cost too much.
  Bytes leastRefusedPeak = std::numeric_limits<Bytes>::max();
  Solution best;
};
} // namespace

/// A hotter start fills the plan with clones that only many moves together
/// could take back. Near the least peak there are few plans, far apart.
static constexpr Cooling kForBudget = {0.1, 0.988},
                         kForLeastPeak = {0.4, 0.991},
                         kForSeed = {0.03, 0.99, 0.1};
/// The temperatures of the runs, relative to the first.
static constexpr double kTemperatures[] = {1, 2.5, 0.4, 6};

static MoveCounts countMoves(const Problem &problem, double effort) {
  auto size = static_cast<double>(problem.nodes.size());
  // Past about 500 nodes, the cooling sets the pace: more than 120 moves a node
  // find no better plans. The first term makes the fall to that gradual.
  double enough = std::max(5.6e8 / size, 120 * size);
  double numMoves =
      effort * std::min({64 * size * size, 4800 * size, enough, 1.1e6});
  // A move on a huge problem takes time in proportion to the root of its size.
  numMoves *= std::min(1.0, std::sqrt(16000 / size));
  auto numRuns = static_cast<size_t>(std::clamp(
      numMoves / std::max(1000 * size, 4e4), 1.0, std::max(4.0, 2 * effort)));
  return {numRuns, static_cast<size_t>(numMoves) /
                           (numRuns * kRounds * ParallelWalks::kNumWalks) +
                       1};
}

static double getMeanSize(const Problem &problem) {
  Bytes total = 1, count = 1;
  for (const Value &value : problem.values) {
    total += value.size;
    count += value.size > 0;
  }
  return static_cast<double>(total) / static_cast<double>(count);
}

Annealer::Annealer(const Problem &problem, const Task &task,
                   ParallelWalks &walks, llvm::function_ref<void()> onRound)
    : problem(problem), task(task), walks(walks), timeline(walks.getTimeline()),
      onRound(onRound) {
  for (const Node &node : problem.nodes)
    plainCost += node.variants.front().cost;
  best = {task.start, timeline.getPressure(0).peak, timeline.getCost()};
  double evenPrice = getEvenPrice(best.peak, best.cost);
  maxPrice = evenPrice * 1000;
  acceptance.price = evenPrice * (task.budget ? 100 : 10);
}

void Annealer::record(Bytes peak) {
  best = {timeline.getPlan(), peak, timeline.getCost()};
}

double Annealer::runRound() {
  auto recordIfBest = [&](Bytes peak) {
    if (task.rank(peak, timeline.getCost()) < task.rank(best.peak, best.cost))
      record(peak);
  };
  // Copying the plan at every improvement would take most of the time.
  size_t scale = problem.nodes.size() / 512;
  size_t recordEvery = scale * scale + 1, numTaken = 0;
  ParallelWalks::Report report = walks.runRound(acceptance, [&](Bytes peak) {
    if (++numTaken % recordEvery == 0)
      recordIfBest(peak);
  });
  recordIfBest(timeline.getPressure(acceptance.limit).peak);
  leastRefusedPeak = std::min(leastRefusedPeak, report.leastRefusedPeak);
  onRound();
  return report.shareWithinGoal;
}

void Annealer::adaptPrice(bool wasWithinGoal) {
  // Near the cap, work is scarce whatever the memory.
  if (wasWithinGoal || isNearCap(timeline.getCost(), 8))
    acceptance.price *= 1.1;
  else
    acceptance.price /= task.budget && best.peak > *task.budget ? 1.15 : 1.05;
  // Once the stacks of a long loop are gone, the rest is worth far less.
  double minPrice =
      std::min(maxPrice / 1000, getEvenPrice(best.peak, plainCost)) / 300;
  acceptance.price = std::clamp(acceptance.price, minPrice, maxPrice);
}

void Annealer::cool(Cooling cooling) {
  auto optimum = task.rank(getLowerBound(problem), getLeastCost(problem));
  acceptance.temperature = cooling.start * getMeanSize(problem);
  acceptance.price *= cooling.price;
  for (size_t round = 0;
       round < kRounds && task.rank(best.peak, best.cost) > optimum; ++round) {
    acceptance.goal = acceptance.limit = task.budget.value_or(
        best.peak - (best.peak - problem.resident) / 8 - 1);
    // Heat keeps the plan a little over its limit. If that were over the budget
    // too, the price would fall as fast as the temperature, and never settle.
    if (task.budget)
      acceptance.limit -= static_cast<Bytes>(2 * acceptance.temperature);
    adaptPrice(runRound() > 0.25);
    acceptance.temperature *= cooling.perRound;
  }
}

void Annealer::polish() {
  walks.restart(best.plan);
  acceptance.goal = acceptance.limit = task.rank(best.peak, best.cost).first;
  acceptance.temperature = 0;
  acceptance.strict = true;
  for (size_t round = 0; round < kPolishRounds; ++round)
    runRound();
  // Of equally good plans, the last has the shortest lifetimes.
  Bytes peak = timeline.getPressure(acceptance.limit).peak;
  if (task.rank(peak, timeline.getCost()) <= task.rank(best.peak, best.cost))
    record(peak);
}

Solution Annealer::takeBest() {
  best.limitedByCost = leastRefusedPeak < best.peak || isNearCap(best.cost, 4);
  return std::move(best);
}

Solution solver::anneal(const Problem &problem, const Task &task) {
  MoveCounts counts = countMoves(problem, task.options.effort);
  ParallelWalks walks(problem, task.start, task.options, counts.movesEach);
  size_t numRounds = 0;
  auto onRound = [&] {
    ++numRounds;
    if (task.options.progress)
      task.options.progress->update(numRounds,
                                    counts.numRuns * (kRounds + kPolishRounds));
  };

  Solution best;
  auto optimum = task.rank(getLowerBound(problem), getLeastCost(problem));
  for (size_t run = 0; run < counts.numRuns; ++run) {
    if (run > 0)
      walks.restart(task.start);
    Cooling cooling = task.budget ? kForBudget : kForLeastPeak;
    cooling.start *= kTemperatures[run % std::size(kTemperatures)];
    Annealer annealer(problem, task, walks, onRound);
    annealer.cool(cooling);
    annealer.polish();
    Solution found = annealer.takeBest();
    if (run == 0 ||
        task.rank(found.peak, found.cost) < task.rank(best.peak, best.cost))
      best = std::move(found);
    if (task.rank(best.peak, best.cost) <= optimum)
      break;
  }
  best.numMoves = numRounds * ParallelWalks::kNumWalks * counts.movesEach;
  return best;
}

Solution solver::refine(const Problem &problem, const Task &task) {
  size_t movesEach = countMoves(problem, task.options.effort / 2).movesEach;
  ParallelWalks walks(problem, task.start, task.options, movesEach);
  size_t numRounds = 0;
  auto onRound = [&] { ++numRounds; };
  Annealer annealer(problem, task, walks, onRound);
  annealer.cool(kForSeed);
  annealer.polish();
  Solution best = annealer.takeBest();
  best.numMoves = numRounds * ParallelWalks::kNumWalks * movesEach;
  return best;
}
