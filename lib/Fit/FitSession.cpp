//===- FitSession.cpp - Fits one module to many budgets -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/FitSession.h"

#include "Analysis/MemoryCurve.h"
#include "Fit/Candidate.h"
#include "Fit/Offload/HostBudget.h"
#include "Fit/SpareWorkspace.h"
#include "Model/Sharding.h"
#include "Solver/ProblemFile.h"
#include "Solver/Progress.h"
#include "ebb/Dialect/Ebb.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::ebb;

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
  FailureOr<Trial> plain = makeTrial(std::move(written), options);
  if (failed(plain))
    return nullptr;
  session->plain = *plain;
  session->options.planner.baseCost = plain->nanoseconds;
  return session;
}

FailureOr<Trial> FitSession::plan(const Aim &aim) {
  if (aim.goal && *aim.goal < plain.candidate->memory->getResidentBytes())
    return Trial();
  std::unique_ptr<FormSearch> &forms = formsByHostBytes[aim.hostBytes];
  if (!forms)
    forms = FormSearch::create(plain, options, aim.hostBytes, limitedByWork);
  if (!forms)
    return failure();
  return forms->plan(aim);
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
      trial.isPlain ? nullptr : trial.candidate->finish();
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
  int64_t hostBytes = result.hostBudget.value_or(0);
  auto planFor = [&](std::optional<int64_t> goal) {
    Aim aim = {goal, goal};
    aim.hostBytes = hostBytes;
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
  if (shown->candidate) {
    write(shown->candidate->source->getPlanner(), shown->candidate->plan);
    return success();
  }
  // Every rewritten module was over the cap on work.
  Planner &planner = formsByHostBytes.at(hostBytes)->getPlanner();
  write(planner, planner.plan(result.budget));
  return success();
}

/// Plans assume the least workspaces. This grows them into the unused budget.
LogicalResult FitSession::useSpareMemory(FittedModule &fitted) const {
  if (!options.machine.getHabits().usesRuntime ||
      !containsOp(*plain.candidate->module, llvm::IsaPred<TunableOpInterface>))
    return success();
  FitResult &result = fitted.result;
  if (!fitted.module)
    fitted.module = plain.candidate->finish();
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
    result.changes = best->candidate->listChanges();
    fitted.module = best->candidate->finish();
  }
  if (failed(useSpareMemory(fitted)))
    return failure();
  return fitted;
}
