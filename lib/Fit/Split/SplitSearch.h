//===- SplitSearch.h - Find how to split a module ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_SPLITSEARCH_H
#define EBB_LIB_FIT_SPLIT_SPLITSEARCH_H

#include "Fit/Split/ChunkAlternatives.h"
#include "Fit/Split/Splitter.h"

#include <map>

namespace mlir::ebb {

/// Finds the recipe and the sizes of chunks that suit a peak.
///
/// A recipe changes the whole graph, so it cannot be a variant of one node.
/// Each of a few recipes gets a *draft* with small chunks instead, and a quick
/// plan in which the planner picks the sizes of the chunks as it picks all
/// else. The recipe of the best such plan is then written with those sizes.
class SplitSearch {
public:
  /// `whole` is the module before any choice is made.
  explicit SplitSearch(std::shared_ptr<PreparedModule> whole);

  /// Whether one product alone is more than `peak` has room for.
  bool isNeededFor(int64_t peak) const {
    return getRoom(peak) < largestProduct;
  }

  /// Whether each draft takes seconds to write, so that only the likeliest
  /// recipes are tried, and only where a split is needed.
  bool isVast() const { return numOps > 50'000; }

  /// For a module that came out over the cap on work: the next must be cheaper
  /// by `cost` than the last that was chosen freely. 0 frees the choice again.
  void setMargin(solver::Cost cost) { margin = cost > 0 ? slack + cost : 0; }

  /// Returns the module, with all its choices made, that is fastest within
  /// `peak`, or else the lowest. Keeps the recipe of `like`, if that is given.
  /// Returns null if nothing can be split.
  FailureOr<std::shared_ptr<PreparedModule>> choose(int64_t peak,
                                                    const PreparedModule *like);

  /// Likewise for the least peak. `wholePeak` is the least without splitting.
  FailureOr<std::shared_ptr<PreparedModule>> chooseLeast(int64_t wholePeak,
                                                         bool &limitedByWork);

private:
  struct Draft {
    std::shared_ptr<PreparedModule> module;
    /// For each of its splits. Empty until the draft is first planned.
    std::vector<SmallVector<ChunkOption>> options;
  };

  struct Estimate {
    Recipe recipe;
    /// The peak that the draft's choices were made for.
    std::optional<int64_t> forChoices = {};
    ChunkSizes sizes = {};
    /// How far the plan is over the peak that was asked for, or over 0. The
    /// default is for a recipe that splits nothing.
    int64_t excess = INT64_MAX;
    solver::Cost cost = 0;
    /// Whether the plan is over the cap on work, and whether the cap held it
    /// back.
    bool costsTooMuch = false, limitedByWork = false;
    /// Whether the plan spends much time on running ops again.
    bool recomputes = false;
    /// Whether the choices left room for hardly more than the draft's chunks.
    bool starvesChunks = false;

    bool isBetterThan(const Estimate &other) const {
      return !costsTooMuch &&
             std::tie(excess, cost) < std::tie(other.excess, other.cost);
    }
  };

  int64_t getRoom(int64_t peak) const {
    return peak - whole->getMemory().getResidentBytes();
  }
  /// Returns a limit of at most `bytes` that some buffer is over.
  int64_t roundLimit(int64_t bytes) const;

  /// Both return null after an error.
  std::shared_ptr<PreparedModule> write(const Recipe &recipe,
                                        ArrayRef<int64_t> sizes) const;
  Draft *getDraft(const Recipe &recipe);

  FailureOr<Estimate> plan(const Recipe &recipe, std::optional<int64_t> peak,
                           std::optional<int64_t> forChoices);
  FailureOr<Estimate> estimate(const Recipe &recipe, int64_t peak);
  /// Improves `best` with the recipes for `room`. Lowers the limit on values to
  /// ever smaller shares of it, until `isGoodEnough` after one of those.
  LogicalResult tryRecipes(int64_t room, std::optional<int64_t> peak,
                           Estimate &best,
                           function_ref<bool(int64_t)> isGoodEnough);
  FailureOr<std::shared_ptr<PreparedModule>> finish(const Estimate &best);

  std::shared_ptr<PreparedModule> whole;
  /// The sizes of the module's temporary buffers, in rising order.
  SmallVector<int64_t> bufferSizes;
  int64_t largestProduct = 0, numOps = 0;
  /// The drafts for one room. Nearby peaks try the same recipes.
  std::map<Recipe, Draft> drafts;
  /// The least excess of a plan that was over the cap on work.
  int64_t leastRefused = INT64_MAX;
  /// How far below the cap on work a plan must stay, and how far the last one
  /// without a margin did by its estimate.
  solver::Cost margin = 0, slack = 0;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_SPLITSEARCH_H
