//===- FitPasses.cpp - The passes that search for a plan ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Fit/FitDevices.h"
#include "Model/Sharding.h"
#include "Profiling/MeasuredCosts.h"
#include "Report/FitHistory.h"
#include "Report/FitReport.h"
#include "Report/TradeoffReport.h"
#include "Solver/Progress.h"
#include "Transforms/Messages.h"
#include "Transforms/ToolInterface.h"
#include "ebb/Dialect/Ebb.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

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
                                        StringRef entry, StringRef effort,
                                        StringRef card = "h100") {
  FailureOr<Machine> machine = Machine::get(module, target, card);
  if (failed(machine))
    return failure();
  FitOptions options = {*machine, entry.str()};
  if (llvm::Error error =
          solver::parseEffort(effort).moveInto(options.planner.effort))
    return refuse(module) << llvm::toString(std::move(error));
  return options;
}

namespace {
/// The base of the passes that have the `searchOptions` of Passes.td.
template <typename Base>
struct SearchPass : Base {
  using Base::Base;

  virtual LogicalResult search(ModuleOp module, FitOptions &options) = 0;
  virtual bool printsSummary() const { return true; }
  virtual void addOutputs(formats::FileUses &files) const = 0;

  LogicalResult initialize(MLIRContext *context) final {
    return declareFiles(context, [&](formats::FileUses &files) {
      files.addInput("profile=", this->profile);
      if (Card::isFile(this->card))
        files.addInput("card=", this->card);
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
        getOptions(module, this->target, this->entry, this->effort, this->card);
    if (failed(options))
      return failure();
    options->planner.maxWork = this->maxWork;
    options->pureTargets = *this->pure;
    if (!this->hostBudget.empty()) {
      llvm::Expected<Budget> budget = Budget::parse(this->hostBudget);
      if (!budget)
        return refuse(module)
               << "host-budget: " << llvm::toString(budget.takeError());
      options->hostBudget = *budget;
    }
    if (this->repeatCollectives.hasValue())
      options->repeatCollectives =
          this->repeatCollectives ? Repeats::All : Repeats::None;
    std::optional<MeasuredCosts> costs;
    if (!this->profile.empty()) {
      emitMessage(module.getContext(), [&](raw_ostream &os) {
        costs =
            loadCosts(this->profile, module, options->entry, options->machine,
                      printsSummary() ? os : llvm::nulls());
      });
      if (!costs)
        return failure();
      options->machine.setMeasuredTimes(&*costs);
    }
    solver::Progress progress(this->getArgument(),
                              getProgressStream(module.getContext()));
    options->planner.progress = &progress;

    return search(module, *options);
  }
};

/// The base of `ebb-fit` and `ebb-rematerialize`.
template <typename Base>
struct BudgetPass : SearchPass<Base> {
  using SearchPass<Base>::SearchPass;

  void addOutputs(formats::FileUses &files) const override {
    files.addOutput("json=", this->json);
    files.addOutput("problem=", this->problem);
  }

  LogicalResult search(ModuleOp module, FitOptions &options) override {
    llvm::Expected<DeviceBudgets> budgets = DeviceBudgets::parse(this->budget);
    if (!budgets)
      return refuse(module) << llvm::toString(budgets.takeError());
    options.bestEffort = this->bestEffort;
    options.keepsProblem = !this->problem.empty();
    MLIRContext *context = module.getContext();
    if (ToolInterface *tool = ToolInterface::lookup(context))
      options.measure = tool->measure;
    FailureOr<std::vector<FitResult>> results =
        fitDevices(module, options, *budgets);
    if (failed(results))
      return failure();
    bool isMet = true;
    for (const FitResult &result : *results) {
      if (!result.isMet)
        emitMiss(result, this->maxWork, this->bestEffort);
      isMet &= result.isMet;
    }
    auto writeJSON = [&](raw_ostream &os) { writeJSONFit(os, *results); };
    if (failed(emitFile(context, this->json, writeJSON)) ||
        !(isMet || this->bestEffort))
      return failure();

    for (const FitResult &result : *results)
      report(module, result);
    if (llvm::none_of(*results, std::mem_fn(&FitResult::changed)))
      this->markAllAnalysesPreserved();
    return emitFile(context, this->problem,
                    [&](raw_ostream &os) { os << results->front().problem; });
  }

  void report(ModuleOp module, const FitResult &result) {
    this->numRecomputed += countClones(result);
    this->bytesSaved += result.before.peak - result.after.peak;
    this->template getAnalysis<FitHistory>().add(result);
    emitFitRemark(module.getLoc(), this->getArgument(), result);
    if (this->printsSummary())
      emitMessage(module.getContext(), [&](raw_ostream &os) {
        printSummary(os, result);
        if (!result.shardedNote.empty())
          os << "ebb-fit: the peak is " << result.shardedNote << "\n";
      });
  }
};

struct FitPass : BudgetPass<ebb::impl::FitPassBase<FitPass>> {
  using BudgetPass::BudgetPass;

  LogicalResult search(ModuleOp module, FitOptions &options) override {
    options.split = split;
    return BudgetPass::search(module, options);
  }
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
    options.split = split;
    std::unique_ptr<FitSession> session = FitSession::create(module, options);
    if (!session)
      return failure();
    FailureOr<Tradeoff> tradeoff = findTradeoff(*session, points);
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
    FailureOr<std::vector<FitResult>> results =
        fitDevices(getOperation(), *options, {{}, Budget::getMinimum()});
    if (failed(results))
      return signalPassFailure();
    for (const FitResult &result : *results) {
      getAnalysis<FitHistory>().add(result);
      emitFitRemark(getOperation().getLoc(), getArgument(), result);
    }
  }
};
} // namespace
