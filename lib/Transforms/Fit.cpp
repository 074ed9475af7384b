//===- Fit.cpp - Fits a module into a budget ------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fit.h"

#include "Analysis/Describe.h"
#include "Analysis/Flatten.h"
#include "Model/Sizes.h"
#include "Transforms/Fills.h"
#include "Transforms/InsertProfiling.h"
#include "Transforms/Report.h"
#include "Transforms/Rewriter.h"
#include "llvm/Support/Format.h"

using namespace mlir;
using namespace mlir::ebb;

/// For XLA, a plan leaves one part in this many unused, if it can.
static constexpr int64_t kHeadroom = 32;

namespace {
/// A rewritten module, measured anew: barriers change what is fused, so the
/// plan's own figure is not the last word.
struct Candidate {
  ModulePlan plan;
  OwningOpRef<ModuleOp> module;
  std::unique_ptr<PeakMemory> memory;

  int64_t getPeak() const { return memory->getPeak(); }
};

class Fitter {
public:
  Fitter(ModuleOp module, const FitOptions &options)
      : module(module), options(options) {}

  FailureOr<FitSummary> run();

private:
  LogicalResult prepare();
  FailureOr<Candidate> rewrite(ModulePlan plan);
  /// Keeps `candidate` if it is the best so far.
  void consider(Candidate candidate);
  bool hasFit() const { return best && budget && best->getPeak() <= *budget; }
  /// Plans for the budget, and again for less while the module exceeds it.
  LogicalResult aimAtBudget(const ModulePlan *start);
  LogicalResult search();
  LogicalResult reportMiss(const PeakMemory &least);
  void countClones(FitSummary &summary) const;

  ModuleOp module;
  const FitOptions &options;
  std::optional<int64_t> budget;

  /// The copy of the module that is planned.
  OwningOpRef<ModuleOp> prepared;
  std::unique_ptr<PeakMemory> preparedMemory;
  std::optional<Planner> planner;
  std::optional<Candidate> best;
  bool limitedByWork = false;
};
} // namespace

static Footprint getFootprint(const PeakMemory &memory) {
  return {memory.getPeak(), memory.getEntry().measurement.cost,
          memory.getEntry().matrixFlops};
}

LogicalResult Fitter::prepare() {
  // JAX hides what a function saves in calls that return their intermediates.
  bool flattens = options.planner.recompute || options.target == Target::XLA;
  prepared = flattens ? flatten(module, options.entry) : module.clone();
  if (!prepared)
    return failure();
  if (options.planner.recompute) {
    FailureOr<CallContexts> contexts =
        CallContexts::build(*prepared, options.entry);
    if (failed(contexts))
      return failure();
    unshareFills(*contexts);
  }
  preparedMemory = PeakMemory::analyzeInPlace(
      *prepared, options.entry, options.target,
      /*forPlanning=*/options.planner.reorder || options.target == Target::XLA,
      options.costs);
  if (!preparedMemory)
    return failure();
  planner.emplace(*preparedMemory, options.planner);
  return success();
}

FailureOr<Candidate> Fitter::rewrite(ModulePlan plan) {
  for (const auto &[block, part] : plan.parts)
    if (llvm::Error error = solver::checkPlan(*part.problem, part.steps))
      return emitError(block->getParentOp()->getLoc())
             << "internal error: the plan is not valid: "
             << llvm::toString(std::move(error));
  Candidate candidate;
  candidate.module =
      applyPlan(*preparedMemory, plan, options.planner.recompute);
  candidate.memory = PeakMemory::analyze(*candidate.module, options.entry,
                                         options.target, options.costs);
  if (!candidate.memory)
    return failure();
  candidate.plan = std::move(plan);
  return candidate;
}

void Fitter::consider(Candidate candidate) {
  auto getRank = [&](const Candidate &any) {
    return std::pair(std::max(any.getPeak(), budget.value_or(0)),
                     any.memory->getEntry().measurement.cost);
  };
  if (!best || getRank(candidate) < getRank(*best))
    best = std::move(candidate);
}

LogicalResult Fitter::aimAtBudget(const ModulePlan *start) {
  // XLA's heap has gaps, and it makes small copies. Both grow with the many
  // buffers that a plan keeps, and not with the few that any plan needs.
  int64_t aim = *budget;
  if (options.target == Target::XLA)
    aim -= std::max<int64_t>(aim - planner->getLowerBound(), 0) / kHeadroom;
  std::optional<ModulePlan> last;
  for (int attempt = 0; attempt < 4 && aim >= planner->getLowerBound();
       ++attempt) {
    last = planner->planWithin(aim, last ? &*last : start);
    FailureOr<Candidate> candidate = rewrite(*last);
    if (failed(candidate))
      return failure();
    int64_t overshoot = candidate->getPeak() - *budget;
    consider(std::move(*candidate));
    if (overshoot <= 0 || last->entry.peak > aim)
      break;
    aim = last->entry.peak - overshoot * (attempt + 1);
  }
  return success();
}

LogicalResult Fitter::search() {
  if (budget && failed(aimAtBudget(nullptr)))
    return failure();
  if (hasFit())
    return success();

  // This does not depend on the budget, so what `min` reaches can be asked for.
  ModulePlan least = planner->planLeastPeak();
  limitedByWork = least.entry.limitedByCost;
  FailureOr<Candidate> candidate = rewrite(least);
  if (failed(candidate))
    return failure();
  consider(std::move(*candidate));
  return hasFit() ? aimAtBudget(&least) : success();
}

LogicalResult Fitter::reportMiss(const PeakMemory &least) {
  PeakExplanation explanation = explainPeak(least);
  Location loc = getSourceLocation(explanation.path.back()->getLoc());
  InFlightDiagnostic message =
      options.bestEffort ? emitWarning(loc) : emitError(loc);
  message << "cannot fit the budget of " << formatExactBytes(*budget)
          << ": the least peak found is " << formatExactBytes(least.getPeak())
          << ", at '" << explanation.path.back()->getName() << "'";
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

void Fitter::countClones(FitSummary &summary) const {
  for (const auto &[block, part] : best->plan.parts) {
    const InstructionGraph &graph = preparedMemory->getSchedule(block).graph;
    std::vector<bool> hasRun(graph.instructions.size());
    for (solver::Step step : part.steps) {
      if (hasRun[step.node]) {
        Operation *root = graph.instructions[step.node].root;
        ++summary.clonesByName[root->getName().getStringRef().str()];
        ++summary.clonesByLine[getSourceLine(root->getLoc())];
      }
      hasRun[step.node] = true;
    }
  }
}

FailureOr<FitSummary> Fitter::run() {
  std::unique_ptr<PeakMemory> present =
      PeakMemory::analyze(module, options.entry, options.target, options.costs);
  if (!present)
    return failure();
  FitSummary summary;
  summary.before = summary.after = getFootprint(*present);
  summary.budget = budget = options.budget.resolve(present->getPeak());
  if (budget && *budget >= present->getPeak())
    return summary;
  if (budget && *budget < present->getArgumentBytes() && !options.bestEffort)
    return emitError(
               getSourceLocation(present->getContexts().getEntry().getLoc()))
           << "cannot fit the budget of " << formatExactBytes(*budget)
           << ": the arguments alone take "
           << formatExactBytes(present->getArgumentBytes())
           << ", and a budget covers them too; budget=min finds the least peak";

  if (failed(prepare()) || failed(search()))
    return failure();
  summary.changed = best->getPeak() < present->getPeak();
  if (budget && !hasFit() &&
      failed(reportMiss(summary.changed ? *best->memory : *present)))
    return failure();
  if (!summary.changed)
    return summary;

  summary.after = getFootprint(*best->memory);
  countClones(summary);
  module.getBodyRegion().takeBody(best->module->getBodyRegion());
  return summary;
}

FailureOr<FitSummary> ebb::fit(ModuleOp module, const FitOptions &options) {
  std::optional<Granularity> hooks = findHooks(module);
  if (!hooks)
    return Fitter(module, options).run();

  // A plan changes what the instructions are, so they get new hooks.
  OwningOpRef<ModuleOp> copy = module.clone();
  eraseHooks(*copy);
  FailureOr<FitSummary> summary = Fitter(*copy, options).run();
  if (failed(summary) || !summary->changed)
    return summary;
  if (failed(insertHooks(*copy, options.entry, *hooks)))
    return failure();
  module.getBodyRegion().takeBody(copy->getBodyRegion());
  return summary;
}
