//===- FitPasses.cpp - The passes that search for a plan ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Analysis/ResolveTarget.h"
#include "Model/Promises.h"
#include "Model/Sharding.h"
#include "Solver/Progress.h"
#include "Transforms/FilesInterface.h"
#include "Transforms/FitDevices.h"
#include "Transforms/FitHistory.h"
#include "Transforms/FitSummary.h"
#include "Transforms/LoadCosts.h"
#include "Transforms/Messages.h"
#include "Transforms/ProgressInterface.h"
#include "Transforms/Tradeoff.h"
#include "ebb/Dialect/Ebb.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_FITPASS
#define GEN_PASS_DEF_REMATERIALIZEPASS
#define GEN_PASS_DEF_SCHEDULEPASS
#define GEN_PASS_DEF_TRADEOFFPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

static InFlightDiagnostic refuse(ModuleOp module) {
  return emitError(UnknownLoc::get(module.getContext()));
}

/// Reads the options that all the passes here have.
static FailureOr<FitOptions> getOptions(ModuleOp module, StringRef target,
                                        StringRef entry, StringRef effort) {
  FitOptions options;
  if (llvm::Error error =
          solver::parseEffort(effort).moveInto(options.planner.effort))
    return refuse(module) << llvm::toString(std::move(error));
  FailureOr<Target> resolved = resolveTarget(module, target);
  if (failed(resolved))
    return failure();
  options.target = *resolved;
  options.entry = entry;
  return options;
}

namespace {
/// A pass with `searchOptions`.
template <typename Base>
struct SearchPass : Base {
  using Base::Base;

  virtual LogicalResult search(ModuleOp module, FitOptions &options) = 0;
  virtual bool printsSummary() const { return true; }
  virtual void addOutputs(formats::FileUses &files) const = 0;

  LogicalResult initialize(MLIRContext *context) final {
    return declareFiles(context, [&](formats::FileUses &files) {
      files.addInput("profile=", this->profile);
      addOutputs(files);
    });
  }

  void runOnOperation() final {
    if (failed(readOptionsAndSearch(this->getOperation())))
      this->signalPassFailure();
  }

  LogicalResult readOptionsAndSearch(ModuleOp module) {
    if (std::isnan(this->maxWork) || this->maxWork < 1)
      return refuse(module) << "max-work is a multiple of the original "
                               "cost, so it must be at least 1";
    FailureOr<FitOptions> options =
        getOptions(module, this->target, this->entry, this->effort);
    if (failed(options))
      return failure();
    options->planner.maxWork = this->maxWork;
    std::optional<MeasuredCosts> costs;
    if (!this->profile.empty()) {
      emitMessage(module.getContext(), [&](raw_ostream &os) {
        costs = loadCosts(this->profile, module, *options,
                          printsSummary() ? os : llvm::nulls());
      });
      if (!costs)
        return failure();
      options->costs = &*costs;
    }
    solver::Progress progress(this->getArgument(),
                              getProgressStream(module.getContext()));
    options->planner.progress = &progress;
    PureMarks marks(module, *this->pure, this->repeatCollectives);
    return search(module, *options);
  }
};

/// What `ebb-fit` and `ebb-rematerialize` have in common.
template <typename Base>
struct BudgetPass : SearchPass<Base> {
  using SearchPass<Base>::SearchPass;

  void addOutputs(formats::FileUses &files) const override {
    files.addOutput("problem=", this->problem);
  }

  LogicalResult search(ModuleOp module, FitOptions &options) override {
    llvm::Expected<DeviceBudgets> budgets = DeviceBudgets::parse(this->budget);
    if (!budgets)
      return refuse(module) << llvm::toString(budgets.takeError());
    options.bestEffort = this->bestEffort;
    options.keepsProblem = !this->problem.empty();
    FailureOr<std::vector<FitSummary>> summaries =
        fitDevices(module, options, *budgets);
    if (failed(summaries))
      return failure();
    for (const FitSummary &summary : *summaries)
      report(module, summary);
    if (llvm::none_of(*summaries, std::mem_fn(&FitSummary::changed)))
      this->markAllAnalysesPreserved();
    return emitFile(module.getContext(), this->problem,
                    [&](raw_ostream &os) { os << summaries->front().problem; });
  }

  void report(ModuleOp module, const FitSummary &summary) {
    this->numRecomputed += countClones(summary);
    this->bytesSaved += summary.before.peak - summary.after.peak;
    this->template getAnalysis<FitHistory>().add(summary);
    emitFitRemark(module.getLoc(), this->getArgument(), summary);
    if (this->printsSummary())
      emitMessage(module.getContext(), [&](raw_ostream &os) {
        printSummary(os, summary);
        if (isSharded(module))
          os << "ebb-fit: the peak is " << kShardedNote << "\n";
      });
  }
};

struct FitPass : BudgetPass<ebb::impl::FitPassBase<FitPass>> {
  using BudgetPass::BudgetPass;
};

struct RematerializePass
    : BudgetPass<ebb::impl::RematerializePassBase<RematerializePass>> {
  using BudgetPass::BudgetPass;

  bool printsSummary() const override { return false; }
  LogicalResult search(ModuleOp module, FitOptions &options) override {
    options.planner.reorder = false;
    return BudgetPass::search(module, options);
  }
};

struct TradeoffPass : SearchPass<ebb::impl::TradeoffPassBase<TradeoffPass>> {
  using SearchPass::SearchPass;

  void addOutputs(formats::FileUses &files) const override {
    files.addOutput("json=", json);
  }

  LogicalResult search(ModuleOp module, FitOptions &options) override {
    markAllAnalysesPreserved();
    if (points < 2 || points > 1000)
      return refuse(module) << "points must be from 2 to 1000";
    FailureOr<Tradeoff> tradeoff = findTradeoff(module, options, points);
    if (failed(tradeoff))
      return failure();
    emitMessage(&getContext(),
                [&](raw_ostream &os) { printTradeoff(os, *tradeoff); });
    getAnalysis<FitHistory>().add(*tradeoff);
    return emitFile(&getContext(), json,
                    [&](raw_ostream &os) { writeJSONTradeoff(os, *tradeoff); });
  }
};

struct SchedulePass : ebb::impl::SchedulePassBase<SchedulePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<FitOptions> options =
        getOptions(getOperation(), target, entry, effort);
    if (failed(options))
      return signalPassFailure();
    solver::Progress progress(getArgument(), getProgressStream(&getContext()));
    options->planner.progress = &progress;
    options->planner.recompute = false;
    FailureOr<std::vector<FitSummary>> summaries =
        fitDevices(getOperation(), *options, {{}, Budget::getMinimum()});
    if (failed(summaries))
      return signalPassFailure();
    for (const FitSummary &summary : *summaries) {
      getAnalysis<FitHistory>().add(summary);
      emitFitRemark(getOperation().getLoc(), getArgument(), summary);
    }
  }
};
} // namespace
