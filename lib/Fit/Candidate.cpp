//===- Candidate.cpp - A module that a fit has tried ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Candidate.h"

#include "Analysis/Describe.h"
#include "Fit/Split/Splitter.h"
#include "Prepare/AsRun.h"
#include "Prepare/ShardRegions.h"
#include "Prepare/SmallReductions.h"
#include "Prepare/WholeProducts.h"

using namespace mlir;
using namespace mlir::ebb;

FailureOr<Trial> ebb::makeTrial(std::shared_ptr<Candidate> candidate,
                                const FitOptions &options) {
  candidate->memory =
      analyzeAsRun(*candidate->module, options.entry, options.machine);
  if (!candidate->memory)
    return failure();
  Footprint footprint = Footprint::get(*candidate->memory);
  Trial trial;
  trial.peak = footprint.peak;
  trial.nanoseconds = footprint.nanoseconds;
  trial.hostPeak = footprint.hostPeak;
  trial.plannedPeak = candidate->plan.entry.peak;
  trial.isPlain = !candidate->source;
  trial.isSplit = candidate->source && candidate->source->isSplit();
  trial.candidate = std::move(candidate);
  return trial;
}

OwningOpRef<ModuleOp> Candidate::finish() const {
  OwningOpRef<ModuleOp> copy = module.get().clone();
  delaySmallReductions(*copy);
  writeProductsWhole(*copy);
  closeShardRegions(*copy);
  unmarkPure(*copy);
  unmarkSplits(*copy);
  return copy;
}

Changes Candidate::listChanges() const {
  Changes changes = source->getChanges();
  for (const auto &[block, part] : plan.parts) {
    const InstructionGraph &graph =
        source->getMemory().getSchedule(block).graph;
    for (solver::Step step : part.withCopies) {
      if (step.kind == solver::Step::Kind::ToHost) {
        const Buffer &buffer =
            graph.buffers[solver::getCopiedValue(*part.problem, step)];
        OffloadChange &offload =
            changes.offloadsByLine[getSourceLine(buffer.value.getLoc())];
        ++offload.count;
        offload.bytes += buffer.size;
      }
      if (step.kind != solver::Step::Kind::Recompute)
        continue;
      Operation *root = graph.instructions[step.node].root;
      ++changes.clonesByName[root->getName().getStringRef().str()];
      ++changes.clonesByLine[getSourceLine(root->getLoc())];
    }
  }
  return changes;
}
