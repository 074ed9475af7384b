//===- PreparedModule.cpp - A module, its analysis and planner ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/PreparedModule.h"

#include "Fit/Split/ChunkAlternatives.h"
#include "Prepare/Prepare.h"

using namespace mlir;
using namespace mlir::ebb;

/// How deeply nested choices are still made.
static constexpr unsigned kMaxDepth = 6;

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
  return success(memory != nullptr);
}

const Choices &PreparedModule::getChoices() {
  if (!choices) {
    choices = options.recompute && depth < kMaxDepth
                  ? findChoices(*memory, options.getHostRoom(*memory))
                  : Choices();
    if (choices->empty())
      unmarkDecided(*module);
  }
  return *choices;
}

Planner &PreparedModule::getPlanner() {
  if (!planner)
    planner.emplace(
        *memory, options,
        llvm::to_vector_of<const Alternatives *>(
            llvm::make_pointer_range(llvm::make_pointee_range(getChoices()))),
        findChunkedBodies(*this));
  return *planner;
}

std::shared_ptr<PreparedModule>
PreparedModule::derive(Edit edit, const Machine &machine) const {
  auto next = std::make_shared<PreparedModule>();
  IRMapping copy;
  next->module = cast<ModuleOp>(module.get()->clone(copy));
  next->options = options;

  next->depth = depth + 1;
  next->changes = changes;
  if (failed(edit(*next->module, copy, next->changes)) ||
      failed(
          next->analyze(memory->getContexts().getEntry().getName(), machine)))
    return nullptr;
  return next;
}

std::shared_ptr<PreparedModule>
PreparedModule::apply(ArrayRef<unsigned> alternatives) const {
  return derive([&](ModuleOp next, const IRMapping &copy, Changes &noted) {
    for (auto [choice, alternative] : llvm::zip_equal(*choices, alternatives))
      choice->apply(alternative, copy, noted);
    if (llvm::none_of(alternatives, llvm::identity()))
      return success();
    return prepareAgain(next, memory->getContexts().getEntry().getName());
  });
}

std::shared_ptr<PreparedModule>
PreparedModule::choose(std::optional<int64_t> peak, bool &limitedByWork,
                       solver::Cost margin) {
  if (!hasChoices()) {
    last.peak = peak;
    return shared_from_this();
  }
  if (!last.module || last.peak != peak || last.margin != margin) {
    ModulePlan plan = getPlanner().plan(peak, nullptr, margin);
    limitedByWork |= plan.entry.limitedByCost;
    SmallVector<unsigned> alternatives;
    for (const std::unique_ptr<Choice> &choice : *choices)
      alternatives.push_back(
          planner->getVariants(plan, choice->getOp()).front());
    last = {peak, margin, plan.entry.cost, alternatives,
            alternatives == last.alternatives ? last.module
                                              : apply(alternatives)};
  }
  return last.module ? last.module->choose(peak, limitedByWork, margin)
                     : nullptr;
}

std::shared_ptr<PreparedModule>
PreparedModule::chooseLike(const PreparedModule &draft) {
  SmallVector<unsigned> alternatives;
  for (auto [own, other, picked] :
       llvm::zip(getChoices(), *draft.choices, draft.last.alternatives)) {
    std::vector<Choice::Key> keys = own->getKeys();
    auto same = llvm::find(keys, other->getKeys()[picked]);
    if (same != keys.end())
      alternatives.push_back(same - keys.begin());
  }
  if (bool ignored = false;
      !hasChoices() || alternatives.size() != choices->size())
    return choose(draft.last.peak, ignored);
  std::shared_ptr<PreparedModule> next = apply(alternatives);
  return next ? next->chooseLike(*draft.last.module) : nullptr;
}
