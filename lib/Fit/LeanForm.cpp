//===- LeanForm.cpp - A module that holds on to less ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/LeanForm.h"

#include "Fit/Loops/SharedStacks.h"
#include "Prepare/Invariants.h"
#include "Prepare/Prepare.h"

using namespace mlir;
using namespace mlir::ebb;

/// Adds up what the fullest step of each computation takes on its own.
static double sumLowerBounds(const PeakMemory &memory) {
  double bytes = 0;
  for (const Computation &computation : memory.getContexts().getPlannable())
    bytes += static_cast<double>(
        solver::getLowerBound(memory.getSchedule(computation.block).problem));
  return bytes;
}

/// Returns the most that one instruction reads besides two large inputs.
static int64_t findWaitingBytes(const PeakMemory &memory) {
  int64_t most = 0;
  for (const Computation &computation : memory.getContexts().getPlannable()) {
    const Schedule &schedule = memory.getSchedule(computation.block);
    for (auto [instruction, node] :
         llvm::zip_equal(schedule.graph.instructions, schedule.problem.nodes)) {
      int64_t sum = 0, largest = 0;
      for (solver::Input input : node.inputs) {
        sum += schedule.problem.values[input.value].size;
        largest = std::max(largest, schedule.problem.values[input.value].size);
      }
      if (!instruction.fused.empty() && instruction.root->getNumOperands() < 4)
        most = std::max(most, sum - 2 * largest);
    }
  }
  return most;
}

static bool isLoop(Operation *op) {
  return getTraits(op).control == Control::Loop;
}

FailureOr<LeanForm> LeanForm::create(const PreparedModule &written) {
  const PeakMemory &memory = written.getMemory();
  StringRef entry = memory.getContexts().getEntry().getName();
  Machine machine = memory.getMachine();
  machine.storePartialSums();
  auto edit = [&](ModuleOp copy, const IRMapping &, Changes &changes) {
    changes.isLean = true;
    if (!containsOp(copy, isLoop))
      return success();
    if (failed(thinSharedStacks(copy, entry, machine, changes)))
      return failure();
    FailureOr<CallContexts> contexts = CallContexts::build(copy, entry);
    if (failed(contexts))
      return failure();
    sinkInvariants(*contexts, machine, {/*leastBytes=*/1024, std::nullopt});
    return prepareAgain(copy, entry);
  };
  LeanForm lean = {written.derive(edit, machine)};
  if (!lean.module)
    return failure();
  lean.savedBytes = static_cast<int64_t>(std::clamp(
      sumLowerBounds(memory) - sumLowerBounds(lean.module->getMemory()), 0.0,
      0x1p61));
  lean.waitingBytes =
      findWaitingBytes(memory) - findWaitingBytes(lean.module->getMemory());
  solver::Cost before = memory.getEntry().measurement.cost;
  lean.isFaster = lean.module->getMemory().getEntry().measurement.cost <
                  before - before / 500;
  return lean;
}
