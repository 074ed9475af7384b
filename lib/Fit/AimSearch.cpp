//===- AimSearch.cpp - The loop that corrects the aim ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/AimSearch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::ebb;

/// A fit that uses less of the room for temporaries is worth another try.
static constexpr double kWellUnder = 0.9;
static constexpr unsigned kMaxReplans = 3, kMaxRechoices = 2, kMaxMisses = 6,
                          kMaxLoosenings = 3;
/// How many compiles it may take to refuse a budget.
static constexpr unsigned kMaxCompiles = 3;

static double getMeasuredTemporaries(const Trial &trial) {
  return static_cast<double>(std::max<int64_t>(trial.reading->temporaries, 1));
}

static int64_t toBytes(double bytes) {
  return static_cast<int64_t>(std::min(bytes, 0x1p61));
}

//===----------------------------------------------------------------------===//
// Trials
//===----------------------------------------------------------------------===//

const Trial &AimSearch::getBest() const {
  auto rank = [&](const Trial &trial) {
    return std::tuple(trial.reading->isRefused, isOverHost(trial),
                      std::max(trial.reading->getPeak(), budget),
                      !trial.isPlain, trial.nanoseconds);
  };
  return *llvm::min_element(measured, [&](const Trial &lhs, const Trial &rhs) {
    return rank(lhs) < rank(rhs);
  });
}

LogicalResult AimSearch::measure(Trial &trial) {
  FailureOr<Reading> reading = subject.measure(trial);
  if (failed(reading))
    return failure();
  trial.reading = *reading;
  measured.push_back(trial);
  compiled.insert(reading->id);
  // Frees the other modules: for a fixed budget, they cannot become the best.
  const Trial *best = &getBest();
  for (Trial &other : measured)
    if (budget > 0 && &other != best)
      other.candidate.reset();
  return success();
}

bool AimSearch::isWorthMeasuring(const Trial &trial) const {
  if (accuracy == Accuracy::Exact || !trial.goal)
    return trial.peak != Trial::kNoPlan;
  if (trial.peak > *trial.goal)
    return false;
  if (!hasFit())
    return true;
  // Nearby goals often give nearly the same plan, which may have missed before.
  auto missedAlike = [&](const Trial &other) {
    return !isWithin(other) && std::abs(other.peak - trial.peak) <
                                   toBytes(getTemporaries(trial) / 100);
  };
  solver::Cost present = getBest().nanoseconds;
  return (trial.isPlain || trial.nanoseconds < present - present / 1000) &&
         llvm::none_of(measured, missedAlike);
}

bool AimSearch::mayPlainBeLower(const Reading &reading) const {
  // ebb's figure for a module without barriers can be several times XLA's.
  return accuracy == Accuracy::Far || reading.isRefused ||
         (accuracy == Accuracy::Near &&
          getTemporaries(plain) < 4 * static_cast<double>(reading.temporaries));
}

FailureOr<Trial> AimSearch::tryAim(Aim aim) {
  aim.hostBytes = hostAim;
  FailureOr<Trial> trial = plain;
  if (!aim.goal || *aim.goal < plain.peak)
    trial = subject.plan(aim);
  if (failed(trial))
    return failure();
  if (bool hasOtherWay = trial->hasOtherWay;
      !aim.goal && trial->peak >= plain.peak) {
    trial = plain;
    trial->hasOtherWay = hasOtherWay;
  }
  trial->goal = aim.goal;
  trial->reading.reset();
  if (isWorthMeasuring(*trial) && failed(measure(*trial)))
    return failure();
  return trial;
}

//===----------------------------------------------------------------------===//
// Corrections
//===----------------------------------------------------------------------===//

Aim AimSearch::aimAt(int64_t goal) {
  numReplans = numRechoices = 0;
  if (least && goal <= unreached)
    return {goal, std::nullopt, std::nullopt, least->candidate, least->isSplit};
  return {goal, goal};
}

bool AimSearch::correctHost(const Trial &trial) {
  // No plan can free what the program itself holds there.
  if (!isOverHost(trial) || hostAim == 0 || trial.hostPeak <= plain.hostPeak)
    return false;
  int64_t excess = trial.reading->hostBytes - hostBudget;
  // Plans that stay below the old aim may have had room to spare under it.
  int64_t used = std::min(hostAim, trial.hostPeak);
  hostAim = ++numHostMisses > 2
                ? 0
                : std::max<int64_t>(used - excess * numHostMisses, 0);
  least.reset();
  otherWay.reset();
  return true;
}

std::optional<Aim> AimSearch::correct(const Aim &aim, const Trial &trial) {
  if (correctHost(trial))
    return aim.goal ? aimAt(*aim.goal) : Aim();
  if (isOverHost(trial))
    return std::nullopt;
  if (trial.hasOtherWay && aim.goal && !least && !otherWay)
    otherWay = {aim.goal, aim.goal, std::nullopt, nullptr, !trial.isSplit};
  lastGoal = aim.goal.value_or(0);
  if (!aim.goal)
    least = trial;
  else if (trial.peak > *aim.goal)
    return replan(aim, trial);
  if (hasFit())
    return trial.reading ? loosen() : std::nullopt;
  return least ? tryFloor() : tighten(aim, trial);
}

std::optional<Aim> AimSearch::replan(Aim aim, const Trial &trial) {
  int64_t goal = *aim.goal;
  aim.start = trial.candidate;
  aim.splits = trial.isSplit;
  // A lower aim does not always give a lower peak, so the steps grow.
  if (trial.reachedAim && numReplans < kMaxReplans) {
    aim.forSteps = trial.plannedPeak - (trial.peak - goal) * ++numReplans;
    return aim;
  }
  // The choices were made by estimates, so others may do better.
  if (trial.hadChoices && aim.forChoices && numRechoices++ < kMaxRechoices) {
    numReplans = 0;
    *aim.forChoices -= (goal - resident) / 8;
    aim.forSteps.reset();
    return aim;
  }
  unreached = std::max(unreached, goal);
  if (least && aim.forChoices && least->peak <= goal)
    return aimAt(goal);
  return hasFit() ? std::nullopt : tryFloor();
}

std::optional<Aim> AimSearch::tighten(Aim aim, const Trial &trial) {
  // A refusal may tell nothing of how far off the module was.
  constexpr double kAfterRefusal = 0.7;
  double ratio = static_cast<double>(budget - trial.reading->resident) /
                 getMeasuredTemporaries(trial);
  if (trial.reading->isRefused && (ratio <= 0 || ratio > kAfterRefusal))
    ratio = kAfterRefusal;
  numMisses += !trial.isPlain;
  if (ratio <= 0 || numMisses > kMaxMisses)
    return tryFloor();

  double scale = std::pow(ratio, std::max(numMisses, 1U)) *
                 (1 - numMisses * numMisses / 200.0);
  int64_t goal = std::min(resident + toBytes(getTemporaries(trial) * scale),
                          trial.peak - 1);
  if (trial.isPlain)
    return aimAt(goal);
  numReplans = 0;
  *aim.forChoices += goal - *aim.goal;
  return Aim{goal, aim.forChoices, trial.plannedPeak - (trial.peak - goal),
             trial.candidate, trial.isSplit};
}

std::optional<Aim> AimSearch::tryFloor() {
  if (otherWay) {
    numReplans = numRechoices = numMisses = 0;
    return std::exchange(otherWay, std::nullopt);
  }

  // The plan for the least peak does not depend on the budget, so any peak that
  // `min` reaches can also be asked for as a budget.
  if (!least || std::exchange(least->hasOtherWay, false)) {
    Aim aim;
    aim.enough = least ? 0 : lastGoal;
    return aim;
  }
  // An outside measure need not be lowest for the plan that ebb finds lowest.
  if (llvm::none_of(measured, std::mem_fn(&Trial::isPlain)) &&
      mayPlainBeLower(*getBest().reading))
    return aimAt(plain.peak);
  constexpr double kFactors[] = {1.05, 1.15, 1.4};
  const Reading &lowest = *getBest().reading;
  if (accuracy == Accuracy::Exact || numProbes == std::size(kFactors) ||
      lowest.isRefused || lowest.getPeak() > budget + lowest.temporaries / 4)
    return std::nullopt;
  return aimAt(resident +
               toBytes(getTemporaries(*least) * kFactors[numProbes++]));
}

int64_t AimSearch::guessLooserGoal() const {
  const Trial &best = getBest();
  double wanted = 0.98 * static_cast<double>(budget - best.reading->resident);
  double from = getTemporaries(best);
  double guess = from * wanted / getMeasuredTemporaries(best);
  const Trial *over = nullptr;
  for (const Trial &trial : measured)
    if (!isWithin(trial) && trial.peak > best.peak &&
        (!over || trial.peak < over->peak))
      over = &trial;
  if (over && over->reading->isRefused) {
    guess = std::min(guess, (from + getTemporaries(*over)) / 2);
  } else if (over) {
    auto rise =
        static_cast<double>(over->reading->getPeak() - best.reading->getPeak());
    guess = from + (getTemporaries(*over) - from) *
                       (wanted - getMeasuredTemporaries(best)) / rise;
  }
  return resident + toBytes(guess);
}

std::optional<Aim> AimSearch::loosen() {
  const Trial &best = getBest();
  auto room = static_cast<double>(budget - best.reading->resident);
  // The plan for the least peak takes no care to be fast.
  bool usesRoom =
      best.goal && getMeasuredTemporaries(best) >= kWellUnder * room;
  if (best.isPlain || usesRoom || numLoosenings++ == kMaxLoosenings)
    return std::nullopt;
  int64_t goal = accuracy == Accuracy::Exact ? budget : guessLooserGoal();
  if (goal < best.peak || goal <= best.goal.value_or(0) ||
      goal == std::exchange(lastLooserGoal, goal))
    return std::nullopt;
  return aimAt(goal);
}

//===----------------------------------------------------------------------===//
// Searches
//===----------------------------------------------------------------------===//

FailureOr<int64_t> AimSearch::findPlainPeak() {
  if (failed(measure(plain)))
    return failure();
  if (!plain.reading->isEstimate)
    return plain.reading->getPeak();
  FailureOr<Trial> lowest = tryAim({});
  if (failed(lowest))
    return failure();
  // ebb counts a sharded value at its global size. A plan that XLA does compile
  // gives the ratio between the two figures.
  double scale =
      std::min(getMeasuredTemporaries(*lowest) / getTemporaries(*lowest), 1.0);
  return lowest->reading->resident + toBytes(scale * getTemporaries(plain));
}

FailureOr<Trial> AimSearch::findLeast() {
  FailureOr<Trial> lowest = tryAim({});
  while (succeeded(lowest) && correctHost(*lowest))
    lowest = tryAim({});
  if (failed(lowest))
    return failure();
  if (mayPlainBeLower(*lowest->reading) && failed(measure(plain)))
    return failure();
  return getBest();
}

FailureOr<bool> AimSearch::isHopeless() {
  if (accuracy == Accuracy::Exact || fallback || hasFit() ||
      compiled.size() + 1 < kMaxCompiles)
    return false;
  FailureOr<Trial> lowest = tryAim({});
  if (failed(lowest))
    return failure();
  if (!lowest->reading || !isWithin(*lowest))
    return compiled.size() >= kMaxCompiles;
  // That plan is slow, so the search goes on as if it had none.
  measured.pop_back();
  fallback = *lowest;
  return false;
}

FailureOr<Trial> AimSearch::findWithin(int64_t bytes) {
  budget = bytes;
  bool mayFit = static_cast<double>(budget - resident) >=
                kWellUnder * getTemporaries(plain);
  if (!plain.reading && (accuracy != Accuracy::Near || mayFit) &&
      failed(measure(plain)))
    return failure();

  if (isOverHost(plain))
    return plain;
  std::optional<Aim> aim = aimAt(budget);
  if (plain.reading && (accuracy != Accuracy::Exact || isWithin(plain)))
    aim = hasFit() ? loosen() : tighten(*aim, plain);
  while (aim) {
    FailureOr<bool> stops = isHopeless();
    if (failed(stops))
      return failure();
    if (*stops)
      break;
    FailureOr<Trial> trial = tryAim(*aim);
    if (failed(trial))
      return failure();
    aim = correct(*aim, *trial);
  }
  return fallback && !hasFit() ? *fallback : getBest();
}
