//===- FitSession.h - Fits one module to many budgets -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_FITSESSION_H
#define EBB_LIB_FIT_FITSESSION_H

#include "Fit/AimSearch.h"
#include "Fit/Budget.h"
#include "Fit/LeanForm.h"
#include "Fit/Split/SplitSearch.h"
#include "Model/UserMarks.h"

namespace mlir::ebb {

/// Holds the budget against another figure than ebb's own, such as XLA's.
class Measure {
public:
  virtual ~Measure() = default;
  /// Returns `Near` or `Far`.
  virtual AimSearch::Accuracy getAccuracy() const = 0;
  /// `fitted` is null for the module as written, and `model` is ebb's analysis
  /// of the module to measure. Emits an error on failure.
  virtual FailureOr<Reading> measure(ModuleOp fitted,
                                     const PeakMemory &model) = 0;
};

struct FitOptions {
  Machine machine;
  std::string entry;
  PlannerOptions planner = {};
  /// Without one, plans put nothing on the host, and the module's own use of it
  /// has no limit.
  std::optional<Budget> hostBudget = {};
  /// As for `markPure`.
  ArrayRef<std::string> pureTargets = {};
  Repeats repeatCollectives = Repeats::Reshards;
  /// Whether ops may run in chunks, which changes the order of sums.
  bool split = false;
  /// Whether to search even where the arguments alone are over the budget.
  bool bestEffort = false;
  bool keepsProblem = false;
  /// Null for ebb's own analysis.
  Measure *measure = nullptr;
};

struct FittedModule {
  FitResult result;
  /// The new module, without profiling hooks. Null if nothing changed.
  OwningOpRef<ModuleOp> module;
};

/// Prepares and analyzes a module once, and answers many budgets. No answer
/// depends on the earlier ones. The session works on copies, so the module
/// stays as it is. A method that fails has emitted an error; a missed budget is
/// no failure.
class FitSession final : private AimSearch::Subject {
public:
  static std::unique_ptr<FitSession> create(ModuleOp module,
                                            const FitOptions &options);

  FailureOr<FittedModule> fit(Budget budget);

private:
  explicit FitSession(const FitOptions &options) : options(options) {}

  FailureOr<Trial> plan(const Aim &aim) override;
  FailureOr<Reading> measure(const Trial &trial) override;
  FailureOr<Trial> planLeast(int64_t enough);
  /// Each of these five gives a trial without a plan if it finds no module.
  FailureOr<Trial> planWhole(const Aim &aim);
  FailureOr<Trial> planSplit(const Aim &aim);
  /// Plans `form` with the choices that turn out best.
  FailureOr<Trial> planForm(PreparedModule &form, Aim aim);
  /// Makes the choices of `form` once, and plans the steps.
  FailureOr<Trial> planChoices(PreparedModule &form, const Aim &aim);
  /// Plans the steps of `source`, whose choices are made.
  FailureOr<Trial> planSteps(const std::shared_ptr<PreparedModule> &source,
                             const Aim &aim);

  /// Checks `plan`, writes the module that follows it, and analyzes that.
  FailureOr<Trial> rewrite(std::shared_ptr<PreparedModule> source,
                           ModulePlan plan) const;

  /// Sets the budgets of `result`, and returns the best trial for them.
  FailureOr<Trial> search(Budget budget, FitResult &result);
  /// After a miss, finds out whether more host memory would help.
  LogicalResult tryHost(const Trial &lowest, FitResult &result);
  LogicalResult keepProblem(const Trial &best, FitResult &result);
  LogicalResult useSpareMemory(FittedModule &fitted) const;

  FitOptions options;
  Trial plain;
  bool hadSpareBytes = false;

  /// What plans share if they may hold the same on the host. Each part is
  /// computed when a budget first needs it.
  struct Forms {
    std::shared_ptr<PreparedModule> prepared;
    std::optional<LeanForm> lean;
    std::optional<SplitSearch> splits;
    std::optional<Trial> leastWhole, least;
  };
  std::map<int64_t, Forms> formsByHostBytes;
  /// Those of the aim that is being planned.
  Forms *forms = nullptr;
  bool limitedByWork = false;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_FITSESSION_H
