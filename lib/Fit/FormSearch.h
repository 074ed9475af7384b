//===- FormSearch.h - The best form of a module for one aim -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_FORMSEARCH_H
#define EBB_LIB_FIT_FORMSEARCH_H

#include "Fit/FitOptions.h"
#include "Fit/LeanForm.h"
#include "Fit/Split/SplitSearch.h"

namespace mlir::ebb {

/// Plans a module whole, in its lean form and in chunks, and takes the best.
/// Each form is built when an aim first needs it, and kept for the next. A
/// method that fails has emitted an error.
class FormSearch {
public:
  /// Plans hold at most `hostBytes` on the host. `limitedByWork` is kept up to
  /// date with whether the cap on work holds the least peak up. The arguments
  /// must outlive the search.
  static std::unique_ptr<FormSearch> create(const Trial &plain,
                                            const FitOptions &options,
                                            int64_t hostBytes,
                                            bool &limitedByWork);

  FailureOr<Trial> plan(const Aim &aim);
  /// Returns the planner of the whole module, before any choice.
  Planner &getPlanner() { return prepared->getPlanner(); }

private:
  FormSearch(const Trial &plain, const FitOptions &options, bool &limitedByWork)
      : plain(plain), options(options), limitedByWork(limitedByWork) {}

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

  const Trial &plain;
  const FitOptions &options;
  bool &limitedByWork;

  std::shared_ptr<PreparedModule> prepared;
  std::optional<LeanForm> lean;
  std::optional<SplitSearch> splits;
  std::optional<Trial> leastWhole, least;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_FORMSEARCH_H
