//===- FitPasses.cpp - Fit, rematerialize and schedule --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Model/Sizes.h"
#include "Transforms/Fit.h"
#include "Transforms/LoadCosts.h"
#include "Transforms/PassOptions.h"
#include "ebb/Dialect/Ebb.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_FITPASS
#define GEN_PASS_DEF_REMATERIALIZEPASS
#define GEN_PASS_DEF_SCHEDULEPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

/// How many items of a list the summary names.
static constexpr size_t kShown = 4;

static size_t countClones(const FitSummary &summary) {
  size_t count = 0;
  for (size_t clones : llvm::make_second_range(summary.changes.clonesByName))
    count += clones;
  return count;
}

/// Prints the few keys with the highest counts.
static void printCommonest(raw_ostream &os,
                           const std::map<std::string, size_t> &counts) {
  SmallVector<std::pair<StringRef, size_t>> sorted(counts.begin(),
                                                   counts.end());
  llvm::sort(sorted, [](const auto &lhs, const auto &rhs) {
    return std::tie(rhs.second, lhs.first) < std::tie(lhs.second, rhs.first);
  });
  llvm::interleaveComma(ArrayRef(sorted).take_front(kShown), os,
                        [&](const auto &entry) {
                          os << entry.first << " (" << entry.second << ")";
                        });
  os << (sorted.size() > kShown ? ", ...\n" : "\n");
}

static void printLoops(raw_ostream &os, ArrayRef<LoopChange> loops) {
  for (const LoopChange &loop : loops.take_front(kShown)) {
    os << "ebb-fit: the loop" << (loop.sourceLine.empty() ? "" : " at ")
       << loop.sourceLine << " keeps " << formatBytes(loop.bytesAfter)
       << " in place of " << formatBytes(loop.bytesBefore) << " of stacks";
    if (loop.numLevels > 0)
      os << ", and its trips run up to " << loop.numLevels << " more time"
         << (loop.numLevels > 1 ? "s" : "");
    os << "\n";
  }
  if (loops.size() > kShown)
    os << "ebb-fit: and likewise " << loops.size() - kShown << " more loops\n";
}

static void printSummary(raw_ostream &os, const FitSummary &summary,
                         Target target) {
  os << "ebb-fit: peak " << formatBytes(summary.before.peak);
  if (summary.changed)
    os << " -> " << formatBytes(summary.after.peak);
  os << " (budget " << (summary.budget ? formatBytes(*summary.budget) : "min")
     << ", target " << getName(target) << ")\n";
  if (!summary.changed) {
    bool fits = summary.budget && summary.before.peak <= *summary.budget;
    os << "ebb-fit: " << (fits ? "it fits already" : "no lower peak was found")
       << ", so the module is unchanged\n";
    return;
  }

  auto getExtra = [](double before, double after) {
    double percent = before > 0 ? 100 * (after / before - 1) : 0;
    return llvm::formatv("{0}{1:F1}%", percent < 0 ? "" : "+", percent).str();
  };
  os << "ebb-fit: extra work: "
     << getExtra(static_cast<double>(summary.before.nanoseconds),
                 static_cast<double>(summary.after.nanoseconds))
     << " estimated time, "
     << getExtra(summary.before.matrixFlops, summary.after.matrixFlops)
     << " matrix flops\n";
  printLoops(os, summary.changes.loops);
  if (summary.changes.clonesByName.empty()) {
    if (summary.changes.loops.empty())
      os << "ebb-fit: recomputed no instruction; the new order is enough\n";
    return;
  }
  os << "ebb-fit: recomputed " << countClones(summary) << ": ";
  printCommonest(os, summary.changes.clonesByName);
  if (summary.changes.clonesByLine.count("") == 0) {
    os << "ebb-fit: recomputed at ";
    printCommonest(os, summary.changes.clonesByLine);
  }
}

namespace {
/// What `ebb-fit` and `ebb-rematerialize` have in common.
template <typename Base>
struct BudgetPass : Base {
  using Base::Base;

  void fitBudget(bool reorder, bool printsSummary) {
    ModuleOp module = this->getOperation();
    FailureOr<FitOptions> options = getOptions(module);
    if (failed(options))
      return this->signalPassFailure();
    options->planner.reorder = reorder;
    std::optional<MeasuredCosts> costs;
    if (!this->profile.empty()) {
      costs = loadCosts(this->profile, module, *options,
                        printsSummary ? llvm::errs() : llvm::nulls());
      if (!costs)
        return this->signalPassFailure();
      options->costs = &*costs;
    }
    FailureOr<FitSummary> summary = fit(module, *options);
    if (failed(summary))
      return this->signalPassFailure();
    this->numRecomputed += countClones(*summary);
    if (printsSummary)
      printSummary(llvm::errs(), *summary, options->target);
    if (!summary->changed)
      this->markAllAnalysesPreserved();
  }

  FailureOr<FitOptions> getOptions(ModuleOp module) {
    Location nowhere = UnknownLoc::get(module.getContext());
    llvm::Expected<Budget> parsed = Budget::parse(this->budget);
    if (!parsed)
      return emitError(nowhere) << llvm::toString(parsed.takeError());
    if (std::isnan(this->maxWork) || this->maxWork < 1)
      return emitError(nowhere) << "max-work is a multiple of the original "
                                   "cost, so it must be at least 1";
    FailureOr<Target> resolved = resolveTarget(module, this->target);
    if (failed(resolved))
      return failure();
    FitOptions options;
    options.budget = *parsed;
    options.planner.maxWork = this->maxWork;
    options.bestEffort = this->bestEffort;
    options.target = *resolved;
    options.entry = this->entry;
    return options;
  }
};

struct FitPass : BudgetPass<ebb::impl::FitPassBase<FitPass>> {
  using BudgetPass::BudgetPass;
  void runOnOperation() override {
    fitBudget(/*reorder=*/true, /*printsSummary=*/true);
  }
};

struct RematerializePass
    : BudgetPass<ebb::impl::RematerializePassBase<RematerializePass>> {
  using BudgetPass::BudgetPass;
  void runOnOperation() override {
    fitBudget(/*reorder=*/false, /*printsSummary=*/false);
  }
};

struct SchedulePass : ebb::impl::SchedulePassBase<SchedulePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Target> resolved = resolveTarget(getOperation(), target);
    if (failed(resolved))
      return signalPassFailure();
    FitOptions options;
    options.planner.recompute = false;
    options.target = *resolved;
    options.entry = entry;
    if (failed(fit(getOperation(), options)))
      signalPassFailure();
  }
};
} // namespace
