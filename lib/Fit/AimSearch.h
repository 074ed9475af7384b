//===- AimSearch.h - The loop that corrects the aim -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One plan has three peaks: the solver's own figure; ebb's analysis of the
// rewritten module, which can be higher since barriers change what is fused;
// and perhaps an outside measure, such as XLA's. The peak that the solver is
// asked for, the *aim*, is corrected until the last of these is within the
// budget.
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_AIMSEARCH_H
#define EBB_LIB_FIT_AIMSEARCH_H

#include "Fit/FitResult.h"

namespace mlir::ebb {

struct Candidate;

/// What to plan for. All figures are peaks by ebb's own analysis.
struct Aim {
  /// The limit for the rewritten module. Unset to seek the least peak.
  std::optional<int64_t> goal;
  /// The peak to make the choices for. Unset keeps the choices of the least
  /// peak.
  std::optional<int64_t> forChoices = {};
  /// The peak to ask the solver for. Unset leaves that to `Planner::getAim`.
  std::optional<int64_t> forSteps = {};
  /// A plan to start from, if its choices turn out the same.
  std::shared_ptr<const Candidate> start = {};
  /// Whether to split. Unset takes the better way.
  std::optional<bool> splits = {};
  /// Without a goal: a peak that is low enough. If the least peak without
  /// splitting is within it, that plan is taken, since it is often far faster.
  int64_t enough = 0;
  /// The most that the plan may hold on the host.
  int64_t hostBytes = 0;
};

/// One module that the search has tried.
struct Trial {
  /// The peak of a trial whose aim was below what any plan takes.
  static constexpr int64_t kNoPlan = INT64_MAX;

  std::shared_ptr<const Candidate> candidate;
  /// The peak and the time by ebb's analysis of the rewritten module.
  int64_t peak = kNoPlan;
  solver::Cost nanoseconds = 0;
  int64_t hostPeak = 0;
  /// The solver's own figure, and whether that is within what it was asked for.
  int64_t plannedPeak = 0;
  bool reachedAim = false;
  bool hadChoices = false;
  /// If there is no plan for this reason: by how much the last was too slow.
  solver::Cost excessCost = 0;
  /// Whether this is the module as written.
  bool isPlain = false;
  /// Whether it splits, and whether doing the opposite might meet the goal too.
  bool isSplit = false, hasOtherWay = false;

  std::optional<int64_t> goal;
  /// Unset if the trial was not worth measuring.
  std::optional<Reading> reading;
};

/// Answers one budget: plans, measures, and corrects the aim until the module
/// is within the budget and uses most of it. Arguments and results are beyond a
/// plan's reach, so the corrections scale the temporaries alone.
class AimSearch {
public:
  /// How close ebb's analysis is to the measure that the budget is held
  /// against.
  enum class Accuracy : uint8_t {
    /// ebb's analysis is the measure.
    Exact,
    /// A few percent off, as for XLA on one GPU.
    Near,
    /// Off by an unknown factor, as for a CPU or under automatic sharding.
    Far,
  };

  /// The module that is being fitted. A method that fails has emitted an error.
  class Subject {
  public:
    virtual FailureOr<Trial> plan(const Aim &aim) = 0;
    /// This may be slow, and may be asked about the same module again.
    virtual FailureOr<Reading> measure(const Trial &trial) = 0;

  protected:
    ~Subject() = default;
  };

  /// `resident` is the part of the peak of `plain` that no plan changes.
  AimSearch(Subject &subject, Accuracy accuracy, Trial plain, int64_t resident)
      : subject(subject), accuracy(accuracy), plain(std::move(plain)),
        resident(resident) {}

  /// Holds the host's measured bytes to `limit`, and lets plans take `aim`
  /// there.
  void setHostBudget(int64_t limit, int64_t aim) {
    hostBudget = limit;
    hostAim = aim;
  }

  /// Returns the measured peak of the module as written. That is an estimate if
  /// the compiler refuses the module and states no size.
  FailureOr<int64_t> findPlainPeak();
  FailureOr<Trial> findLeast();
  /// Returns the fastest trial found within `bytes`, or else the lowest.
  FailureOr<Trial> findWithin(int64_t bytes);

private:
  /// Plans, and measures the result if that can tell something new.
  FailureOr<Trial> tryAim(Aim aim);
  /// Whether the search should end without a fit. Before its last compile it
  /// tries the least peak, and it goes on freely only if that fits.
  FailureOr<bool> isHopeless();
  /// If `trial` holds too much on the host, lowers `hostAim` and returns true.
  bool correctHost(const Trial &trial);
  bool isWorthMeasuring(const Trial &trial) const;
  LogicalResult measure(Trial &trial);
  /// Whether the module as written may measure less than `reading`.
  bool mayPlainBeLower(const Reading &reading) const;

  /// Returns the next aim, or nothing to end the search. The four methods below
  /// are its cases.
  std::optional<Aim> correct(const Aim &aim, const Trial &trial);
  /// After the rewritten module missed the goal by ebb's own analysis.
  std::optional<Aim> replan(Aim aim, const Trial &trial);
  /// After the module met the goal, but the measure is over the budget.
  std::optional<Aim> tighten(Aim aim, const Trial &trial);
  /// After some trial was within the budget.
  std::optional<Aim> loosen();
  /// When nothing else helps: `otherWay`, the least peak, and then a few goals
  /// above it.
  std::optional<Aim> tryFloor();
  Aim aimAt(int64_t goal);

  int64_t guessLooserGoal() const;
  const Trial &getBest() const;
  bool isWithin(const Trial &trial) const {
    return !trial.reading->isRefused && !isOverHost(trial) &&
           trial.reading->getPeak() <= budget;
  }
  bool isOverHost(const Trial &trial) const {
    return trial.reading && trial.reading->hostBytes > hostBudget;
  }
  bool hasFit() const { return !measured.empty() && isWithin(getBest()); }
  double getTemporaries(const Trial &trial) const {
    return static_cast<double>(std::max<int64_t>(trial.peak - resident, 1));
  }

  Subject &subject;
  Accuracy accuracy;
  Trial plain;
  int64_t resident;
  /// 0 while the search is for the least peak.
  int64_t budget = 0;
  int64_t hostBudget = INT64_MAX, hostAim = 0;

  std::vector<Trial> measured;
  /// The modules that the outside measure has seen.
  DenseSet<int64_t> compiled;
  /// The least peak, once that is known to be within the budget.
  std::optional<Trial> fallback;
  /// The aim to go back to if the way that looked better leads nowhere.
  std::optional<Aim> otherWay;
  /// Set once the search has turned to the least peak.
  std::optional<Trial> least;
  int64_t lastGoal = 0;
  /// The highest goal that planning from the written order did not reach.
  int64_t unreached = 0;
  int64_t lastLooserGoal = 0;
  /// These two count only the tries for the present goal.
  unsigned numReplans = 0, numRechoices = 0;
  unsigned numMisses = 0, numProbes = 0, numLoosenings = 0, numHostMisses = 0;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_AIMSEARCH_H
