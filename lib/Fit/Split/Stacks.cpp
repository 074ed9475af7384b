//===- Stacks.cpp - Large values that scans stack -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/Stacks.h"

#include "Analysis/Describe.h"
#include "Fit/Choice.h"
#include "Fit/Loops/Residuals.h"
#include "Fit/Loops/Reversal.h"
#include "Prepare/Prepare.h"

using namespace mlir;
using namespace mlir::ebb;

static bool stacksLargeValue(const LoopPair &pair, const Machine &machine,
                             const Recipe &recipe) {
  return llvm::any_of(pair.stacks, [&](const LoopPair::Stack &stack) {
    return machine.getBytes(stack.slice) > recipe.maxValueBytes;
  });
}

/// Returns the fastest residuals whose stacks leave half of the room, or else
/// the smallest. Those that are computed again now can share a loop over chunks
/// with their gradients, which a later rewrite could not arrange.
static SmallVector<Value> chooseResiduals(const LoopPair &pair,
                                          const PeakMemory &memory,
                                          const Recipe &recipe) {
  std::vector<SmallVector<Value>> sets =
      findResidualSets(pair, memory, recipe.maxValueBytes);
  auto found = llvm::find_if(sets, [&](ValueRange residuals) {
    return memory.getMachine().getBytes(residuals) <=
           recipe.roomBytes / 2 / pair.forward.getTrips();
  });
  return found == sets.end() ? sets.back() : *found;
}

LogicalResult ebb::dropLargeStacks(ModuleOp module, StringRef entryName,
                                   const Machine &machine, const Recipe &recipe,
                                   Changes &changes) {
  // A pair within a pair is found once the outer one is decided.
  while (true) {
    FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
    if (failed(contexts))
      return failure();
    std::vector<LoopPair> pairs =
        findLoopPairs(*contexts, std::not_fn(isDecided));
    if (pairs.empty())
      break;

    std::unique_ptr<PeakMemory> memory;
    SmallVector<std::pair<LoopPair *, Reversal>, 0> rewrites;
    for (LoopPair &pair : pairs) {
      markDecided(pair.forward.op);
      markDecided(pair.backward.op);
      if (!stacksLargeValue(pair, machine, recipe))
        continue;
      if (!memory)
        memory = PeakMemory::analyze(module, entryName, machine,
                                     /*forPlanning=*/true);
      if (!memory)
        return failure();
      rewrites.push_back({&pair, {chooseResiduals(pair, *memory, recipe), {}}});
    }
    for (auto &[pair, reversal] : rewrites) {
      changes.loops.push_back(
          {getSourceLine(pair->forward.op->getLoc()),
           getStackBytes(*pair, machine),
           machine.getBytes(reversal.residuals) * pair->forward.getTrips(), 0});
      llvm::for_each(rewriteLoops(*pair, reversal), markDecided);
    }
    if (!rewrites.empty() && failed(prepareAgain(module, entryName)))
      return failure();
  }
  unmarkDecided(module);
  return success();
}
