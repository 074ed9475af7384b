//===- MeasuredCosts.cpp - The costs that a profile gives -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Profiling/MeasuredCosts.h"

#include "Analysis/PeakMemory.h"

using namespace mlir;
using namespace mlir::ebb;

/// Nothing is free, or a plan would repeat it for no gain.
static constexpr double kLeastSeconds = 1e-8;

MeasuredCosts::MeasuredCosts(const formats::Profile &profile) {
  for (const auto &[site, timing] : profile.entries) {
    if (site.key.empty() || timing.count == 0)
      continue;
    double seconds = static_cast<double>(timing.least) * 1e-9;
    double &least = secondsByKey.try_emplace(site.key, seconds).first->second;
    least = std::min(least, seconds);
    Rates &rates = site.matrixFlops > 0 ? matrixRates : otherRates;
    for (Rate *rate : {&rates.byName[site.name], &rates.overall}) {
      rate->seconds += seconds;
      rate->amount += site.matrixFlops > 0 ? site.matrixFlops : site.bytes;
    }
  }
}

std::optional<double>
MeasuredCosts::getSeconds(const InstructionWork &instruction) const {
  auto found = secondsByKey.find(keys.get(instruction));
  if (found != secondsByKey.end())
    return std::max(found->second, kLeastSeconds);

  bool isMatrix = instruction.matrixFlops > 0 && matrixRates.overall.amount > 0;
  const Rates &rates = isMatrix ? matrixRates : otherRates;
  Rate rate = rates.byName.lookup(instruction.root->getName().getStringRef());
  if (rate.amount == 0)
    rate = rates.overall;
  if (rate.amount == 0)
    return std::nullopt;
  double amount = isMatrix ? instruction.matrixFlops : instruction.bytes;
  return std::max(amount * rate.seconds / rate.amount, kLeastSeconds);
}

MeasuredCosts::Coverage
MeasuredCosts::getCoverage(const PeakMemory &memory) const {
  Coverage coverage;
  for (const Computation &computation :
       memory.getContexts().getComputations()) {
    if (!computation.isPlannable())
      continue;
    for (const Instruction &instruction :
         memory.getSchedule(computation.block).graph.instructions) {
      if (!isTimed(instruction) || isControl(instruction))
        continue;
      ++coverage.numInstructions;
      coverage.numMatched += secondsByKey.contains(keys.get(instruction));
    }
  }
  return coverage;
}
