//===- Queries.cpp - The public face of the analyses ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Analysis/Ordering.h"
#include "ebb/Analysis/Peak.h"

#include "Analysis/DependenceOrdering.h"
#include "Analysis/PeakExplanation.h"
#include "Prepare/AsRun.h"

using namespace mlir;
using namespace mlir::ebb;

struct Ordering::Impl {
  CallContexts contexts;
  DenseSet<Block *> reached;
  std::unique_ptr<ModuleOrdering> ordering;
};

FailureOr<Ordering> Ordering::build(ModuleOp module, By by, StringRef entry) {
  FailureOr<CallContexts> contexts =
      CallContexts::buildAcrossDevices(module, entry);
  if (failed(contexts))
    return failure();
  auto impl = std::make_shared<Impl>();
  impl->contexts = std::move(*contexts);
  for (const Computation &computation : impl->contexts.getComputations())
    impl->reached.insert(computation.block);
  if (by == By::Sequence)
    impl->ordering = std::make_unique<SequenceOrdering>(impl->contexts);
  else
    impl->ordering = std::make_unique<DependenceOrdering>(impl->contexts);
  return Ordering(std::move(impl));
}

Order Ordering::compare(Operation *lhs, Operation *rhs) const {
  if (!impl->reached.contains(lhs->getBlock()) ||
      !impl->reached.contains(rhs->getBlock()))
    return Order::Unordered;
  return impl->ordering->compare(lhs, rhs);
}

FailureOr<Peak> ebb::findPeak(ModuleOp module, const PeakOptions &options) {
  FailureOr<Machine> machine = Machine::get(module, options.target);
  if (failed(machine))
    return failure();
  FailureOr<std::vector<DevicePeak>> devices =
      findDevicePeaks(module, options.entry, *machine);
  if (failed(devices))
    return failure();
  const PeakMemory *memory = devices->front().memory.get();
  PeakExplanation explanation = explainPeak(*memory);
  Peak peak{memory->getPeak(),
            memory->getResidentBytes(),
            explanation.path.back()->getLoc(),
            {}};
  for (const LiveBuffer &buffer : explanation.buffers)
    peak.buffers.push_back(
        {buffer.size, buffer.loc, buffer.type, buffer.origin, buffer.reason});
  return peak;
}
