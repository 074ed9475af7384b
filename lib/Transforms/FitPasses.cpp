//===- FitPasses.cpp - Fit, rematerialize and schedule --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Model/Promises.h"
#include "Model/Sharding.h"
#include "Transforms/FitDevices.h"
#include "Transforms/FitHistory.h"
#include "Transforms/FitSummary.h"
#include "Transforms/LoadCosts.h"
#include "Transforms/Messages.h"
#include "Transforms/PassOptions.h"
#include "ebb/Dialect/Ebb.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_FITPASS
#define GEN_PASS_DEF_REMATERIALIZEPASS
#define GEN_PASS_DEF_SCHEDULEPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// What `ebb-fit` and `ebb-rematerialize` have in common.
template <typename Base>
struct BudgetPass : Base {
  using Base::Base;

  void fitBudget(bool reorder, bool printsSummary) {
    ModuleOp module = this->getOperation();
    DeviceBudgets budgets;
    FailureOr<FitOptions> options = getOptions(module, budgets);
    if (failed(options))
      return this->signalPassFailure();
    options->planner.reorder = reorder;
    std::optional<MeasuredCosts> costs;
    if (!this->profile.empty()) {
      emitMessage(module.getContext(), [&](raw_ostream &os) {
        costs = loadCosts(this->profile, module, *options,
                          printsSummary ? os : llvm::nulls());
      });
      if (!costs)
        return this->signalPassFailure();
      options->costs = &*costs;
    }
    PureMarks marks(module, *this->pure, this->repeatCollectives);
    FailureOr<std::vector<FitSummary>> summaries =
        fitDevices(module, *options, budgets);
    if (failed(summaries))
      return this->signalPassFailure();
    bool changed = false;
    for (const FitSummary &summary : *summaries) {
      changed |= summary.changed;
      this->numRecomputed += countClones(summary);
      this->bytesSaved += summary.before.peak - summary.after.peak;
      this->template getAnalysis<FitHistory>().add(summary);
      emitFitRemark(module.getLoc(), this->getArgument(), summary);
      if (printsSummary)
        emitMessage(module.getContext(), [&](raw_ostream &os) {
          printSummary(os, summary);
          if (isSharded(module))
            os << "ebb-fit: the peak is " << kShardedNote << "\n";
        });
    }
    if (!changed)
      this->markAllAnalysesPreserved();
  }

  FailureOr<FitOptions> getOptions(ModuleOp module, DeviceBudgets &budgets) {
    Location nowhere = UnknownLoc::get(module.getContext());
    llvm::Expected<DeviceBudgets> parsed = DeviceBudgets::parse(this->budget);
    if (!parsed)
      return emitError(nowhere) << llvm::toString(parsed.takeError());
    if (std::isnan(this->maxWork) || this->maxWork < 1)
      return emitError(nowhere) << "max-work is a multiple of the original "
                                   "cost, so it must be at least 1";
    FailureOr<Target> resolved = resolveTarget(module, this->target);
    if (failed(resolved))
      return failure();
    budgets = std::move(*parsed);
    FitOptions options;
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
    FailureOr<std::vector<FitSummary>> summaries =
        fitDevices(getOperation(), options, {{}, Budget::getMinimum()});
    if (failed(summaries))
      return signalPassFailure();
    for (const FitSummary &summary : *summaries) {
      getAnalysis<FitHistory>().add(summary);
      emitFitRemark(getOperation().getLoc(), getArgument(), summary);
    }
  }
};
} // namespace
