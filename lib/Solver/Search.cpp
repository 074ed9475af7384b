//===- Search.cpp - Finds a plan within a budget --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Simulated annealing. The energy of a plan, in bytes, is its excess over a
// limit plus its cost at a price. The price adapts: it falls while the plan is
// over the limit and rises while it is under, so the search stays near the edge
// of the budget, and the values that are cheapest to drop go first.

#include "Solver/Search.h"

#include "Solver/GreedyOrder.h"
#include "Solver/Moves.h"
#include "Solver/PlanCheck.h"

#include <algorithm>
#include <cmath>
#include <optional>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

/// The temperature and the price change once per round.
static constexpr int kRounds = 512;

namespace {
struct Cooling {
  /// The first temperature, as a share of the mean size of a value.
  double start;
  double perRound;
};
} // namespace

/// A hotter start fills the plan with clones that only many moves together
/// could take back. Near the least peak there are few plans, far apart.
static constexpr Cooling kForBudget = {0.04, 0.995},
                         kForLeastPeak = {0.4, 0.991};

namespace {
class Annealer {
public:
  /// Without a budget, seeks the least peak.
  Annealer(const Problem &problem, const Plan &start,
           std::optional<Bytes> budget, const SearchOptions &options);

  void run();
  /// Lowers the cost of the best plan without raising its peak over the budget,
  /// or over what it is now if that is more.
  void polish();
  Solution takeBest() {
    best.limitedByCost =
        leastRefusedPeak < best.peak ||
        best.cost > options.maxCost - (options.maxCost - leastCost) / 4;
    return std::move(best);
  }

private:
  /// Makes a random move. Returns false if it found nothing to do.
  bool propose();
  /// Tries one move. Returns whether it was taken.
  bool attempt(double temperature);
  bool isAcceptable(Cost oldCost, double allowance);
  bool beatsBest() const;
  void recordBest();
  void setLimit(Bytes bytes);
  void respace();
  void adaptPrice(bool wasWithinLimit);

  const Problem &problem;
  std::optional<Bytes> budget;
  SearchOptions options;
  Random random{0};
  Timeline timeline;
  Moves moves;
  size_t movesPerRound;
  /// Cheap nodes could otherwise be repeated without end.
  size_t maxSteps;
  double meanSize = 1;
  /// Of running each node once, in its first variant.
  Cost leastCost = 0;

  Bytes limit = 0;
  /// Whether the limit is a constraint rather than a term of the energy.
  bool strict = false;
  /// In bytes per unit of cost.
  double price, minPrice, maxPrice;
  Timeline::Pressure pressure = {};
  size_t movesTaken = 0;
  /// Of the plans that cost too much.
  Bytes leastRefusedPeak = std::numeric_limits<Bytes>::max();
  Solution best;
};
} // namespace

Annealer::Annealer(const Problem &problem, const Plan &start,
                   std::optional<Bytes> budget, const SearchOptions &options)
    : problem(problem), budget(budget), options(options),
      timeline(problem, start), moves(problem, timeline, random),
      maxSteps(std::max(start.size(), 8 * problem.nodes.size() + 256)) {
  double numMoves =
      std::min(800 * static_cast<double>(problem.nodes.size()), 1e6);
  movesPerRound = static_cast<size_t>(options.effort * numMoves / kRounds) + 1;
  double totalSize = 1, numSized = 1;
  for (const Value &value : problem.values) {
    totalSize += static_cast<double>(value.size);
    numSized += value.size > 0;
  }
  meanSize = totalSize / numSized;
  for (const Node &node : problem.nodes)
    leastCost += node.variants.front().cost;

  pressure = timeline.getPressure(0);
  best = {start, pressure.peak, timeline.getCost()};
  // At this price, all the temporaries are worth all the work.
  double par = static_cast<double>(pressure.peak - problem.resident + 1) /
               static_cast<double>(timeline.getCost() + 1);
  minPrice = par / 300;
  maxPrice = par * 1000;
  price = par * (budget ? 100 : 10);
}

bool Annealer::propose() {
  auto relieve = [&] {
    return moves.recomputeAcross(
        timeline.findCrowdedStep(limit, random.uniform()));
  };
  // A second switch can take the memory that the first one frees.
  if (moves.hasVariants() && random.chance(15))
    return moves.switchVariant() &&
           (random.chance(60) || moves.switchVariant());
  size_t roll = options.recompute ? random.below(100) : 0;
  if (roll < 25)
    return options.reorder && moves.shift();
  if (roll < 50)
    return moves.keep();
  if (roll < 70)
    return moves.keep() && relieve();
  return roll < 90 ? relieve() : moves.recomputeAnywhere();
}

bool Annealer::isAcceptable(Cost oldCost, double allowance) {
  Cost cost = timeline.getCost();
  allowance += pressure.excess - price * static_cast<double>(cost - oldCost);
  if (allowance < 0 || timeline.getNumSteps() > maxSteps)
    return false;
  Timeline::Pressure next = timeline.getPressure(limit);
  if (cost > options.maxCost && cost > oldCost) {
    leastRefusedPeak = std::min(leastRefusedPeak, next.peak);
    return false;
  }
  if (next.excess > (strict ? 0 : allowance))
    return false;
  // A move that gains nothing must shorten lifetimes, or the order would drift
  // away from the program's, which costs fusions and helps nobody.
  if (cost == oldCost && next.excess == pressure.excess &&
      timeline.getAreaChange() >= 0)
    return false;
  pressure = next;
  return true;
}

bool Annealer::attempt(double temperature) {
  Cost oldCost = timeline.getCost();
  if (propose() && isAcceptable(oldCost, temperature * random.exponential())) {
    timeline.commit();
    ++movesTaken;
    return true;
  }
  timeline.rollback();
  return false;
}

bool Annealer::beatsBest() const {
  Bytes floor = budget.value_or(0);
  return std::pair(std::max(pressure.peak, floor), timeline.getCost()) <
         std::pair(std::max(best.peak, floor), best.cost);
}

void Annealer::recordBest() {
  best.plan = timeline.getPlan();
  best.peak = pressure.peak;
  best.cost = timeline.getCost();
}

void Annealer::setLimit(Bytes bytes) {
  limit = bytes;
  pressure = timeline.getPressure(limit);
}

void Annealer::respace() {
  if (!moves.takeOutOfRoom() && movesTaken < timeline.getNumSteps() / 8)
    return;
  movesTaken = 0;
  timeline.reset(timeline.getPlan());
  pressure = timeline.getPressure(limit);
}

void Annealer::adaptPrice(bool wasWithinLimit) {
  // Near the cap, work is scarce whatever the memory.
  bool nearCap =
      timeline.getCost() > options.maxCost - (options.maxCost - leastCost) / 8;
  if (wasWithinLimit || nearCap)
    price *= 1.1;
  else
    price /= budget && best.peak > *budget ? 1.15 : 1.05;
  price = std::clamp(price, minPrice, maxPrice);
}

void Annealer::run() {
  Cooling cooling = budget ? kForBudget : kForLeastPeak;
  double temperature = cooling.start * meanSize;
  // Copying the plan at every improvement would take most of the time.
  size_t recordEvery = problem.nodes.size() / 256, sinceRecord = 0;
  for (int round = 0; round < kRounds; ++round) {
    respace();
    setLimit(
        budget.value_or(best.peak - (best.peak - problem.resident) / 8 - 1));
    size_t withinLimit = 0;
    for (size_t move = 0; move < movesPerRound; ++move, ++sinceRecord) {
      bool taken = attempt(temperature);
      withinLimit += pressure.peak <= limit;
      if (taken && sinceRecord >= recordEvery && beatsBest()) {
        recordBest();
        sinceRecord = 0;
      }
    }
    if (beatsBest())
      recordBest();
    adaptPrice(withinLimit > movesPerRound / 4);
    temperature *= cooling.perRound;
  }
}

void Annealer::polish() {
  timeline.reset(best.plan);
  setLimit(std::max(best.peak, budget.value_or(0)));
  strict = true;
  for (int round = 0; round < kRounds / 8; ++round) {
    respace();
    for (size_t move = 0; move < movesPerRound; ++move)
      attempt(0);
  }
  recordBest();
}

static Solution search(const Problem &problem, const Plan &start,
                       std::optional<Bytes> budget,
                       const SearchOptions &options) {
  if (problem.nodes.empty())
    return {start, problem.resident};
  Annealer annealer(problem, start, budget, options);
  annealer.run();
  annealer.polish();
  Solution solution = annealer.takeBest();
  if (options.reorder) {
    solution.plan = hastenFreeSteps(problem, solution.plan);
    solution.peak = measure(problem, solution.plan).peak;
  }
  return solution;
}

Solution solver::minimizeCost(const Problem &problem, const Plan &start,
                              Bytes budget, const SearchOptions &options) {
  return search(problem, start, budget, options);
}

Solution solver::minimizePeak(const Problem &problem, const Plan &start,
                              const SearchOptions &options) {
  return search(problem, start, std::nullopt, options);
}
