//===- PreparedModule.cpp - A module, its analysis and planner ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/PreparedModule.h"

#include "Prepare/Prepare.h"

using namespace mlir;
using namespace mlir::ebb;

/// How deeply nested choices are still made.
static constexpr unsigned kMaxDepth = 4;

std::shared_ptr<PreparedModule>
PreparedModule::create(ModuleOp module, StringRef entryName,
                       const Machine &machine, const PlannerOptions &options) {
  auto result = std::make_shared<PreparedModule>();
  result->module = prepare(module, entryName, machine, options.recompute);
  result->options = options;
  if (!result->module || failed(result->analyze(entryName, machine)))
    return nullptr;
  return result;
}

LogicalResult PreparedModule::analyze(StringRef entryName,
                                      const Machine &machine) {
  memory = PeakMemory::analyze(*module, entryName, machine,
                               /*forPlanning=*/options.reorder ||
                                   machine.getHabits().reorders);
  if (!memory)
    return failure();
  if (options.recompute && depth < kMaxDepth)
    choices = findChoices(*memory);
  if (choices.empty())
    unmarkDecided(*module);
  planner.emplace(*memory, options, choices);
  return success();
}

std::shared_ptr<PreparedModule>
PreparedModule::apply(ArrayRef<unsigned> alternatives) const {
  auto next = std::make_shared<PreparedModule>();
  IRMapping copy;
  next->module = cast<ModuleOp>(module.get()->clone(copy));
  next->options = options;
  next->depth = depth + 1;
  next->changes = changes;
  for (auto [choice, alternative] : llvm::zip_equal(choices, alternatives))
    choice->apply(alternative, copy, next->changes);

  StringRef entry = memory->getContexts().getEntry().getName();
  bool isRewritten = llvm::any_of(alternatives, llvm::identity());
  if ((isRewritten && failed(prepareAgain(*next->module, entry))) ||
      failed(next->analyze(entry, memory->getMachine())))
    return nullptr;
  return next;
}

std::shared_ptr<PreparedModule>
PreparedModule::choose(std::optional<int64_t> peak, bool &limitedByWork) {
  if (choices.empty())
    return shared_from_this();
  if (!last.module || last.peak != peak) {
    ModulePlan plan = planner->plan(peak);
    limitedByWork |= plan.entry.limitedByCost;
    SmallVector<unsigned> alternatives;
    for (const std::unique_ptr<Choice> &choice : choices)
      alternatives.push_back(planner->getVariant(plan, choice->getOp()));
    last = {peak, alternatives,
            alternatives == last.alternatives ? last.module
                                              : apply(alternatives)};
  }
  return last.module ? last.module->choose(peak, limitedByWork) : nullptr;
}
