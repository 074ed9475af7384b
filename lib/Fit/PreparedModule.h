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
  /// cap on work kept it from a lower peak. `margin` is as for `Planner::plan`.
  std::shared_ptr<PreparedModule> choose(std::optional<int64_t> peak,
                                         bool &limitedByWork,
                                         solver::Cost margin = 0);

  /// The cost of the plan by which the last `choose` picked.
  solver::Cost getExpectedCost() const { return last.cost; }

  /// As `choose`, but follows the last choices of `draft` where it can. That is
  /// this module with other sizes of chunks.
  std::shared_ptr<PreparedModule> chooseLike(const PreparedModule &draft);

  /// Edits a copy of the module, which `IRMapping` maps to, and notes its
  /// changes.
  using Edit =
      function_ref<LogicalResult(ModuleOp, const IRMapping &, Changes &)>;
  /// Returns what `edit` makes of this module, or null after an error.
  std::shared_ptr<PreparedModule> derive(Edit edit) const {
    return derive(edit, memory->getMachine());
  }
  std::shared_ptr<PreparedModule> derive(Edit edit,
                                         const Machine &machine) const;

  /// Changes have no effect once there is a planner.
  PlannerOptions &getOptions() { return options; }
  bool isSplit() const { return !changes.splits.empty(); }
  bool hasChoices() { return !getChoices().empty(); }
  const PeakMemory &getMemory() const { return *memory; }
  /// The planner's plans can be applied only if there are no choices.
  Planner &getPlanner();
  /// The changes made by the choices that led to this module.
  const Changes &getChanges() const { return changes; }

private:
  /// To find the choices takes many analyses, so it waits until they are
  /// needed.
  const Choices &getChoices();
  LogicalResult analyze(StringRef entryName, const Machine &machine);
  std::shared_ptr<PreparedModule> apply(ArrayRef<unsigned> alternatives) const;

  OwningOpRef<ModuleOp> module;
  PlannerOptions options;
  /// How many edits led here.
  unsigned depth = 0;
  Changes changes;
  std::unique_ptr<PeakMemory> memory;
  std::optional<Choices> choices;
  std::optional<Planner> planner;

  /// Caches the last call of `choose`. The next call often has the same peak,
  /// or picks the same alternatives.
  struct {
    std::optional<int64_t> peak;
    solver::Cost margin = 0, cost = 0;
    SmallVector<unsigned> alternatives;
    std::shared_ptr<PreparedModule> module;
  } last;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_PREPAREDMODULE_H
