//===- HostBudget.cpp - When a host budget helps --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Offload/HostBudget.h"

#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "Solver/Search.h"

using namespace mlir;
using namespace mlir::ebb;

std::optional<StringRef> ebb::findObstacleToHost(ModuleOp module,
                                                 const Machine &machine) {
  if (!machine.hasHost())
    return "the card has no memory apart from the host's, or lacks "
           "\"host_bytes_per_second\"";
  if (!containsOp(module, isStableHLO))
    return "only StableHLO has a host memory space, and the module has none of "
           "its ops";
  return std::nullopt;
}

LogicalResult ebb::adviseOnHost(AimSearch::Subject &subject, int64_t resident,
                                int64_t plainPeak, const Trial &lowest,
                                FitResult &result) {
  const Reading &reading = *lowest.reading;
  if (!result.budget || *result.budget <= reading.resident ||
      reading.getPeak() <= *result.budget)
    return success();
  result.hasTriedHost = true;
  // The budget in ebb's own figures, if those are off by as much as before.
  double scale =
      static_cast<double>(std::max<int64_t>(lowest.peak - resident, 1)) /
      static_cast<double>(std::max<int64_t>(reading.temporaries, 1));
  int64_t goal =
      resident + solver::scaleCost(*result.budget - reading.resident, scale);

  // A few times what is missing leaves a plan some freedom. If that is not
  // enough, a plan without a limit shows how much is.
  int64_t modest =
      std::max(lowest.hostPeak, result.hostBudget.value_or(0)) +
      std::min(4 * std::max<int64_t>(lowest.peak - goal, 1), plainPeak);
  for (int64_t hostBytes : {modest, kMaxBytes}) {
    Aim aim = {goal, goal};
    aim.hostBytes = hostBytes;
    FailureOr<Trial> trial = subject.plan(aim);
    if (failed(trial))
      return failure();
    if (!trial->reachedAim || trial->hostPeak <= lowest.hostPeak)
      continue;
    int64_t temporaries = solver::scaleCost(trial->peak - resident, 1 / scale);
    result.withHost = {
        hostBytes == modest ? modest : trial->hostPeak + trial->hostPeak / 16,
        std::min(reading.resident + temporaries, *result.budget)};
    break;
  }
  return success();
}
