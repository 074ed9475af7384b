//===- MergeBranches.cpp - Joins a branch and its gradient ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/MergeBranches.h"

#include "Analysis/Unreduced.h"
#include "Model/Attributes.h"
#include "Model/Sizes.h"
#include "Prepare/Flatten.h"
#include "Prepare/ShardRegions.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// Each round can double the ops between two branches.
static constexpr unsigned kMaxRounds = 4;

namespace {
struct BranchPair {
  Operation *first, *second;
  /// The ops that depend on the first and come before the second, in order:
  /// those that the second needs, and the others.
  SmallVector<Operation *> between = {}, later = {};
};
} // namespace

static size_t countOps(ArrayRef<Operation *> ops) {
  size_t count = 0;
  for (Operation *op : ops)
    op->walk([&](Operation *) { ++count; });
  return count;
}

static bool isPlainBranch(Operation *op) {
  return getTraits(op).control == Control::Branch && hasOnlyLabels(op) &&
         op->getNumOperands() == 1 &&
         llvm::all_of(op->getRegions(), [](Region &region) {
           return region.hasOneBlock() && region.getNumArguments() == 0;
         });
}

/// Returns the elements of the results of `first` that only `second` reads.
static double countSaved(Operation *first, Operation *second) {
  double elements = 0;
  for (Value result : first->getResults())
    if (!result.use_empty() &&
        llvm::all_of(result.getUsers(),
                     [&](Operation *user) { return second->isAncestor(user); }))
      elements += countElements(result);
  return elements;
}

static std::optional<BranchPair> match(Operation *first, Operation *second,
                                       const CallContexts &contexts) {
  if (first->getName() != second->getName() ||
      first->getNumRegions() != second->getNumRegions() ||
      getAllAttributes(first) != getAllAttributes(second) ||
      contexts.getMobility(first) == Mobility::Effect ||
      countSaved(first, second) == 0)
    return std::nullopt;
  llvm::SetVector<Operation *> dependents;
  dependents.insert(first);
  for (Operation *op = first->getNextNode(); op != second;
       op = op->getNextNode()) {
    if (llvm::none_of(getReadValues(op), [&](Value value) {
          return dependents.contains(value.getDefiningOp());
        }))
      continue;
    if (!isDisposable(op) || containsOp(op, isLocal))
      return std::nullopt;
    dependents.insert(op);
  }

  BranchPair pair = {first, second};
  DenseSet<Value> needed(llvm::from_range, getReadValues(second));
  for (Operation *op : llvm::reverse(llvm::drop_begin(dependents))) {
    bool isNeeded = llvm::any_of(
        op->getResults(), [&](Value value) { return needed.contains(value); });
    (isNeeded ? pair.between : pair.later).push_back(op);
    if (isNeeded)
      needed.insert_range(getReadValues(op));
  }
  std::reverse(pair.between.begin(), pair.between.end());
  std::reverse(pair.later.begin(), pair.later.end());
  if (countOps(pair.between) * (first->getNumRegions() - 1) >
      2 * countOps({first, second}))
    return std::nullopt;
  return pair;
}

static void merge(const BranchPair &pair) {
  llvm::SetVector<Operation *> parts;
  parts.insert(pair.first);
  parts.insert_range(pair.between);
  parts.insert(pair.second);
  Block *block = pair.first->getBlock();
  SmallVector<Value> results;
  for (Operation *part : parts)
    for (Value result : part->getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !parts.contains(block->findAncestorOpInBlock(*user));
          }))
        results.push_back(result);

  OpBuilder builder(pair.second);
  OperationState state(pair.second->getLoc(), pair.second->getName(),
                       pair.second->getOperands(),
                       ValueRange(results).getTypes(), pair.second->getAttrs());
  for (unsigned count = 0; count < pair.second->getNumRegions(); ++count)
    state.addRegion();
  Operation *merged = builder.create(state);
  for (auto [index, region] : llvm::enumerate(merged->getRegions())) {
    builder.createBlock(&region);
    IRMapping mapping;
    auto lookup = [&](Value value) { return mapping.lookupOrDefault(value); };
    for (Operation *part : parts) {
      if (part != pair.first && part != pair.second) {
        builder.clone(*part, mapping);
        continue;
      }
      Block &branch = part->getRegion(index).front();
      for (Operation &op : llvm::drop_end(branch))
        builder.clone(op, mapping);
      mapping.map(part->getResults(),
                  llvm::map_to_vector(branch.back().getOperands(), lookup));
    }
    builder.clone(pair.second->getRegion(index).front().back(), mapping)
        ->setOperands(llvm::map_to_vector(results, lookup));
  }

  for (Operation *op : llvm::reverse(pair.later))
    op->moveAfter(merged);
  for (auto [before, after] : llvm::zip_equal(results, merged->getResults()))
    before.replaceAllUsesWith(after);
  for (Operation *part : llvm::reverse(parts))
    part->erase();
}

/// Returns the pairs of `block` that do not overlap, innermost first.
static SmallVector<BranchPair> findPairs(Block &block,
                                         const CallContexts &contexts) {
  SmallVector<BranchPair> pairs;
  DenseMap<Value, Operation *> latest;
  for (Operation &op : block) {
    if (!isPlainBranch(&op))
      continue;
    Operation *first = std::exchange(latest[op.getOperand(0)], &op);
    if (auto pair = first ? match(first, &op, contexts) : std::nullopt) {
      pairs.push_back(std::move(*pair));
      latest.clear();
    }
  }
  return pairs;
}

LogicalResult ebb::mergeBranches(ModuleOp module, StringRef entryName) {
  for (unsigned round = 0;
       round < kMaxRounds && containsOp(module, isPlainBranch); ++round) {
    FailureOr<CallContexts> contexts = CallContexts::build(module, entryName);
    if (failed(contexts))
      return failure();
    // XLA would reduce such a value when it leaves a branch.
    if (!findUnreducedValues(*contexts).empty())
      break;
    // Inner blocks come first, so a pair is merged before it is copied.
    SmallVector<BranchPair> pairs;
    for (const Computation &computation : contexts->getPlannable())
      llvm::append_range(pairs, findPairs(*computation.block, *contexts));
    if (pairs.empty())
      break;
    llvm::for_each(pairs, merge);
    if (failed(runInTurn(module, entryName, removeRedundantOps)))
      return failure();
  }
  return success();
}
