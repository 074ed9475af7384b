//===- FormSearch.cpp - The best form of a module for one aim -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/FormSearch.h"

#include "Fit/Candidate.h"
#include "Fit/Rewriter.h"
#include "Prepare/ProtectDecisions.h"

using namespace mlir;
using namespace mlir::ebb;

/// A split changes the order of sums, so it must save this share of the time,
/// or of the least peak's temporaries.
static constexpr double kLeastGain = 0.03;

std::unique_ptr<FormSearch> FormSearch::create(const Trial &plain,
                                               const FitOptions &options,
                                               int64_t hostBytes,
                                               bool &limitedByWork) {
  std::unique_ptr<FormSearch> search(
      new FormSearch(plain, options, limitedByWork));
  PlannerOptions planner = options.planner;
  planner.hostBudget = hostBytes;
  search->prepared = PreparedModule::create(
      *plain.candidate->module, options.entry, options.machine, planner);
  if (!search->prepared)
    return nullptr;
  if (options.split)
    search->splits.emplace(search->prepared);
  return search;
}

FailureOr<Trial> FormSearch::rewrite(std::shared_ptr<PreparedModule> source,
                                     ModulePlan plan) const {
  for (const auto &[block, part] : plan.parts)
    if (llvm::Error error = solver::checkPlan(*part.problem, part.withCopies))
      return emitError(block->getParentOp()->getLoc())
             << "internal error: the plan is not valid: "
             << llvm::toString(std::move(error));
  auto candidate = std::make_shared<Candidate>();
  candidate->module =
      applyPlan(source->getMemory(), plan, options.planner.recompute);
  candidate->source = std::move(source);
  candidate->plan = std::move(plan);
  if (failed(checkAndUnmarkDecisions(*candidate->module)))
    return failure();
  return makeTrial(std::move(candidate), options);
}

/// Calls `plan` with a growing margin below the cap on work, until the module
/// is within that cap. Barriers and new loops cost time that no plan foresees.
static FailureOr<Trial>
planWithinWork(function_ref<FailureOr<Trial>(solver::Cost margin)> plan) {
  FailureOr<Trial> trial = plan(0);
  solver::Cost margin = 0;
  for (int factor : {2, 4})
    if (succeeded(trial) && trial->excessCost > 0)
      trial = plan(margin += factor * trial->excessCost);
  return trial;
}

FailureOr<Trial>
FormSearch::planSteps(const std::shared_ptr<PreparedModule> &source,
                      const Aim &aim) {
  Planner &planner = source->getPlanner();
  std::optional<int64_t> peak;
  if (aim.goal)
    peak = aim.forSteps.value_or(planner.getAim(*aim.goal));
  bool canResume = aim.start && aim.start->source == source;
  solver::Cost cap =
      solver::scaleCost(plain.nanoseconds, options.planner.maxWork);
  FailureOr<Trial> trial = Trial();
  if (!peak || *peak >= planner.getLowerBound()) {
    trial = planWithinWork([&](solver::Cost margin) {
      FailureOr<Trial> next = rewrite(
          source,
          planner.plan(peak, canResume && !margin ? &aim.start->plan : nullptr,
                       margin));
      if (succeeded(next) && next->nanoseconds > cap) {
        solver::Cost excess = next->nanoseconds - cap;
        next = Trial();
        next->excessCost = excess + cap / 1024;
      }
      limitedByWork |= margin > 0 && !peak;
      return next;
    });
  }
  if (failed(trial) || !peak)
    return trial;
  trial->reachedAim = trial->candidate && trial->plannedPeak <= *peak;

  trial->isSplit = source->isSplit();
  // Other recipes have been tried for a split that is far from the aim.
  int64_t room = *peak - source->getMemory().getResidentBytes();
  trial->hadChoices = trial->isSplit && trial->candidate &&
                      trial->plannedPeak - *peak < room / 4;
  return trial;
}

/// Whether `trial` reaches its aim and is faster than `other`, or is closer.
static bool isBetter(const Trial &trial, const Trial &other) {
  auto rank = [](const Trial &any) {
    return std::pair(any.reachedAim ? 0 : any.peak, any.nanoseconds);
  };
  return rank(trial) < rank(other);
}

FailureOr<Trial> FormSearch::planChoices(PreparedModule &form, const Aim &aim) {
  return planWithinWork([&](solver::Cost margin) -> FailureOr<Trial> {
    bool wasLimited = false;
    std::shared_ptr<PreparedModule> source =
        form.choose(aim.forChoices, wasLimited, margin);
    limitedByWork |= wasLimited && !aim.goal;
    if (!source)
      return failure();
    FailureOr<Trial> trial = planSteps(source, aim);
    if (succeeded(trial))
      trial->hadChoices = true;
    return trial;
  });
}

FailureOr<Trial> FormSearch::planForm(PreparedModule &form, Aim aim) {
  if (!form.hasChoices())
    return planSteps(form.shared_from_this(), aim);
  FailureOr<Trial> best = planChoices(form, aim);
  if (failed(best) || !aim.goal || aim.forSteps)
    return best;

  // Choices are made by estimates. If those were too low, the steps pay dearly
  // for the difference; if they were too high, room is left over.
  int64_t room = *aim.goal - form.getMemory().getResidentBytes();
  Trial last = *best;
  for (int count = 0; count < 4 && last.reachedAim; ++count) {
    solver::Cost expected = form.getExpectedCost();
    bool wasTooLow =
        last.candidate->plan.entry.cost > expected + expected / 100;
    if (wasTooLow)
      *aim.forChoices -= (room / 32) << count;
    else if (int64_t left = *aim.goal - last.peak;
             left > room / 16 && count < 2)
      *aim.forChoices += left - left / 8;
    else
      break;
    if (bool ignored = false;
        form.choose(aim.forChoices, ignored) == last.candidate->source) {
      if (wasTooLow)
        continue;
      break;
    }
    FailureOr<Trial> next = planChoices(form, aim);
    if (failed(next))
      return failure();
    last = *next;
    if (isBetter(last, *best) && last.peak <= std::max(*aim.goal, best->peak))
      best = last;
  }
  return best;
}

FailureOr<Trial> FormSearch::planWhole(const Aim &aim) {
  if (aim.goal && !aim.forChoices)
    return leastWhole->candidate ? planSteps(leastWhole->candidate->source, aim)
                                 : Trial();
  if (aim.start && aim.forSteps)
    return planForm(aim.start->source->getChanges().isLean ? *lean->module
                                                           : *prepared,
                    aim);

  FailureOr<Trial> written = planForm(*prepared, aim);
  if (failed(written) || !options.planner.recompute ||
      (written->reachedAim && written->nanoseconds <= plain.nanoseconds &&
       !written->hadChoices))
    return written;
  if (!lean) {
    FailureOr<LeanForm> created = LeanForm::create(*prepared);
    if (failed(created))
      return failure();
    lean = *created;
  }
  int64_t room = aim.goal.value_or(std::min(written->peak, plain.peak)) -
                 prepared->getMemory().getResidentBytes();
  if (lean->savedBytes <= room / 32 &&
      lean->waitingBytes <= room / (written->reachedAim ? 8 : 32) &&
      !lean->isFaster)
    return written;

  FailureOr<Trial> other = planForm(*lean->module, aim);
  if (failed(other))
    return failure();
  return isBetter(*other, *written) ? other : written;
}

FailureOr<Trial> FormSearch::planSplit(const Aim &aim) {
  // A small correction changes only the sizes of the chunks.
  int64_t peak = aim.forChoices.value_or(*aim.goal);
  bool keepsRecipe = aim.start && (aim.forSteps || !aim.forChoices);
  return planWithinWork([&](solver::Cost margin) -> FailureOr<Trial> {
    splits->setMargin(margin);
    FailureOr<std::shared_ptr<PreparedModule>> source =
        splits->choose(std::min(peak, aim.forSteps.value_or(peak)),
                       keepsRecipe ? aim.start->source.get() : nullptr);
    if (failed(source))
      return failure();
    return *source ? planSteps(*source, aim) : Trial();
  });
}

FailureOr<Trial> FormSearch::planLeast(int64_t enough) {
  FailureOr<Trial> lowest = leastWhole ? *leastWhole : planWhole({});
  if (failed(lowest))
    return failure();
  leastWhole = *lowest;
  if (splits && lowest->peak <= enough) {
    lowest->hasOtherWay = true;
    return lowest;
  }
  if (least)
    return *least;

  if (splits) {
    bool wasLimited = false;
    int64_t peak = std::min(lowest->peak, plain.peak);
    FailureOr<Trial> split =
        planWithinWork([&](solver::Cost margin) -> FailureOr<Trial> {
          splits->setMargin(margin);
          FailureOr<std::shared_ptr<PreparedModule>> source =
              splits->chooseLeast(peak, wasLimited);
          if (failed(source))
            return failure();
          wasLimited |= margin > 0;
          return *source ? planSteps(*source, {}) : Trial();
        });
    if (failed(split))
      return failure();
    int64_t temporaries = peak - plain.candidate->memory->getResidentBytes();
    if (split->peak <
        peak - static_cast<int64_t>(kLeastGain *
                                    static_cast<double>(temporaries))) {
      lowest = split;
      limitedByWork = false;
    }
    limitedByWork |= wasLimited;
  }
  limitedByWork |=
      !lowest->candidate || lowest->candidate->plan.entry.limitedByCost;
  least = *lowest;
  return lowest;
}

/// Whether `time` is enough below that of `whole` to justify a split.
static bool pays(solver::Cost time, const Trial &whole) {
  return time < solver::scaleCost(whole.nanoseconds, 1 - kLeastGain);
}

FailureOr<Trial> FormSearch::plan(const Aim &aim) {
  if (!aim.goal)
    return planLeast(aim.enough);
  if (!splits || aim.splits)
    return splits && *aim.splits ? planSplit(aim) : planWhole(aim);

  if (splits->isNeededFor(*aim.goal))
    return planSplit(aim);

  FailureOr<Trial> whole = planWhole(aim);
  if (failed(whole))
    return failure();
  // A scan's rewrite can be faster than the module as written, and then that
  // is no bound for a split either.
  whole->hasOtherWay = true;
  if (whole->reachedAim &&
      (splits->isVast() ||
       (!pays(plain.nanoseconds, *whole) &&
        whole->candidate->source->getChanges().loops.empty())))
    return whole;
  FailureOr<Trial> split = planSplit(aim);
  if (failed(split))
    return failure();
  whole->hasOtherWay = split->isSplit;
  split->hasOtherWay = whole->reachedAim || whole->hadChoices;
  if (whole->reachedAim)
    return split->reachedAim && pays(split->nanoseconds, *whole) ? split
                                                                 : whole;
  return split->reachedAim || split->peak < whole->peak ? split : whole;
}
