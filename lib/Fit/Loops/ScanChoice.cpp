//===- ScanChoice.cpp - How a scan's gradient gets its slices -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Loops/ScanChoice.h"

#include "Analysis/Describe.h"
#include "Fit/Loops/Alternatives.h"
#include "Fit/Loops/Residuals.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// Alternative N + 1 is reversal N. The two loops are partners in the problem,
/// so they take the same one.
class ScanChoice final : public Choice {
public:
  ScanChoice(LoopPair loops, const PeakMemory &memory, int64_t hostRoom)
      : pair(std::move(loops)),
        reversals(findReversals(pair, memory, hostRoom)),
        stackBytes(getStackBytes(pair, memory.getMachine())) {}

  Operation *getOp() const override { return pair.forward.op; }
  void addAlternatives(const InstructionGraph &graph,
                       solver::Problem &problem) const override;
  std::vector<Key> getKeys() const override {
    std::vector<Key> keys = {{}};
    for (const auto &[reversal, forward, backward] : reversals) {
      keys.push_back({forward.held, forward.host, reversal.tailTrips});
      keys.back().append(reversal.spans);
    }
    return keys;
  }
  void apply(unsigned alternative, const IRMapping &copy,
             Changes &changes) const override;

private:
  LoopPair pair;
  std::vector<MeasuredReversal> reversals;
  int64_t stackBytes;
};
} // namespace

void ScanChoice::addAlternatives(const InstructionGraph &graph,
                                 solver::Problem &problem) const {
  solver::NodeId forwardId = graph.findInstruction(pair.forward.op);
  solver::NodeId backwardId = graph.findInstruction(pair.backward.op);
  solver::Node &forward = problem.nodes[forwardId];
  solver::Node &backward = problem.nodes[backwardId];

  // Each alternative has other stacks. So the present ones, and the fills that
  // they start from, stop being values and count in `Variant::held` instead.
  DenseSet<Value> stacks, fills;
  for (const LoopPair::Stack &stack : pair.stacks) {
    stacks.insert(pair.forward.op->getResult(stack.carry));
    if (Value start = pair.forward.carries.starts[stack.carry].get();
        start.hasOneUse())
      fills.insert(start);
  }
  int64_t held = 0;
  for (solver::ValueId result : forward.results)
    if (stacks.contains(graph.buffers[result].value))
      held += std::exchange(problem.values[result].size, 0);
  forward.inPlaceBytes -= held;
  solver::Variant asIs = forward.variants.front();
  for (solver::Input input : forward.inputs) {
    solver::Value &fill = problem.values[input.value];
    if (fills.contains(graph.buffers[input.value].value)) {
      fill.size = 0;
      asIs.cost +=
          std::exchange(problem.nodes[fill.producer].variants[0].cost, 0);
    }
  }

  forward.variants = {{asIs.workspace, asIs.cost, held}};
  backward.variants.truncate(1);
  backward.variants.front().held = -held;
  for (const MeasuredReversal &entry : reversals) {
    forward.variants.push_back(entry.forward);
    backward.variants.push_back(entry.backward);
  }
  forward.partner = backwardId;
  backward.partner = forwardId;
  forward.repeatable = backward.repeatable = false;
  forward.isDecision = backward.isDecision = false;
}

/// Returns what `pair` is in the module that `copy` maps to.
static LoopPair mapPair(LoopPair pair, const IRMapping &copy) {
  for (CountedLoop *loop : {&pair.forward, &pair.backward})
    *loop = *CountedLoop::match(copy.lookup(loop->op));
  for (LoopPair::Stack &stack : pair.stacks)
    for (Operation *&read : stack.reads)
      read = copy.lookup(read);
  return pair;
}

void ScanChoice::apply(unsigned alternative, const IRMapping &copy,
                       Changes &changes) const {
  LoopPair own = mapPair(pair, copy);
  if (alternative == 0) {
    markDecided(own.forward.op);
    markDecided(own.backward.op);
    return;
  }
  auto [reversal, forward, backward] = reversals[alternative - 1];
  for (Value &residual :
       llvm::concat<Value>(reversal.residuals, reversal.tailResiduals))
    residual = copy.lookup(residual);
  changes.loops.push_back({getSourceLine(own.forward.op->getLoc()), stackBytes,
                           forward.held, reversal.spans.size(), forward.host,
                           own.forward.op->getLoc()});
  llvm::for_each(rewriteLoops(own, reversal), markDecided);
}

void ebb::addScanChoices(const PeakMemory &memory, int64_t hostRoom,
                         Choices &choices) {
  for (LoopPair &pair :
       findLoopPairs(memory.getContexts(), std::not_fn(isDecided)))
    choices.push_back(
        std::make_unique<ScanChoice>(std::move(pair), memory, hostRoom));
}
