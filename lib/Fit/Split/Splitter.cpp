//===- Splitter.cpp - Split a module by a recipe --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/Splitter.h"

#include "Analysis/Describe.h"
#include "Fit/Split/Distribute.h"
#include "Fit/Split/LoopWriter.h"
#include "Fit/Split/RegionCost.h"
#include "Fit/Split/Stacks.h"
#include "Model/Sharding.h"
#include "Prepare/Flatten.h"
#include "Prepare/Invariants.h"
#include "Prepare/Prepare.h"
#include "Prepare/ProtectDecisions.h"
#include "Prepare/ShardRegions.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kSplitAttrName = "ebb.split";

std::optional<size_t> ebb::getSplitIndex(Operation *op) {
  auto index = op->getAttrOfType<IntegerAttr>(kSplitAttrName);
  return index ? std::optional<size_t>(index.getInt()) : std::nullopt;
}

void ebb::unmarkSplits(Operation *root) {
  root->walk([](Operation *op) { op->removeDiscardableAttr(kSplitAttrName); });
}

SmallVector<int64_t> ebb::listChunkSizes(int64_t numParts) {
  SmallVector<int64_t> divisors;
  for (int64_t size = 1; size * size <= numParts; ++size)
    if (numParts % size == 0)
      divisors.append({size, numParts / size});
  llvm::sort(divisors);

  // A size that does not divide only fills a gap. XLA's kernels do best with
  // round ones: 2, 3, 4, 6, 8, 12 and so on.
  SmallVector<int64_t> sizes = {1};
  int64_t round = 2;
  for (int64_t divisor : divisors) {
    for (; 5 * round <= 4 * divisor;
         round +=
         static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(round))) /
         2)
      if (4 * round >= 5 * sizes.back())
        sizes.push_back(round);
    if (8 * divisor >= 9 * sizes.back())
      sizes.push_back(divisor);
  }
  llvm::erase_if(sizes, [&](int64_t size) { return 2 * size > numParts; });
  return sizes;
}

namespace {
class Splitter {
public:
  Splitter(const Machine &machine, ArrayRef<int64_t> sizes, Changes &changes)
      : machine(machine), sizes(sizes), changes(changes) {}

  LogicalResult run(ModuleOp module, StringRef entryName, const Recipe &recipe);

private:
  void splitBlock(SplitGraph &graph);
  void split(const ChunkedRegion &region, const RegionCost &cost,
             SplitGraph &graph);

  const Machine &machine;
  ArrayRef<int64_t> sizes;
  Changes &changes;
  /// The blocks that lie directly within those that are being split.
  SmallVector<std::pair<Block *, Recipe>> inner;
};
} // namespace

void Splitter::split(const ChunkedRegion &region, const RegionCost &cost,
                     SplitGraph &graph) {
  auto [largest, dim] = cost.largest;
  Recipe recipe = graph.getRecipe();
  SplitChange change;
  change.sourceLine = getSourceLine(largest.getLoc());
  change.loc = largest.getLoc();
  change.type = cast<RankedTensorType>(largest.getType());
  change.dimension = dim;
  change.bytes = cost.largestBytes;
  change.numParts = region.getNumParts();
  change.numOps = region.getInstances().size();

  size_t index = changes.splits.size();
  change.isNested = cost.needsInnerLoop;
  for (int64_t size : listChunkSizes(change.numParts))
    if (static_cast<double>(size) * cost.numChunks <=
            static_cast<double>(change.numParts) &&
        (change.numParts % size == 0 || size >= 4 * change.chunkSize))
      change.chunkSize = size;
  if (index < sizes.size())
    change.chunkSize = sizes[index];

  Operation *loop =
      writeLoop(region, change.chunkSize, largest.getLoc(), graph);
  loop->setDiscardableAttr(kSplitAttrName, Builder(loop).getI64IntegerAttr(
                                               static_cast<int64_t>(index)));
  if (change.isNested) {
    recipe.maxValueBytes = std::min(recipe.maxValueBytes, recipe.roomBytes / 8);
    inner.emplace_back(OpModel::get(loop).getCarries(loop)->body, recipe);
  }
  changes.splits.push_back(std::move(change));
}

void Splitter::splitBlock(SplitGraph &graph) {
  while (Operation *sink = graph.findSink()) {
    std::optional<std::pair<ChunkedRegion, RegionCost>> best;
    for (const Factor &factor : graph.getFactors(sink)) {
      std::optional<ChunkedRegion> region =
          ChunkedRegion::grow(graph, sink, factor);
      if (!region)
        continue;
      RegionCost cost(*region);
      if (cost.savesMemory() && (!best || cost.isBetterThan(best->second)))
        best.emplace(std::move(*region), cost);
    }
    if (best)
      split(best->first, best->second, graph);
    else
      graph.leaveWhole(sink);
  }

  for (Operation &op : graph.getBlock())
    if (graph.isOriginal(&op))
      for (Region &region : op.getRegions())
        if (!region.empty() && getTraits(&op).control != Control::Parallel &&
            getTraits(&op).control != Control::Opaque)
          inner.emplace_back(&region.front(), graph.getRecipe());
}

LogicalResult Splitter::run(ModuleOp module, StringRef entryName,
                            const Recipe &recipe) {
  // A loop can hold copies of other loops, so blocks are split from the
  // outside in, and the contexts are built again for each level.
  bool isFirst = true;
  DenseMap<Block *, unsigned> numDistributions;
  while (isFirst || !inner.empty()) {
    FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
    if (failed(contexts))
      return failure();
    if (std::exchange(isFirst, false))
      for (const Computation &computation : contexts->getPlannable())
        if (computation.isFunction())
          inner.emplace_back(computation.block, recipe);

    MemorySpaces spaces(*contexts);
    for (auto [block, own] : std::exchange(inner, {})) {
      // XLA would fetch a chunk of a sharded value from the other devices.
      // Partitioning leaves such values only in the entry's own block.
      bool onlyLocal =
          isSharded(module) && !isInShardRegion(block, *contexts) &&
          (!isPartitioned(module) || block == contexts->getEntryBlock());
      SplitGraph graph(*block, *contexts, spaces, machine, own, onlyLocal);
      // Each round can double the ops after a sum, so there are only a few.
      if (numDistributions[block]++ < 3 && distributeSums(graph))
        inner.emplace_back(block, own);
      else
        splitBlock(graph);
    }
  }
  return success();
}

LogicalResult ebb::splitModule(ModuleOp module, StringRef entryName,
                               const Machine &machine, const Recipe &recipe,
                               ArrayRef<int64_t> sizes, Changes &changes) {
  untieLogSums(module, [&](Value value) {
    return machine.getBytes(value) > recipe.maxValueBytes;
  });
  // A value that each trip pays for again must take much of the memory. One
  // that is fused into its readers costs next to nothing.
  SinkOptions computed = {std::max(recipe.maxValueBytes, recipe.roomBytes / 4),
                          recipe.maxValueBytes};
  SinkOptions fused = {
      std::max(recipe.maxValueBytes / 4, recipe.roomBytes / 32), std::nullopt};
  for (const SinkOptions &options : {computed, fused}) {
    FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
    if (failed(contexts))
      return failure();
    sinkInvariants(*contexts, machine, options);
  }
  return failure(
      failed(runInTurn(module, entryName, removeRedundantOps)) ||
      failed(dropLargeStacks(module, entryName, machine, recipe, changes)) ||
      failed(
          Splitter(machine, sizes, changes).run(module, entryName, recipe)) ||
      failed(prepareAgain(module, entryName)));
}
