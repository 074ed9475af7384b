//===- PreparedModule.h - A module, its analysis and planner ----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_PREPAREDMODULE_H
#define EBB_LIB_FIT_PREPAREDMODULE_H

#include "Fit/Planner.h"

namespace mlir::ebb {

/// The part of planning that does not depend on the budget. The module is never
/// edited: making its choices gives another `PreparedModule`.
class PreparedModule : public std::enable_shared_from_this<PreparedModule> {
public:
  /// Prepares a copy of `module`. Returns null after an error.
  static std::shared_ptr<PreparedModule> create(ModuleOp module,
                                                StringRef entryName,
                                                const Machine &machine,
                                                const PlannerOptions &options);

  /// Returns the module in which every choice is made as suits `peak`, or else
  /// the least peak. Returns null after an error. Sets `limitedByWork` if the
  /// cap on work kept it from a lower peak.
  std::shared_ptr<PreparedModule> choose(std::optional<int64_t> peak,
                                         bool &limitedByWork);

  bool hasChoices() const { return !choices.empty(); }
  const PeakMemory &getMemory() const { return *memory; }
  /// The planner's plans can be applied only if there are no choices.
  Planner &getPlanner() { return *planner; }
  /// The changes made by the choices that led to this module.
  const Changes &getChanges() const { return changes; }

private:
  /// Analyzes `module`, and finds its choices.
  LogicalResult analyze(StringRef entryName, const Machine &machine);
  std::shared_ptr<PreparedModule> apply(ArrayRef<unsigned> alternatives) const;

  OwningOpRef<ModuleOp> module;
  PlannerOptions options;
  /// How many rounds of choices led here.
  unsigned depth = 0;
  Changes changes;
  std::unique_ptr<PeakMemory> memory;
  Choices choices;
  std::optional<Planner> planner;

  /// Caches the last call of `choose`. The next call often has the same peak,
  /// or picks the same alternatives.
  struct {
    std::optional<int64_t> peak;
    SmallVector<unsigned> alternatives;
    std::shared_ptr<PreparedModule> module;
  } last;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_PREPAREDMODULE_H
