//===- FitSession.cpp - Fits one module to many budgets -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/FitSession.h"

#include "Analysis/Describe.h"
#include "Analysis/MemoryCurve.h"
#include "Fit/Offload/HostBudget.h"
#include "Fit/Rewriter.h"
#include "Fit/SpareWorkspace.h"
#include "Model/Sharding.h"
#include "Prepare/AsRun.h"
#include "Prepare/ProtectDecisions.h"
#include "Prepare/ShardRegions.h"
#include "Prepare/SmallReductions.h"
#include "Prepare/WholeProducts.h"
#include "Solver/ProblemFile.h"
#include "Solver/Progress.h"
#include "ebb/Dialect/Ebb.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::ebb;

/// A split changes the order of sums, so it must save this share of the time,
/// or of the least peak's temporaries.
static constexpr double kLeastGain = 0.03;

/// A module with its analysis and its plan. The module as written has no plan.
struct mlir::ebb::Candidate {
  OwningOpRef<ModuleOp> module;
  std::unique_ptr<PeakMemory> memory;
  std::shared_ptr<PreparedModule> source;
  ModulePlan plan;
};

static FailureOr<Trial> analyze(std::shared_ptr<Candidate> candidate,
                                const FitOptions &options) {
  candidate->memory =
      analyzeAsRun(*candidate->module, options.entry, options.machine);
  if (!candidate->memory)
    return failure();
  Footprint footprint = Footprint::get(*candidate->memory);
  Trial trial;
  trial.peak = footprint.peak;
  trial.nanoseconds = footprint.nanoseconds;
  trial.hostPeak = footprint.hostPeak;
  trial.plannedPeak = candidate->plan.entry.peak;
  trial.isPlain = !candidate->source;
  trial.isSplit = candidate->source && candidate->source->isSplit();
  trial.candidate = std::move(candidate);
  return trial;
}

/// Returns a copy of the module without the marks and open regions of a fit.
static OwningOpRef<ModuleOp> finish(const Candidate &candidate) {
  OwningOpRef<ModuleOp> module = candidate.module.get().clone();
  delaySmallReductions(*module);
  writeProductsWhole(*module);
  closeShardRegions(*module);
  unmarkPure(*module);
  unmarkSplits(*module);
  return module;
}

static Changes listChanges(const Candidate &candidate) {
  Changes changes = candidate.source->getChanges();
  for (const auto &[block, part] : candidate.plan.parts) {
    const InstructionGraph &graph =
        candidate.source->getMemory().getSchedule(block).graph;
    for (solver::Step step : part.withCopies) {
      if (step.kind == solver::Step::Kind::ToHost) {
        const Buffer &buffer =
            graph.buffers[solver::getCopiedValue(*part.problem, step)];
        OffloadChange &offload =
            changes.offloadsByLine[getSourceLine(buffer.value.getLoc())];
        ++offload.count;
        offload.bytes += buffer.size;
      }
      if (step.kind != solver::Step::Kind::Recompute)
        continue;
      Operation *root = graph.instructions[step.node].root;
      ++changes.clonesByName[root->getName().getStringRef().str()];
      ++changes.clonesByLine[getSourceLine(root->getLoc())];
    }
  }
  return changes;
}

std::unique_ptr<FitSession> FitSession::create(ModuleOp module,
                                               const FitOptions &options) {
  if (options.hostBudget) {
    if (std::optional<StringRef> obstacle =
            findObstacleToHost(module, options.machine)) {
      emitError(module.getLoc()) << "cannot use a host budget: " << *obstacle;
      return nullptr;
    }
  }
  std::unique_ptr<FitSession> session(new FitSession(options));
  auto written = std::make_shared<Candidate>();
  written->module = module = module.clone();
  eraseHooks(module);
  markPure(module, options.pureTargets, options.repeatCollectives);
  if (options.machine.getHabits().usesRuntime) {
    FailureOr<bool> hadAny = shrinkWorkspaces(module, options.entry);
    if (failed(hadAny))
      return nullptr;
    session->hadSpareBytes = *hadAny;
  }
  FailureOr<Trial> plain = analyze(std::move(written), options);
  if (failed(plain))
    return nullptr;
  session->plain = *plain;
  session->options.planner.baseCost = plain->nanoseconds;
  return session;
}

FailureOr<Trial> FitSession::rewrite(std::shared_ptr<PreparedModule> source,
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
  return analyze(std::move(candidate), options);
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
FitSession::planSteps(const std::shared_ptr<PreparedModule> &source,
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

FailureOr<Trial> FitSession::planChoices(PreparedModule &form, const Aim &aim) {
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

FailureOr<Trial> FitSession::planForm(PreparedModule &form, Aim aim) {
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

FailureOr<Trial> FitSession::planWhole(const Aim &aim) {
  if (aim.goal && !aim.forChoices)
    return forms->leastWhole->candidate
               ? planSteps(forms->leastWhole->candidate->source, aim)
               : Trial();
  if (aim.start && aim.forSteps)
    return planForm(aim.start->source->getChanges().isLean
                        ? *forms->lean->module
                        : *forms->prepared,
                    aim);

  FailureOr<Trial> written = planForm(*forms->prepared, aim);
  if (failed(written) || !options.planner.recompute ||
      (written->reachedAim && written->nanoseconds <= plain.nanoseconds &&
       !written->hadChoices))
    return written;
  if (!forms->lean) {
    FailureOr<LeanForm> created = LeanForm::create(*forms->prepared);
    if (failed(created))
      return failure();
    forms->lean = *created;
  }
  int64_t room = aim.goal.value_or(std::min(written->peak, plain.peak)) -
                 forms->prepared->getMemory().getResidentBytes();
  if (forms->lean->savedBytes <= room / 32 &&
      forms->lean->waitingBytes <= room / (written->reachedAim ? 8 : 32) &&
      !forms->lean->isFaster)
    return written;

  FailureOr<Trial> other = planForm(*forms->lean->module, aim);
  if (failed(other))
    return failure();
  return isBetter(*other, *written) ? other : written;
}

FailureOr<Trial> FitSession::planSplit(const Aim &aim) {
  // A small correction changes only the sizes of the chunks.
  int64_t peak = aim.forChoices.value_or(*aim.goal);
  bool keepsRecipe = aim.start && (aim.forSteps || !aim.forChoices);
  return planWithinWork([&](solver::Cost margin) -> FailureOr<Trial> {
    forms->splits->setMargin(margin);
    FailureOr<std::shared_ptr<PreparedModule>> source =
        forms->splits->choose(std::min(peak, aim.forSteps.value_or(peak)),
                              keepsRecipe ? aim.start->source.get() : nullptr);
    if (failed(source))
      return failure();
    return *source ? planSteps(*source, aim) : Trial();
  });
}

FailureOr<Trial> FitSession::planLeast(int64_t enough) {
  FailureOr<Trial> lowest =
      forms->leastWhole ? *forms->leastWhole : planWhole({});
  if (failed(lowest))
    return failure();
  forms->leastWhole = *lowest;
  if (forms->splits && lowest->peak <= enough) {
    lowest->hasOtherWay = true;
    return lowest;
  }
  if (forms->least)
    return *forms->least;

  if (forms->splits) {
    bool wasLimited = false;
    int64_t peak = std::min(lowest->peak, plain.peak);
    FailureOr<Trial> split =
        planWithinWork([&](solver::Cost margin) -> FailureOr<Trial> {
          forms->splits->setMargin(margin);
          FailureOr<std::shared_ptr<PreparedModule>> source =
              forms->splits->chooseLeast(peak, wasLimited);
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
  forms->least = *lowest;
  return lowest;
}

/// Whether `time` is enough below that of `whole` to justify a split.
static bool pays(solver::Cost time, const Trial &whole) {
  return time < solver::scaleCost(whole.nanoseconds, 1 - kLeastGain);
}

FailureOr<Trial> FitSession::plan(const Aim &aim) {
  if (aim.goal && *aim.goal < plain.candidate->memory->getResidentBytes())
    return Trial();
  forms = &formsByHostBytes[aim.hostBytes];
  if (!forms->prepared) {
    PlannerOptions planner = options.planner;
    planner.hostBudget = aim.hostBytes;
    forms->prepared = PreparedModule::create(
        *plain.candidate->module, options.entry, options.machine, planner);
    if (!forms->prepared)
      return failure();
    if (options.split)
      forms->splits.emplace(forms->prepared);
  }
  if (!aim.goal)
    return planLeast(aim.enough);
  if (!forms->splits || aim.splits)
    return forms->splits && *aim.splits ? planSplit(aim) : planWhole(aim);

  if (forms->splits->isNeededFor(*aim.goal))
    return planSplit(aim);

  FailureOr<Trial> whole = planWhole(aim);
  if (failed(whole))
    return failure();
  // A scan's rewrite can be faster than the module as written, and then that
  // is no bound for a split either.
  whole->hasOtherWay = true;
  if (whole->reachedAim &&
      (forms->splits->isVast() ||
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

FailureOr<Reading> FitSession::measure(const Trial &trial) {
  const PeakMemory &memory = *trial.candidate->memory;
  if (!options.measure) {
    Reading own = {memory.getResidentBytes(),
                   trial.peak - memory.getResidentBytes()};
    own.hostBytes = trial.hostPeak;
    return own;
  }
  OwningOpRef<ModuleOp> fitted =
      trial.isPlain ? nullptr : finish(*trial.candidate);
  return options.measure->measure(*fitted, memory);
}

static bool isMet(const Reading &reading, const FitResult &result) {
  return !reading.isRefused &&
         reading.getPeak() <= result.budget.value_or(INT64_MAX) &&
         reading.hostBytes <= result.hostBudget.value_or(INT64_MAX);
}

FailureOr<Trial> FitSession::search(Budget budget, FitResult &result) {
  const PeakMemory &present = *plain.candidate->memory;
  AimSearch search(*this,
                   options.measure ? options.measure->getAccuracy()
                                   : AimSearch::Accuracy::Exact,
                   plain, present.getResidentBytes());
  FailureOr<int64_t> plainPeak = plain.peak;
  if (budget.isPercent() ||
      (options.hostBudget && options.hostBudget->isPercent()))
    plainPeak = search.findPlainPeak();
  if (failed(plainPeak))
    return failure();
  result.budget = budget.resolve(*plainPeak);
  if (options.hostBudget)
    result.hostBudget = options.hostBudget->resolve(*plainPeak);
  if (result.budget && *result.budget < present.getArgumentBytes() &&
      !options.bestEffort)
    return plain;
  auto run = [&](AimSearch &any) {
    return result.budget ? any.findWithin(*result.budget) : any.findLeast();
  };
  if (!result.hostBudget)
    return run(search);

  AimSearch onDevice = search;
  search.setHostBudget(*result.hostBudget, *result.hostBudget);
  FailureOr<Trial> best = run(search);
  if (failed(best) || (best->isPlain && isMet(*best->reading, result)))
    return best;

  // Both searches are heuristic, and a host budget must never cost time or a
  // fit. After a miss, the second is worth its compiles only if it looks lower.
  if (const Reading &missed = *best->reading; !isMet(missed, result)) {
    if (!result.budget || missed.resident >= *result.budget ||
        plain.hostPeak > *result.hostBudget)
      return best;
    FailureOr<Trial> least = plan({});
    if (failed(least))
      return failure();
    if (least->peak >=
        best->peak - std::max<int64_t>(missed.getPeak() - *result.budget, 0))
      return best;
  }
  onDevice.setHostBudget(*result.hostBudget, 0);
  FailureOr<Trial> other = run(onDevice);
  if (failed(other))
    return failure();
  auto rank = [&](const Trial &trial) {
    return std::pair(result.budget ? 0 : trial.reading->getPeak(),
                     trial.nanoseconds);
  };
  bool wins = !isMet(*best->reading, result) || rank(*other) <= rank(*best);
  return wins && isMet(*other->reading, result) ? other : best;
}

LogicalResult FitSession::tryHost(const Trial &lowest, FitResult &result) {
  if (!options.planner.recompute ||
      findObstacleToHost(*plain.candidate->module, options.machine))
    return success();
  llvm::SaveAndRestore wasLimited(limitedByWork);
  return adviseOnHost(*this, plain.candidate->memory->getResidentBytes(),
                      plain.peak, lowest, result);
}

LogicalResult FitSession::keepProblem(const Trial &best, FitResult &result) {
  // The module as written has no plan, so one is made to be shown.
  FailureOr<Trial> shown = best;
  auto planFor = [&](std::optional<int64_t> goal) {
    Aim aim = {goal, goal};
    aim.hostBytes = result.hostBudget.value_or(0);
    return plan(aim);
  };
  if (best.isPlain && best.peak <= result.budget)
    shown = planFor(result.budget);
  if (succeeded(shown) && (shown->isPlain || !shown->candidate))
    shown = planFor(std::nullopt);
  if (failed(shown))
    return failure();
  llvm::raw_string_ostream os(result.problem);
  auto write = [&](Planner &planner, const ModulePlan &steps) {
    solver::writeProblem(os, planner.getEntryProblem(), steps.task,
                         steps.entry);
  };
  // Without a candidate, every rewritten module was over the cap on work.
  if (shown->candidate)
    write(shown->candidate->source->getPlanner(), shown->candidate->plan);
  else
    write(forms->prepared->getPlanner(),
          forms->prepared->getPlanner().plan(result.budget));
  return success();
}

/// Plans assume the least workspaces. This grows them into the unused budget.
LogicalResult FitSession::useSpareMemory(FittedModule &fitted) const {
  if (!options.machine.getHabits().usesRuntime ||
      !containsOp(*plain.candidate->module, llvm::IsaPred<TunableOpInterface>))
    return success();
  FitResult &result = fitted.result;
  if (!fitted.module)
    fitted.module = finish(*plain.candidate);
  FailureOr<GrownWorkspaces> grown =
      growWorkspaces(*fitted.module, options.entry, result.budget.value_or(0));
  if (failed(grown))
    return failure();
  result.after.peak = grown->peak;
  result.changes.numGrownWorkspaces = grown->numOps;
  result.changed |= hadSpareBytes || grown->numOps > 0;
  if (!result.changed)
    fitted.module = nullptr;
  return success();
}

static FitResult::Stop findStop(const FitResult &result,
                                const Reading &reading) {
  if (result.budget && result.isMet)
    return FitResult::Stop::Budget;
  if (result.budget && *result.budget < reading.resident)
    return FitResult::Stop::Resident;
  if (result.hostBudget && *result.hostBudget < reading.hostBytes)
    return FitResult::Stop::HostBudget;
  return result.limitedByWork ? FitResult::Stop::MaxWork
                              : FitResult::Stop::LeastPeak;
}

FailureOr<FittedModule> FitSession::fit(Budget budget) {
  FittedModule fitted;
  FitResult &result = fitted.result;
  FailureOr<Trial> best = search(budget, result);
  if (succeeded(best) && best->reading && options.keepsProblem &&
      failed(keepProblem(*best, result)))
    return failure();
  if (succeeded(best) && best->reading && !isMet(*best->reading, result) &&
      failed(tryHost(*best, result)))
    return failure();
  if (options.planner.progress)
    options.planner.progress->clear();
  if (failed(best))
    return failure();

  const PeakMemory &present = *plain.candidate->memory;
  const PeakMemory &memory = *best->candidate->memory;
  result.target = options.machine.getName();
  result.entry = present.getContexts().getEntry().getName();
  result.shardedNote =
      getShardedNote(present.getContexts().getEntry()->getParentOp());
  result.before = Footprint::get(present);
  result.after = Footprint::get(memory);
  result.memoryBefore = traceMemory(present);
  result.modelBudget = options.measure ? best->goal : result.budget;
  if (options.measure)
    result.reading = best->reading;

  Reading reading = best->reading.value_or(Reading{present.getResidentBytes()});
  result.isMet = isMet(reading, result);
  result.limitedByWork = limitedByWork && !(result.isMet && result.budget);
  result.stop = findStop(result, reading);
  if (!result.isMet)
    result.lowest = {best->candidate, &memory};

  result.changed = result.planned = !best->isPlain;
  if (result.planned) {
    result.changes = listChanges(*best->candidate);
    fitted.module = finish(*best->candidate);
  }
  if (failed(useSpareMemory(fitted)))
    return failure();
  return fitted;
}
