//===- FitSession.cpp - Fits one module to many budgets -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/FitSession.h"

#include "Analysis/Describe.h"
#include "Analysis/MemoryCurve.h"
#include "Fit/Rewriter.h"
#include "Fit/SpareWorkspace.h"
#include "Model/UserMarks.h"
#include "Prepare/AsRun.h"
#include "Prepare/ProtectDecisions.h"
#include "Prepare/ShardRegions.h"
#include "Solver/ProblemFile.h"
#include "Solver/Progress.h"
#include "ebb/Dialect/Ebb.h"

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
  trial.plannedPeak = candidate->plan.entry.peak;
  trial.isPlain = !candidate->source;
  trial.isSplit = candidate->source && candidate->source->isSplit();
  trial.candidate = std::move(candidate);
  return trial;
}

/// Returns a copy of the module without the marks and open regions of a fit.
static OwningOpRef<ModuleOp> finish(const Candidate &candidate) {
  OwningOpRef<ModuleOp> module = candidate.module.get().clone();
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
    for (solver::Step step : part.steps) {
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
    if (llvm::Error error = solver::checkPlan(*part.problem, part.steps))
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

FailureOr<Trial>
FitSession::planSteps(const std::shared_ptr<PreparedModule> &source,
                      const Aim &aim) {
  Planner &planner = source->getPlanner();
  if (!aim.goal)
    return rewrite(source, planner.plan(std::nullopt));

  int64_t peak = aim.forSteps.value_or(planner.getAim(*aim.goal));
  bool canResume = aim.start && aim.start->source == source;
  FailureOr<Trial> trial = Trial();
  if (peak >= planner.getLowerBound())
    trial = rewrite(source,
                    planner.plan(peak, canResume ? &aim.start->plan : nullptr));
  if (failed(trial))
    return failure();
  trial->reachedAim = trial->candidate && trial->plannedPeak <= peak;

  trial->isSplit = source->isSplit();
  // Other recipes have been tried for a split that is far from the aim.
  int64_t room = peak - source->getMemory().getResidentBytes();
  trial->hadChoices =
      trial->isSplit ? trial->candidate && trial->plannedPeak - peak < room / 4
                     : prepared->hasChoices();
  return trial;
}

FailureOr<Trial> FitSession::planWhole(const Aim &aim) {
  bool wasLimited = false;
  std::shared_ptr<PreparedModule> source =
      aim.goal && !aim.forChoices
          ? leastWhole->candidate->source
          : prepared->choose(aim.forChoices, wasLimited);
  if (!source)
    return failure();
  if (!aim.goal)
    limitedByWork = wasLimited;
  return planSteps(source, aim);
}

FailureOr<Trial> FitSession::planSplit(const Aim &aim) {
  // A small correction changes only the sizes of the chunks.
  int64_t peak = aim.forChoices.value_or(*aim.goal);
  bool keepsRecipe = aim.start && (aim.forSteps || !aim.forChoices);
  FailureOr<std::shared_ptr<PreparedModule>> source =
      splits->choose(std::min(peak, aim.forSteps.value_or(peak)),
                     keepsRecipe ? aim.start->source.get() : nullptr);
  if (failed(source))
    return failure();
  return *source ? planSteps(*source, aim) : Trial();
}

FailureOr<Trial> FitSession::planLeast(int64_t enough) {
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
    FailureOr<std::shared_ptr<PreparedModule>> source =
        splits->chooseLeast(peak, wasLimited);
    if (failed(source))
      return failure();
    FailureOr<Trial> split = *source ? planSteps(*source, {}) : Trial();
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
  limitedByWork |= lowest->candidate->plan.entry.limitedByCost;
  least = *lowest;
  return lowest;
}

/// Whether `time` is enough below that of `whole` to justify a split.
static bool pays(solver::Cost time, const Trial &whole) {
  return time < solver::scaleCost(whole.nanoseconds, 1 - kLeastGain);
}

FailureOr<Trial> FitSession::plan(const Aim &aim) {

  if (aim.goal && *aim.goal < plain.candidate->memory->getResidentBytes())
    return Trial();
  if (!prepared) {
    prepared = PreparedModule::create(*plain.candidate->module, options.entry,
                                      options.machine, options.planner);
    if (!prepared)
      return failure();
    if (options.split)
      splits.emplace(prepared);
  }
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
  if (whole->reachedAim && !pays(plain.nanoseconds, *whole) &&
      whole->candidate->source->getChanges().loops.empty())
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
  if (!options.measure)
    return Reading{memory.getResidentBytes(),
                   trial.peak - memory.getResidentBytes()};
  OwningOpRef<ModuleOp> fitted =
      trial.isPlain ? nullptr : finish(*trial.candidate);
  return options.measure->measure(*fitted, memory);
}

FailureOr<Trial> FitSession::search(Budget budget, FitResult &result) {
  const PeakMemory &present = *plain.candidate->memory;
  AimSearch search(*this,
                   options.measure ? options.measure->getAccuracy()
                                   : AimSearch::Accuracy::Exact,
                   plain, present.getResidentBytes());
  FailureOr<int64_t> plainPeak =
      budget.isPercent() ? search.findPlainPeak() : plain.peak;
  if (failed(plainPeak))
    return failure();
  result.budget = budget.resolve(*plainPeak);
  if (!result.budget)
    return search.findLeast();
  if (*result.budget < present.getArgumentBytes() && !options.bestEffort)
    return plain;
  return search.findWithin(*result.budget);
}

LogicalResult FitSession::keepProblem(const Trial &best, FitResult &result) {
  // The module as written has no plan, so one is made to be shown.
  FailureOr<Trial> shown = best;
  if (best.isPlain && best.peak <= result.budget)
    shown = plan({result.budget, result.budget});
  if (succeeded(shown) && (shown->isPlain || !shown->candidate))
    shown = plan({});
  if (failed(shown))
    return failure();
  const Candidate &candidate = *shown->candidate;
  llvm::raw_string_ostream os(result.problem);
  solver::writeProblem(os, candidate.source->getPlanner().getEntryProblem(),
                       candidate.plan.task, candidate.plan.entry);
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

static FitResult::Stop findStop(const FitResult &result, int64_t resident) {
  if (result.budget && result.isMet)
    return FitResult::Stop::Budget;
  if (result.budget && *result.budget < resident)
    return FitResult::Stop::Resident;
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
  if (options.planner.progress)
    options.planner.progress->clear();
  if (failed(best))
    return failure();

  const PeakMemory &present = *plain.candidate->memory;
  const PeakMemory &memory = *best->candidate->memory;
  result.target = options.machine.getName();
  result.entry = present.getContexts().getEntry().getName();
  result.before = Footprint::get(present);
  result.after = Footprint::get(memory);
  result.memoryBefore = sampleMemory(present);
  result.modelBudget = options.measure ? best->goal : result.budget;
  if (options.measure)
    result.reading = best->reading;

  Reading reading = best->reading.value_or(Reading{present.getResidentBytes()});
  result.isMet = !reading.isRefused &&
                 reading.getPeak() <= result.budget.value_or(INT64_MAX);
  result.limitedByWork = limitedByWork && !(result.isMet && result.budget);
  result.stop = findStop(result, reading.resident);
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
