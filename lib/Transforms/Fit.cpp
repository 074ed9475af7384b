//===- Fit.cpp - Fits a module into a budget ------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fit.h"

#include "Analysis/Describe.h"
#include "Analysis/Flatten.h"
#include "Analysis/MemoryCurve.h"
#include "Analysis/ShardRegions.h"
#include "Model/RnnModel.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Solver/ProblemFile.h"
#include "Solver/Progress.h"
#include "Transforms/Fills.h"
#include "Transforms/InsertProfiling.h"
#include "Transforms/Loops/Alignment.h"
#include "Transforms/ProtectDecisions.h"
#include "Transforms/Report.h"
#include "Transforms/Rewriter.h"
#include "Transforms/RnnSlots.h"
#include "llvm/Support/Format.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// A copy of the module, ready to be planned.
struct Draft {
  OwningOpRef<ModuleOp> module;
  std::unique_ptr<PeakMemory> memory;
  LoopOutcome loops;
  std::unique_ptr<Planner> planner;
};

/// A rewritten module, measured anew: barriers change what is fused, so the
/// plan's own figure is not the last word.
struct Candidate {
  OwningOpRef<ModuleOp> module;
  std::unique_ptr<PeakMemory> memory;
  Changes changes;
  std::string problem;

  int64_t getPeak() const { return memory->getPeak(); }
};

class Fitter {
public:
  Fitter(ModuleOp module, FitOptions options)
      : module(module), options(std::move(options)) {}

  FailureOr<FitSummary> run();

private:
  /// Copies the module, and rewrites its loops for `loopBudget`, or else for
  /// the least peak.
  FailureOr<Draft> prepare(std::optional<int64_t> loopBudget);
  /// Writes the module that follows `plan`, keeps it if it is the best so far,
  /// and returns its peak.
  FailureOr<int64_t> tryPlan(const Draft &draft, const ModulePlan &plan);
  bool hasFit() const { return best && budget && best->getPeak() <= *budget; }
  /// Plans for the budget, and again for less while the module exceeds it.
  LogicalResult aimAtBudget(const Draft &draft, int64_t bytes,
                            const ModulePlan *start);
  LogicalResult search();
  std::string describeBudget() const;
  LogicalResult reportMiss(const PeakMemory &least);

  ModuleOp module;
  FitOptions options;
  std::optional<int64_t> budget;
  std::optional<Candidate> best;
  bool limitedByWork = false;
};
} // namespace

static Footprint getFootprint(const PeakMemory &memory) {
  return {memory.getPeak(), memory.getEntry().measurement.cost,
          memory.getEntry().matrixFlops};
}

static Changes listChanges(const Draft &draft, const ModulePlan &plan) {
  Changes changes;
  changes.loops = draft.loops.changes;
  for (const auto &[block, part] : plan.parts) {
    const InstructionGraph &graph = draft.memory->getSchedule(block).graph;
    std::vector<bool> hasRun(graph.instructions.size());
    for (solver::Step step : part.steps) {
      if (hasRun[step.node]) {
        Operation *root = graph.instructions[step.node].root;
        ++changes.clonesByName[root->getName().getStringRef().str()];
        ++changes.clonesByLine[getSourceLine(root->getLoc())];
      }
      hasRun[step.node] = true;
    }
  }
  return changes;
}

FailureOr<Draft> Fitter::prepare(std::optional<int64_t> loopBudget) {
  // JAX hides what a function saves in calls that return their intermediates.
  bool recomputes = options.planner.recompute;
  // XLA's barriers alone can change a last bit, since they end fusions.
  bool changesBits = recomputes || options.target == Target::XLA;
  Draft draft;
  draft.module = changesBits
                     ? flatten(module, options.entry,
                               /*openRegions=*/options.target == Target::XLA)
                     : module.clone();
  if (!draft.module ||
      (recomputes &&
       failed(runInTurn(*draft.module, options.entry, alignStacks))) ||
      (changesBits && failed(protectDecisions(*draft.module, options.entry))) ||
      (recomputes &&
       failed(runInTurn(*draft.module, options.entry, unshareFills))))
    return failure();
  draft.memory = PeakMemory::analyzeInPlace(
      *draft.module, options.entry, options.target,
      /*forPlanning=*/options.planner.reorder || options.target == Target::XLA,
      options.costs);
  if (!draft.memory)
    return failure();
  if (recomputes) {
    FailureOr<LoopOutcome> loops =
        fitLoops(*draft.module, draft.memory, options.planner, loopBudget);
    if (failed(loops))
      return failure();
    draft.loops = std::move(*loops);
  }
  draft.planner = std::make_unique<Planner>(*draft.memory, options.planner);
  return draft;
}

FailureOr<int64_t> Fitter::tryPlan(const Draft &draft, const ModulePlan &plan) {
  for (const auto &[block, part] : plan.parts)
    if (llvm::Error error = solver::checkPlan(*part.problem, part.steps))
      return emitError(block->getParentOp()->getLoc())
             << "internal error: the plan is not valid: "
             << llvm::toString(std::move(error));
  Candidate candidate;
  candidate.module = applyPlan(*draft.memory, plan, options.planner.recompute);
  if (failed(checkAndUnmarkDecisions(*candidate.module)))
    return failure();
  candidate.memory = PeakMemory::analyze(*candidate.module, options.entry,
                                         options.target, options.costs);
  if (!candidate.memory)
    return failure();
  candidate.changes = listChanges(draft, plan);
  if (options.keepsProblem) {
    llvm::raw_string_ostream os(candidate.problem);
    solver::writeProblem(os, draft.planner->getEntryProblem(), plan.task,
                         plan.entry);
  }

  int64_t peak = candidate.getPeak();
  auto getRank = [&](const Candidate &any) {
    return std::pair(std::max(any.getPeak(), budget.value_or(0)),
                     any.memory->getEntry().measurement.cost);
  };
  if (!best || getRank(candidate) < getRank(*best))
    best = std::move(candidate);
  return peak;
}

LogicalResult Fitter::aimAtBudget(const Draft &draft, int64_t bytes,
                                  const ModulePlan *start) {
  Planner &planner = *draft.planner;
  int64_t aim = planner.getAim(bytes);
  ModulePlan plan;
  for (int attempt = 0; attempt < 4 && aim >= planner.getLowerBound();
       ++attempt) {
    plan = planner.planWithin(aim, attempt > 0 ? &plan : start);
    FailureOr<int64_t> peak = tryPlan(draft, plan);
    if (failed(peak))
      return failure();
    if (*peak <= bytes || plan.entry.peak > aim)
      break;
    aim = plan.entry.peak - (*peak - bytes) * (attempt + 1);
  }
  return success();
}

LogicalResult Fitter::search() {
  // The loops were chosen by estimates, so a miss may need another choice.
  std::optional<int64_t> loopBudget = budget;
  for (int attempt = 1; budget && attempt <= 3; ++attempt) {
    FailureOr<Draft> draft = prepare(loopBudget);
    if (failed(draft) || failed(aimAtBudget(*draft, *budget, nullptr)))
      return failure();
    if (hasFit())
      return success();
    int64_t room = *budget - draft->memory->getResidentBytes();
    if (!draft->loops.hadChoice || room <= 0)
      break;
    loopBudget = *budget - room / 8 * attempt;
  }

  // This does not depend on the budget, so what `min` reaches can be asked for.
  FailureOr<Draft> draft = prepare(std::nullopt);
  if (failed(draft))
    return failure();
  ModulePlan least = draft->planner->planLeastPeak();
  limitedByWork = least.entry.limitedByCost || draft->loops.limitedByWork;
  if (failed(tryPlan(*draft, least)))
    return failure();
  return budget && hasFit() ? aimAtBudget(*draft, *budget, &least) : success();
}

std::string Fitter::describeBudget() const {
  std::string text = "the budget of " + formatExactBytes(*budget);
  if (!options.devices.empty())
    text += " for @" + options.entry + " on " + options.devices;
  return text;
}

LogicalResult Fitter::reportMiss(const PeakMemory &least) {
  PeakExplanation explanation = explainPeak(least);
  Location loc = getSourceLocation(explanation.path.back()->getLoc());
  InFlightDiagnostic message =
      options.bestEffort ? emitWarning(loc) : emitError(loc);
  message << "cannot fit " << describeBudget() << ": the least peak found is "
          << formatExactBytes(least.getPeak()) << ", at '"
          << explanation.path.back()->getName() << "'";
  std::string limit;
  llvm::raw_string_ostream(limit)
      << "max-work=" << llvm::format("%g", options.planner.maxWork);
  message.attachNote()
      << limit
      << (limitedByWork ? " stopped the search; a higher one may go lower"
                        : " did not stop the search");
  attachExplanation(message, least, explanation);
  return success(options.bestEffort);
}

FailureOr<FitSummary> Fitter::run() {
  std::unique_ptr<PeakMemory> present =
      PeakMemory::analyze(module, options.entry, options.target, options.costs);
  if (!present)
    return failure();
  FitSummary summary;
  summary.target = options.target;
  summary.devices = options.devices;
  summary.entry = present->getContexts().getEntry().getName();
  summary.memoryBefore = sampleMemory(*present);
  summary.before = summary.after = getFootprint(*present);
  summary.budget = budget = options.budget.resolve(present->getPeak());
  bool fitsAlready = budget && *budget >= present->getPeak();
  if (fitsAlready && !options.keepsProblem)
    return summary;
  if (budget && *budget < present->getArgumentBytes() && !options.bestEffort)
    return emitError(
               getSourceLocation(present->getContexts().getEntry().getLoc()))
           << "cannot fit " << describeBudget() << ": the arguments alone take "
           << formatExactBytes(present->getArgumentBytes())
           << (isSharded(module) ? " (an estimate, from global shapes)" : "")
           << ", and a budget covers them too; budget=min finds the least peak";

  options.planner.baseCost = summary.before.nanoseconds;
  LogicalResult searched = search();
  if (options.planner.progress)
    options.planner.progress->clear();
  if (failed(searched))
    return failure();
  summary.problem = std::move(best->problem);
  if (fitsAlready)
    return summary;
  summary.changed = best->getPeak() < present->getPeak();
  if (budget && !hasFit() &&
      failed(reportMiss(summary.changed ? *best->memory : *present)))
    return failure();
  if (!summary.changed)
    return summary;

  summary.after = getFootprint(*best->memory);
  summary.changes = std::move(best->changes);
  closeShardRegions(*best->module);
  module.getBodyRegion().takeBody(best->module->getBodyRegion());
  return summary;
}

/// Plans for the least that the RNNs need, and then gives them what is left.
static FailureOr<FitSummary> fitAndGrowSlots(ModuleOp module,
                                             const FitOptions &options) {
  if (options.target != Target::Ebb || !containsRnnOps(module))
    return Fitter(module, options).run();
  OwningOpRef<ModuleOp> copy = module.clone();
  FailureOr<bool> hadGrown = shrinkRnnSlots(*copy, options.entry);
  if (failed(hadGrown))
    return failure();
  FailureOr<FitSummary> summary = Fitter(*copy, options).run();
  if (failed(summary))
    return failure();
  FailureOr<GrownSlots> grown =
      growRnnSlots(*copy, options.entry, summary->budget.value_or(0));
  if (failed(grown))
    return failure();
  summary->after.peak = grown->peak;
  summary->numGrownSlots = grown->numOps;
  summary->changedSlotsOnly =
      !summary->changed && (*hadGrown || grown->numOps > 0);
  summary->changed |= summary->changedSlotsOnly;
  if (summary->changed)
    module.getBodyRegion().takeBody(copy->getBodyRegion());
  return summary;
}

FailureOr<FitSummary> ebb::fit(ModuleOp module, const FitOptions &options) {
  std::optional<Granularity> hooks = findHooks(module);
  if (!hooks)
    return fitAndGrowSlots(module, options);

  // A plan changes what the instructions are, so they get new hooks.
  OwningOpRef<ModuleOp> copy = module.clone();
  eraseHooks(*copy);
  FailureOr<FitSummary> summary = fitAndGrowSlots(*copy, options);
  if (failed(summary) || !summary->changed)
    return summary;
  if (failed(insertHooks(*copy, options.entry, *hooks)))
    return failure();
  module.getBodyRegion().takeBody(copy->getBodyRegion());
  return summary;
}
