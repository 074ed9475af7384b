//===- PrefetchChoice.cpp - Whether to fetch ahead ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Offload/PrefetchChoice.h"

#include "Fit/Offload/Prefetch.h"
#include "Solver/Search.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {

/// The loop's node has a variant for each plan of its body. Each becomes two
/// alternatives: the even one prefetches, and the odd one does not.
class PrefetchChoice final : public Choice {
public:
  PrefetchChoice(Operation *loop, int64_t bytes, solver::Cost saved)
      : loop(loop), bytes(bytes), saved(saved) {}

  Operation *getOp() const override { return loop; }

  void addAlternatives(const InstructionGraph &graph,
                       solver::Problem &problem) const override {
    auto &variants = problem.nodes[graph.findInstruction(loop)].variants;
    for (solver::Variant plain : std::exchange(variants, {})) {
      solver::Variant ahead = plain;
      ahead.workspace += bytes;
      ahead.cost -= std::min(saved, plain.cost / 2);
      if (variants.size() < kMaxAlternatives)
        variants.append({ahead, plain});
    }
  }

  std::vector<Key> getKeys() const override {
    std::vector<Key> keys;
    for (int64_t index : llvm::seq<int64_t>(kMaxAlternatives))
      keys.push_back({index % 2});
    return keys;
  }

  void apply(unsigned alternative, const IRMapping &copy,
             Changes &) const override {
    Operation *own = copy.lookup(loop);
    own->setDiscardableAttr(kPrefetchAttrName,
                            UnitAttr::get(own->getContext()));
    if (alternative % 2 == 0)
      prefetchSlices(*CountedLoop::match(own));
  }

private:
  static constexpr size_t kMaxAlternatives = 32;

  Operation *loop;
  int64_t bytes;
  solver::Cost saved;
};

} // namespace

void ebb::addPrefetchChoices(const PeakMemory &memory, Choices &choices) {
  if (!memory.getSpaces().usesHost())
    return;
  // Inner loops come first, so they are rewritten before they are copied.
  for (const Computation &computation : memory.getContexts().getPlannable()) {
    std::optional<CountedLoop> loop =
        CountedLoop::match(computation.block->getParentOp());
    if (!loop || loop->carries.body != computation.block ||
        loop->op->hasAttr(kPrefetchAttrName))
      continue;
    int64_t bytes = memory.getMachine().getBytes(findSliceFetches(*loop));
    const Schedule &body = memory.getSchedule(computation.block);
    solver::Cost fetching = 0;
    for (const solver::Node &node : body.problem.nodes)
      if (node.copies == solver::Direction::FromHost)
        fetching += node.variants[0].cost;
    // At best a trip takes as long as its work or its copies. The first trip's
    // slices are then fetched before the loop, and the last trip's twice.
    solver::Cost hidden =
        std::max(solver::getLeastCost(body.problem), fetching);
    solver::Cost saved =
        solver::scaleCost(
            std::max<solver::Cost>(body.measurement.cost - hidden, 0),
            static_cast<double>(loop->getTrips())) -
        fetching;
    if (bytes > 0 && saved > 0)
      choices.push_back(
          std::make_unique<PrefetchChoice>(loop->op, bytes, saved));
  }
}
