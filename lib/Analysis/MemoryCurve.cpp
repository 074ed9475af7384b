//===- MemoryCurve.cpp - Memory over the run of a program -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/MemoryCurve.h"

#include <cmath>

using namespace mlir;
using namespace mlir::ebb;

/// A step that costs nothing still has to fall in some slice.
static double getDuration(const Schedule &schedule, solver::Step step) {
  return static_cast<double>(std::max<solver::Cost>(
      schedule.problem.nodes[step.node].variants[step.variant].cost, 1));
}

/// Raises the slices from `start` to `end` to what `schedule` holds above
/// `base`.
static void sample(const PeakMemory &memory, const Schedule &schedule,
                   int64_t base, double start, double end,
                   MutableArrayRef<int64_t> slices) {
  auto raise = [&](double from, double to, int64_t bytes) {
    size_t slice = std::min(static_cast<size_t>(from), slices.size() - 1);
    size_t last = std::min(static_cast<size_t>(std::ceil(to)), slices.size());
    do
      slices[slice] = std::max(slices[slice], bytes);
    while (++slice < last);
  };
  if (schedule.order.empty())
    return raise(start, end, base + schedule.measurement.peak);

  double total = 0, elapsed = 0;
  for (solver::Step step : schedule.order)
    total += getDuration(schedule, step);
  for (auto [step, bytes] :
       llvm::zip_equal(schedule.order, schedule.measurement.memory)) {
    double from = start + (end - start) * elapsed / total;
    elapsed += getDuration(schedule, step);
    double to = start + (end - start) * elapsed / total;

    Operation *root = schedule.graph.instructions[step.node].root;
    ArrayRef<Block *> callees = memory.getContexts().getCallees(root);
    // Not descending into short calls bounds the work, however they nest.
    if (to - from <= 1 || callees.size() != 1 ||
        getTraits(root).control != Control::Call) {
      raise(from, to, base + bytes);
      continue;
    }
    const Schedule &callee = memory.getSchedule(callees.front());
    sample(memory, callee, base + bytes - callee.measurement.peak, from, to,
           slices);
  }
}

std::vector<int64_t> ebb::sampleMemory(const PeakMemory &memory,
                                       size_t numSlices) {
  std::vector<int64_t> slices(numSlices);
  sample(memory, memory.getEntry(), 0, 0, static_cast<double>(numSlices),
         slices);
  return slices;
}
