//===- LoopFitting.cpp - Rewrites the loops of a module -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/Loops/LoopFitting.h"

#include "Analysis/Describe.h"
#include "Analysis/Flatten.h"
#include "Model/Sizes.h"
#include "Transforms/Fills.h"

using namespace mlir;
using namespace mlir::ebb;

/// Marks, for the time being, the loops that have had their turn. Pruning
/// builds loops anew, so their addresses would not do.
static constexpr StringLiteral kSettledAttrName = "ebb.settled";
/// How deeply nested pairs are still rewritten.
static constexpr int kMaxRounds = 4;

using Replacements = llvm::MapVector<Value, Value>;

static void settle(Operation *loop) {
  loop->setDiscardableAttr(kSettledAttrName, UnitAttr::get(loop->getContext()));
}

/// Builds the new loops, and notes what stands for the results of the old ones.
static void build(const LoopPair &pair, const Reversal &reversal,
                  Replacements &replacements) {
  auto note = [&](Operation *loop, ArrayRef<Value> results) {
    for (auto [before, after] : llvm::zip_equal(loop->getResults(), results))
      replacements[before] = after;
  };
  IRMapping none;
  ReversalBuilder reverser(pair, reversal, none);
  OpBuilder builder(pair.forward.op);
  ReversalBuilder::Forward forward = reverser.buildForward(builder);
  note(pair.forward.op, forward.results);
  builder.setInsertionPoint(pair.backward.op);
  note(pair.backward.op, reverser.buildBackward(builder, forward.saved));
  llvm::for_each(reverser.getLoops(), settle);
}

/// This comes last, since one pair may read another's results.
static void replace(ArrayRef<Operation *> loops,
                    const Replacements &replacements) {
  for (Operation *loop : loops)
    loop->dropAllReferences();
  for (auto [before, first] : replacements) {
    Value after = first;
    while (after && replacements.contains(after))
      after = replacements.lookup(after);
    if (after)
      Value(before).replaceAllUsesWith(after);
  }
  for (Operation *loop : loops)
    loop->erase();
}

/// Returns the entry of `menu` that `plan` uses, or null.
static const LoopMenu::Entry *findChoice(const LoopMenu &menu,
                                         const ModulePlan &plan,
                                         const PeakMemory &memory) {
  Operation *loop = menu.pair.forward.op;
  const auto *part = plan.parts.find(loop->getBlock());
  if (part == plan.parts.end())
    return nullptr;
  InstructionId id =
      memory.getSchedule(loop->getBlock()).graph.findInstruction(loop);
  uint32_t variant = llvm::find_if(part->second.steps, [&](solver::Step step) {
                       return step.node == id;
                     })->variant;
  return variant == 0 ? nullptr : &menu.entries[variant - 1];
}

/// Plans and rewrites the outermost pairs that are not settled. Returns whether
/// there were any.
static bool fitOutermost(const PeakMemory &memory,
                         const PlannerOptions &options,
                         std::optional<int64_t> budget, LoopOutcome &outcome) {
  std::vector<LoopMenu> menus;
  for (LoopPair &pair : findLoopPairs(memory.getContexts(), [](Operation *op) {
         return !op->getDiscardableAttr(kSettledAttrName);
       }))
    menus.push_back(buildLoopMenu(std::move(pair), memory));
  if (menus.empty())
    return false;

  Planner planner(memory, options, menus);
  ModulePlan plan =
      budget ? planner.planWithin(*budget) : planner.planLeastPeak();
  outcome.hadChoice = true;
  outcome.limitedByWork |= plan.entry.limitedByCost;
  SmallVector<Operation *> replaced;
  Replacements replacements;
  for (const LoopMenu &menu : menus) {
    const LoopPair &pair = menu.pair;
    const LoopMenu::Entry *choice = findChoice(menu, plan, memory);
    if (!choice) {
      settle(pair.forward.op);
      settle(pair.backward.op);
      continue;
    }
    int64_t before = 0;
    for (const LoopPair::Stack &stack : pair.stacks)
      before += getByteSize(pair.forward.op->getResult(stack.carry).getType(),
                            memory.getTarget());
    outcome.changes.push_back({getSourceLine(pair.forward.op->getLoc()), before,
                               choice->forward.held,
                               choice->reversal.spans.size()});
    build(pair, choice->reversal, replacements);
    replaced.append({pair.backward.op, pair.forward.op});
  }
  replace(replaced, replacements);
  return true;
}

FailureOr<LoopOutcome> ebb::fitLoops(ModuleOp module,
                                     std::unique_ptr<PeakMemory> &memory,
                                     const PlannerOptions &options,
                                     std::optional<int64_t> budget) {
  std::string entry = memory->getContexts().getEntry().getName().str();
  Target target = memory->getTarget();
  LoopOutcome outcome;
  for (int round = 0; round < kMaxRounds; ++round) {
    SmallVector<Block *> functions;
    for (const Computation &computation :
         memory->getContexts().getComputations())
      if (computation.isPlannable() &&
          isa<FunctionOpInterface>(computation.block->getParentOp()))
        functions.push_back(computation.block);
    size_t numChanges = outcome.changes.size();
    if (!fitOutermost(*memory, options, budget, outcome))
      break;
    if (outcome.changes.size() == numChanges)
      continue;

    for (Block *body : functions)
      pruneLoops(*body);
    if (failed(runInTurn(module, entry, {removeRedundantOps, unshareFills})))
      return failure();
    memory =
        PeakMemory::analyzeInPlace(module, entry, target,
                                   /*forPlanning=*/true, memory->getCosts());
    if (!memory)
      return failure();
  }
  module.walk(
      [](Operation *op) { op->removeDiscardableAttr(kSettledAttrName); });
  return outcome;
}
