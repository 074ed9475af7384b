//===- MemoryCurve.cpp - Memory over the run of a program -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/MemoryCurve.h"

#include "Analysis/PeakExplanation.h"

#include <cmath>

using namespace mlir;
using namespace mlir::ebb;

static constexpr size_t kNumSlices = 256;

namespace {
/// Finds the highest moment of each slice.
class Sampler {
public:
  Sampler(const PeakMemory &memory, MemoryCurve &curve)
      : moments(kNumSlices), memory(memory), slices(curve.slices) {}

  /// Spreads `schedule` over the slices from `start` to `end`, above `base`.
  void sample(const Schedule &schedule, int64_t base, double start, double end);

  /// Finds the op that runs in each slice. One trip stands for a whole loop.
  void findRunning(const Schedule &schedule, Origin origin, double start,
                   double end);

  /// For each slice, its steps as `visitTemporaries` takes them.
  std::vector<SmallVector<size_t, 2>> moments;

private:
  void raise(double from, double to, int64_t bytes);
  /// Returns the time that a step waits for copies, within its callees too.
  double getWait(const Schedule &schedule, size_t step);

  const PeakMemory &memory;
  MutableArrayRef<MemoryCurve::Slice> slices;
  SmallVector<size_t, 2> steps;
  DenseMap<Block *, double> waits;
};
} // namespace

static auto getIndices(double from, double to) {
  size_t first = std::min(static_cast<size_t>(from), kNumSlices - 1);
  return llvm::seq(first, std::clamp(static_cast<size_t>(std::ceil(to)),
                                     first + 1, kNumSlices));
}

static double getOwnWait(const Schedule &schedule, size_t step) {
  ArrayRef<solver::Cost> waits = schedule.measurement.waits;
  return step < waits.size() ? static_cast<double>(waits[step]) : 0;
}

/// A step that costs nothing still has to fall in some slice.
static double getDuration(const Schedule &schedule, size_t index) {
  solver::Step step = schedule.order[index];
  const solver::Node &node = schedule.problem.nodes[step.node];
  // A copy takes time only where it is waited for.
  solver::Cost cost = node.copies ? 0 : node.variants[step.variant].cost;
  return std::max(static_cast<double>(cost), 1.0) + getOwnWait(schedule, index);
}

/// Returns when each step starts, and when the last ends.
static std::vector<double> spread(const Schedule &schedule, double start,
                                  double end) {
  std::vector<double> times = {0};
  for (size_t step : llvm::seq(schedule.order.size()))
    times.push_back(times.back() + getDuration(schedule, step));
  double total = std::max(times.back(), 1.0);
  for (double &time : times)
    time = start + (end - start) * time / total;
  return times;
}

void Sampler::findRunning(const Schedule &schedule, Origin origin, double start,
                          double end) {
  std::vector<double> times = spread(schedule, start, end);
  for (auto [index, step] : llvm::enumerate(schedule.order)) {
    // The step has the slices whose middles it covers.
    auto first = static_cast<size_t>(std::lround(times[index]));
    size_t last = std::min<size_t>(std::lround(times[index + 1]), kNumSlices);
    if (first >= last)
      continue;
    const Instruction &instruction = schedule.graph.instructions[step.node];
    for (size_t slice : llvm::seq(first, last))
      slices[slice].running = origin.of(instruction.root);
    CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
    if (!use.blocks.empty() && !use.isBranch)
      findRunning(memory.getSchedule(use.blocks.back()),
                  origin.enter(instruction.root), times[index],
                  times[index + 1]);
  }
}

double Sampler::getWait(const Schedule &schedule, size_t step) {
  CalleeUse use = memory.getCalleeUse(
      schedule.graph, schedule.graph.instructions[schedule.order[step].node]);
  double once = 0;
  for (Block *block : use.blocks) {
    if (!waits.contains(block)) {
      const Schedule &callee = memory.getSchedule(block);
      double sum = 0;
      for (size_t inner : llvm::seq(callee.order.size()))
        sum += getWait(callee, inner);
      waits[block] = sum;
    }
    once = use.isBranch ? std::max(once, waits[block]) : once + waits[block];
  }
  return getOwnWait(schedule, step) + use.trips * once;
}

void Sampler::raise(double from, double to, int64_t bytes) {
  for (size_t index : getIndices(from, to)) {
    if (bytes <= slices[index].bytes)
      continue;
    slices[index].bytes = bytes;
    moments[index] = steps;
  }
}

void Sampler::sample(const Schedule &schedule, int64_t base, double start,
                     double end) {
  const solver::Measurement &measurement = schedule.measurement;
  if (schedule.order.empty())
    return raise(start, end, base + measurement.peak);

  std::vector<double> times = spread(schedule, start, end);
  for (auto [step, bytes] : llvm::enumerate(measurement.memory)) {
    double from = times[step], to = times[step + 1];
    // The entry's figures for the host cover its callees.
    if (steps.empty() && !measurement.hostMemory.empty()) {
      double share =
          std::min(getWait(schedule, step) / getDuration(schedule, step), 1.0);
      for (size_t index : getIndices(from, to)) {
        MemoryCurve::Slice &slice = slices[index];
        auto left = static_cast<double>(index);
        slice.hostBytes =
            std::max(slice.hostBytes, measurement.hostMemory[step]);
        slice.waiting +=
            share * (std::min(to, left + 1) - std::max(from, left));
      }
    }

    steps.push_back(step);
    Operation *root =
        schedule.graph.instructions[schedule.order[step].node].root;
    ArrayRef<Block *> callees = memory.getContexts().getCallees(root);
    // Not descending into short calls bounds the work, however they nest.
    if (to - from <= 1 || callees.size() != 1 ||
        getTraits(root).control != Control::Call) {
      raise(from, to, base + bytes);
    } else {
      const Schedule &callee = memory.getSchedule(callees.front());
      sample(callee, base + bytes - callee.measurement.peak, from, to);
    }
    steps.pop_back();
  }
}

std::shared_ptr<const MemoryCurve> ebb::traceMemory(const PeakMemory &memory) {
  auto curve = std::make_shared<MemoryCurve>();
  curve->residentBytes = memory.getResidentBytes();
  curve->slices.resize(kNumSlices);
  Sampler sampler(memory, *curve);
  sampler.sample(memory.getEntry(), 0, 0, kNumSlices);
  sampler.findRunning(memory.getEntry(), {}, 0, kNumSlices);

  // A buffer is known by its lifetime, and a workspace by its op.
  DenseMap<std::pair<const void *, Attribute>, size_t> indices;
  for (auto [slice, moment] : llvm::zip_equal(curve->slices, sampler.moments)) {
    auto &temporaries = slice.temporaries;
    visitTemporaries(memory, moment, [&](const Temporary &temporary) {
      const void *key = temporary.lifetime;
      auto [entry, isNew] = indices.try_emplace(
          {key ? key : temporary.getRoot(), temporary.origin.loc},
          curve->makers.size());
      if (isNew)
        curve->makers.push_back(temporary.findMaker(memory.getContexts()));
      temporaries.emplace_back(entry->second, temporary.size);
    });
  }
  return curve;
}
