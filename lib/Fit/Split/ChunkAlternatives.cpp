//===- ChunkAlternatives.cpp - The sizes of a chunk -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/ChunkAlternatives.h"

#include "Fit/Split/Splitter.h"

using namespace mlir;
using namespace mlir::ebb;

/// A short last chunk doubles the code, so it must gain more than this.
static constexpr double kPriceOfLastChunk = 1.02;

SmallVector<int64_t> ebb::getLargeSizes(ArrayRef<SplitChange> splits,
                                        int64_t roomBytes) {
  return llvm::map_to_vector(splits, [&](const SplitChange &split) {
    // It is over the present size, if any is.
    int64_t largest = split.chunkSize;
    for (int64_t size : listChunkSizes(split.numParts))
      if (!split.isNested &&
          (largest == split.chunkSize ||
           split.bytes / split.numParts * size <= roomBytes / 4) &&
          (split.numParts % size == 0 || size >= 4 * largest ||
           split.numParts < 8))
        largest = std::max(largest, size);
    return largest;
  });
}

SmallVector<std::pair<Operation *, size_t>>
ebb::findInnerLoops(const PreparedModule &module) {
  SmallVector<std::pair<Operation *, size_t>> loops;
  for (const Computation &computation :
       module.getMemory().getContexts().getPlannable())
    for (Operation &op : *computation.block)
      if (std::optional<size_t> index = getSplitIndex(&op);
          index && !module.getChanges().splits[*index].isNested)
        loops.emplace_back(&op, *index);
  return loops;
}

DenseSet<Block *> ebb::findChunkedBodies(const PreparedModule &module) {
  const Changes &changes = module.getChanges();
  DenseSet<Block *> bodies;
  for (auto [loop, index] : findInnerLoops(module)) {
    Block *body = OpModel::get(loop).getCarries(loop)->body;
    if (changes.splits[index].chunkSize > 1 ||
        module.getMemory().getSchedule(body).measurement.peak <
            changes.recipe.roomBytes / 8)
      bodies.insert(body);
  }
  return bodies;
}

namespace {
struct Trip {
  double size = 0, bytes = 1, cost = 1;
};
} // namespace

static std::vector<Trip> measureTrips(const PreparedModule &module) {
  ArrayRef<SplitChange> splits = module.getChanges().splits;
  std::vector<Trip> trips(splits.size());
  for (auto [loop, index] : findInnerLoops(module)) {
    Block *body = OpModel::get(loop).getCarries(loop)->body;
    const solver::Measurement &measured =
        module.getMemory().getSchedule(body).measurement;
    trips[index] = {static_cast<double>(splits[index].chunkSize),
                    static_cast<double>(measured.peak + 1),
                    static_cast<double>(measured.cost + 1)};
  }
  return trips;
}

std::vector<SmallVector<ChunkOption>>
ebb::findChunkOptions(const PreparedModule &small,
                      const PreparedModule &large) {
  auto room = static_cast<double>(small.getChanges().recipe.roomBytes);
  std::vector<SmallVector<ChunkOption>> all;
  for (auto [split, low, high] :
       llvm::zip_equal(small.getChanges().splits, measureTrips(small),
                       measureTrips(large))) {
    SmallVector<ChunkOption> &options = all.emplace_back();
    if (high.size <= low.size) {
      options.push_back({split.chunkSize, 1, 1});
      continue;
    }
    double partBytes =
        static_cast<double>(split.bytes) / static_cast<double>(split.numParts);
    SmallVector<int64_t> sizes = listChunkSizes(split.numParts);
    for (int64_t size : llvm::reverse(sizes)) {
      double share =
          (static_cast<double>(size) - low.size) / (high.size - low.size);
      double memory = 1 + share * (high.bytes / low.bytes - 1);
      if (share > 0 &&
          std::max(memory * low.bytes, partBytes * static_cast<double>(size)) >
              1.5 * room)
        continue;
      // The bounds keep a line that is drawn beyond its points within reason.
      double numTrips = low.size / static_cast<double>(size);
      options.push_back(
          {size, std::max(memory, 1 / std::max(numTrips, 1.0)),
           std::max(numTrips * (1 + share * (high.cost / low.cost - 1)),
                    std::min(numTrips, 1.0))});
      if (split.numParts % size != 0)
        options.back().time *= kPriceOfLastChunk;
    }
  }
  return all;
}

void ChunkAlternatives::addAlternatives(const InstructionGraph &graph,
                                        solver::Problem &problem) const {
  auto &variants = problem.nodes[graph.findInstruction(loop)].variants;
  solver::Variant present = variants.front();
  variants.erase(variants.begin());
  for (const ChunkOption &option : llvm::reverse(options))
    variants.insert(
        variants.begin(),
        {static_cast<int64_t>(option.memory *
                              static_cast<double>(present.workspace)),
         std::min(solver::scaleCost(present.cost, option.time), solver::Cost(1)
                                                                    << 44)});
}
