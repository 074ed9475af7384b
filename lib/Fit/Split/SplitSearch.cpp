//===- SplitSearch.cpp - Find how to split a module -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/SplitSearch.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::ebb;

/// The shares of the usual effort that a draft gets, and the module written
/// from it. The latter has few large values left to weigh.
static constexpr double kDraftEffort = 0.04, kFinalEffort = 0.4;

SplitSearch::SplitSearch(std::shared_ptr<PreparedModule> prepared)
    : whole(std::move(prepared)) {
  const PeakMemory &memory = whole->getMemory();
  for (const Computation &computation : memory.getContexts().getPlannable()) {
    numOps += static_cast<int64_t>(llvm::range_size(*computation.block));
    for (const Buffer &buffer :
         memory.getSchedule(computation.block).graph.buffers) {
      if (buffer.storage != Buffer::Storage::Temporary)
        continue;
      bufferSizes.push_back(buffer.size);
      Operation *op = buffer.value.getDefiningOp();
      if (OpModel::get(op).getWork(op).matrixFlops > 0)
        largestProduct = std::max(largestProduct, buffer.size);
    }
  }
  llvm::sort(bufferSizes);
  bufferSizes.erase(llvm::unique(bufferSizes), bufferSizes.end());
}

int64_t SplitSearch::roundLimit(int64_t bytes) const {
  if (bufferSizes.empty())
    return bytes;
  const int64_t *over =
      std::min(llvm::upper_bound(bufferSizes, bytes), bufferSizes.end() - 1);
  // Well below that buffer, so that a mask of the same shape is over it too.
  int64_t below = over == bufferSizes.begin() ? 0 : over[-1];
  return std::max(below, std::min(bytes, *over / 8));
}

//===----------------------------------------------------------------------===//
// One recipe
//===----------------------------------------------------------------------===//

std::shared_ptr<PreparedModule>
SplitSearch::write(const Recipe &recipe, ArrayRef<int64_t> sizes) const {
  const PeakMemory &memory = whole->getMemory();
  return whole->derive([&](ModuleOp copy, const IRMapping &, Changes &changes) {
    changes.recipe = recipe;
    return splitModule(copy, memory.getContexts().getEntry().getName(),
                       memory.getMachine(), recipe, sizes, changes);
  });
}

SplitSearch::Draft *SplitSearch::getDraft(const Recipe &recipe) {
  auto [entry, isNew] = drafts.try_emplace(recipe);
  Draft &draft = entry->second;
  if (isNew)
    draft.module = write(recipe, {});
  if (isNew && draft.module) {
    // Its small chunks must not count against the cap on work.
    PlannerOptions &options = draft.module->getOptions();
    options.baseCost =
        std::max(options.baseCost,
                 draft.module->getMemory().getEntry().measurement.cost);
    options.effort *= kDraftEffort;
  }
  return draft.module ? &draft : nullptr;
}

/// Whether `plan` spends over a thirtieth of some computation on clones.
static bool recomputesMuch(const ModulePlan &plan) {
  return llvm::any_of(
      llvm::make_second_range(plan.parts), [](const auto &part) {
        solver::Cost all = 0, again = 0;
        for (solver::Step step : part.steps) {
          solver::Cost cost =
              part.problem->nodes[step.node].variants[step.variant].cost;
          all += cost;
          again += step.kind == solver::Step::Kind::Recompute ? cost : 0;
        }
        return again > all / 30;
      });
}

FailureOr<SplitSearch::Estimate>
SplitSearch::plan(const Recipe &recipe, std::optional<int64_t> peak,
                  std::optional<int64_t> forChoices) {
  Draft *draft = getDraft(recipe);
  if (!draft)
    return failure();
  Estimate result = {recipe, forChoices};
  ArrayRef<SplitChange> splits = draft->module->getChanges().splits;
  if (splits.empty())
    return result;
  if (draft->options.empty()) {
    std::shared_ptr<PreparedModule> large =
        write(recipe, getLargeSizes(splits, recipe.roomBytes));
    if (!large)
      return failure();
    draft->options = findChunkOptions(*draft->module, *large);
  }

  std::shared_ptr<PreparedModule> chosen =
      draft->module->choose(forChoices, result.limitedByWork);
  if (!chosen)
    return failure();
  std::vector<ChunkAlternatives> loops;
  for (auto [loop, index] : findInnerLoops(*chosen))
    loops.emplace_back(loop, draft->options[index]);
  PlannerOptions options = chosen->getOptions();
  options.baseCost = whole->getOptions().baseCost;
  Planner planner(
      chosen->getMemory(), options,
      llvm::to_vector_of<const Alternatives *>(llvm::make_pointer_range(loops)),
      findChunkedBodies(*chosen));
  if (peak)
    peak = planner.getAim(*peak);
  ModulePlan plan = planner.plan(peak, /*start=*/nullptr, margin);

  // The copies of a loop all get the smallest size that one of them needs.
  result.sizes.assign(splits.size(), INT64_MAX);
  for (const ChunkAlternatives &loop : loops) {
    size_t index = *getSplitIndex(loop.getOp());
    ArrayRef<ChunkOption> sizes = draft->options[index];
    for (unsigned variant : planner.getVariants(plan, loop.getOp()))
      result.sizes[index] =
          std::min(result.sizes[index], variant < sizes.size()
                                            ? sizes[variant].size
                                            : splits[index].chunkSize);
  }
  for (auto [size, split, sizes] :
       llvm::zip_equal(result.sizes, splits, draft->options)) {
    size = size == INT64_MAX ? split.chunkSize : size;
    result.starvesChunks |= draft->module->hasChoices() &&
                            size <= split.chunkSize &&
                            size < sizes.front().size;
  }

  result.cost = planner.getCost(plan);
  result.costsTooMuch = result.cost + margin >
                        solver::scaleCost(options.baseCost, options.maxWork);
  result.limitedByWork |= plan.entry.limitedByCost;
  result.excess = std::max<int64_t>(plan.entry.peak - peak.value_or(0), 0);

  result.recomputes =
      recomputesMuch(plan) || llvm::any_of(chosen->getChanges().loops,
                                           std::mem_fn(&LoopChange::numLevels));

  return result;
}

FailureOr<SplitSearch::Estimate> SplitSearch::estimate(const Recipe &recipe,
                                                       int64_t peak) {
  FailureOr<Estimate> first = plan(recipe, peak, peak);
  if (failed(first) || !first->starvesChunks)
    return first;
  // A scan takes what room it finds, and does not know what larger chunks save.
  FailureOr<Estimate> second = plan(recipe, peak, peak - getRoom(peak) / 5);
  return failed(second) || first->costsTooMuch || second->isBetterThan(*first)
             ? second
             : first;
}

FailureOr<std::shared_ptr<PreparedModule>>
SplitSearch::finish(const Estimate &best) {
  if (best.excess == INT64_MAX || best.costsTooMuch)
    return std::shared_ptr<PreparedModule>();
  if (const PlannerOptions &options = whole->getOptions(); margin == 0)
    slack = solver::scaleCost(options.baseCost, options.maxWork) - best.cost;
  std::shared_ptr<PreparedModule> module = write(best.recipe, best.sizes);
  PreparedModule &draft = *drafts.at(best.recipe).module;
  if (bool ignored = false; !module || !draft.choose(best.forChoices, ignored))
    return failure();
  module->getOptions().effort *= kFinalEffort;
  module = module->chooseLike(draft);
  if (!module)
    return failure();
  return module;
}

//===----------------------------------------------------------------------===//
// The recipes to try
//===----------------------------------------------------------------------===//

/// Whether two drafts have the same loops, as far as their records tell.
static bool isAlike(const Changes &lhs, const Changes &rhs) {
  return llvm::equal(lhs.splits, rhs.splits,
                     [](const SplitChange &a, const SplitChange &b) {
                       return std::tie(a.type, a.dimension, a.numOps) ==
                              std::tie(b.type, b.dimension, b.numOps);
                     });
}

LogicalResult
SplitSearch::tryRecipes(int64_t room, std::optional<int64_t> peak,
                        Estimate &best,
                        function_ref<bool(int64_t)> isGoodEnough) {
  SmallVector<const Changes *> seen;
  Estimate latest = {};
  auto tryRecipe = [&](int64_t limit, bool isWide) -> LogicalResult {
    Recipe recipe = {limit, room, isWide};
    Draft *draft = getDraft(recipe);
    if (!draft)
      return failure();
    const Changes &changes = draft->module->getChanges();
    if (llvm::any_of(
            seen, [&](const Changes *any) { return isAlike(*any, changes); }))
      return success();
    seen.push_back(&changes);
    FailureOr<Estimate> next =
        peak ? estimate(recipe, *peak) : plan(recipe, peak, peak);
    if (failed(next))
      return failure();

    latest = *next;
    if (next->isBetterThan(best))
      best = *next;
    else if (next->costsTooMuch)
      leastRefused = std::min(leastRefused, next->excess);
    return success();
  };

  // A search for the least peak goes on from the limit that it has reached.
  int64_t most = best.recipe.roomBytes > 0 ? best.recipe.maxValueBytes : room;
  auto getLimit = [&](int64_t share) {
    return roundLimit(std::min(room / share, most));
  };
  for (int64_t share : {3, 12, 48, 192}) {
    int64_t lastExcess = latest.excess;
    solver::Cost lastCost = latest.cost;
    if (failed(tryRecipe(getLimit(share), /*isWide=*/false)))
      return failure();
    bool splitsNothing = latest.excess == INT64_MAX && !bufferSizes.empty() &&
                         getLimit(share) < bufferSizes.back();
    if (isVast() && (splitsNothing || !peak))
      return success();
    // Below the size of the weights, plans only get worse.
    bool isTooLow =
        latest.excess - room / 2 > lastExcess ||
        (latest.costsTooMuch && latest.cost > lastCost && lastCost > 0);
    if (isTooLow || isGoodEnough(share))
      break;
  }
  Recipe narrow = best.recipe;
  if (failed(tryRecipe(getLimit(3), /*isWide=*/true)))
    return failure();
  // If that is no match for the narrow loops, a lower limit will not be either.
  bool isClose = latest.excess - room / 2 <= best.excess;
  if (isClose && narrow.roomBytes == room && !best.recipe.isWide)
    return tryRecipe(narrow.maxValueBytes, /*isWide=*/true);
  return success();
}

FailureOr<std::shared_ptr<PreparedModule>>
SplitSearch::choose(int64_t peak, const PreparedModule *like) {
  if (like) {
    FailureOr<Estimate> again = estimate(like->getChanges().recipe, peak);
    if (failed(again))
      return failure();
    return finish(*again);
  }

  // Rounded, so that nearby peaks share their drafts.
  auto exact = static_cast<uint64_t>(std::max<int64_t>(getRoom(peak), 4));
  uint64_t step = llvm::bit_floor(exact) / 4;
  auto room = static_cast<int64_t>(exact / step * step);
  if (!drafts.empty() && drafts.begin()->first.roomBytes != room)
    drafts.clear();
  Estimate best = {};
  // A lower limit splits more, which pays only in place of much recomputing.
  if (failed(tryRecipes(room, peak, best, [&](int64_t share) {
        return best.excess == 0 && (!best.recomputes || share > 3);
      })))
    return failure();
  return finish(best);
}

FailureOr<std::shared_ptr<PreparedModule>>
SplitSearch::chooseLeast(int64_t wholePeak, bool &limitedByWork) {
  drafts.clear();
  leastRefused = INT64_MAX;
  // Each round splits for less than the least room so far, while that gains.
  Estimate best = {};
  best.excess = wholePeak;
  for (int64_t room = getRoom(wholePeak); room > 4;
       room = getRoom(best.excess)) {
    auto hasGained = [&](int64_t) {
      return getRoom(best.excess) < room - room / 5;
    };
    if (failed(tryRecipes(room / 2, std::nullopt, best, hasGained)))
      return failure();
    if (!hasGained(0) || getRoom(best.excess) < best.excess / 16)
      break;
  }
  limitedByWork = best.limitedByWork || leastRefused < best.excess;
  auto module = finish(best.excess < wholePeak ? best : Estimate());
  drafts.clear();
  return module;
}
