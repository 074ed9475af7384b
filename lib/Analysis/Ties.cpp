//===- Ties.cpp - Tests of a value against itself -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Ties.h"

#include "Analysis/ValueSources.h"
#include "Model/DecisionMarks.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// How many inexact ops of each kind a path may have.
struct Reach {
  int roundings = 0, sums = 0;
};
} // namespace

static constexpr Reach kExact = {};
/// Enough for `x - logsumexp(x)`. Subtractions are everywhere, so a longer
/// reach would tie much that is smooth.
static constexpr Reach kNear = {4, 0};
/// Comparisons can afford a longer reach, since few have two computed sides.
static constexpr Reach kFar = {16, 1};
/// Limits on a slice, which keep the time in proportion to the program.
static constexpr size_t kMaxDepth = 64, kMaxValues = 2048;

namespace {
/// The values from which one value is computed by exact ops and a limited
/// number of others, nearest first.
class BackwardSlice {
public:
  struct Entry {
    Value value;
    /// Whether it is of an earlier trip of a loop around the root.
    bool isEarlier;
    unsigned depth;
    /// The inexact ops between this value and the root.
    Reach spent;
    /// The entries that are computed from this one.
    SmallVector<unsigned, 2> readers;
  };

  /// Does not go beyond the values that one of `others` has.
  BackwardSlice(Value root, Reach reach, const CallContexts &contexts,
                ArrayRef<BackwardSlice> others = {});

  ArrayRef<Entry> getEntries() const { return entries; }
  /// Whether a limit on its size has cut the slice short.
  bool isTruncated() const { return truncated; }
  /// Returns the index in this slice of `entry`, which may be another slice's.
  std::optional<unsigned> find(const Entry &entry) const {
    auto found = indices.find({entry.value, entry.isEarlier});
    return found == indices.end() ? std::nullopt : std::optional(found->second);
  }
  /// Adds the values after the entry at `index`, up to and including the root.
  void collectReaders(unsigned index, llvm::SetVector<Value> &values) const;

private:
  void add(Entry entry);
  void expand(unsigned index, Reach reach, const CallContexts &contexts);

  SmallVector<Entry, 8> entries;
  llvm::SmallDenseMap<std::pair<Value, unsigned>, unsigned, 16> indices;
  bool truncated = false;
};
} // namespace

BackwardSlice::BackwardSlice(Value root, Reach reach,
                             const CallContexts &contexts,
                             ArrayRef<BackwardSlice> others) {
  add({root, false, 0, {}, {}});
  for (unsigned index = 0; index < entries.size(); ++index)
    if (llvm::none_of(others, [&](const BackwardSlice &other) {
          return other.find(entries[index]).has_value();
        }))
      expand(index, reach, contexts);
}

void BackwardSlice::add(Entry entry) {
  entry.value = stripForwarding(entry.value);
  if (std::optional<unsigned> known = find(entry)) {
    entries[*known].readers.append(entry.readers);
  } else if (entry.depth > kMaxDepth || entries.size() == kMaxValues) {
    truncated = true;
  } else {
    indices[{entry.value, entry.isEarlier}] = entries.size();
    entries.push_back(std::move(entry));
  }
}

void BackwardSlice::expand(unsigned index, Reach reach,
                           const CallContexts &contexts) {
  Value value = entries[index].value;
  bool isEarlier = entries[index].isEarlier;
  unsigned depth = entries[index].depth + 1;
  Reach spent = entries[index].spent;
  if (crossesBlocks(value)) {
    // Only exact paths leave a block. Otherwise the sum `x + layer(x)` would
    // tie the last trip of a scan to all the others.
    if (spent.roundings > 0 || spent.sums > 0)
      return;
    Operation *start = entries.front().value.getParentBlock()->getParentOp();
    for (auto [source, loop] : getSources(value, contexts)) {
      bool wrapsAround = loop && loop->isAncestor(start);
      add({source, isEarlier || wrapsAround, depth, spent, {index}});
    }
    return;
  }
  Operation *op = value.getDefiningOp();
  Flow flow = getNumerics(op).flow;
  spent.roundings += flow == Flow::Rounded;
  spent.sums += flow == Flow::Sum;
  if (flow == Flow::Opaque || spent.roundings > reach.roundings ||
      spent.sums > reach.sums)
    return;
  // A float takes no bits from an index, or from the condition of a select.
  for (Value operand : op->getOperands())
    if (isFloat(operand) || !isFloat(value) || op->getNumOperands() == 1)
      add({operand, isEarlier, depth, spent, {index}});
}

void BackwardSlice::collectReaders(unsigned index,
                                   llvm::SetVector<Value> &values) const {
  llvm::SetVector<unsigned> reached;
  reached.insert_range(entries[index].readers);
  for (size_t next = 0; next < reached.size(); ++next) {
    const Entry &entry = entries[reached[next]];
    values.insert(entry.value);
    reached.insert_range(entry.readers);
  }
}

bool ebb::isReproducible(Value value, const CallContexts &contexts) {
  BackwardSlice slice(value, kExact, contexts);
  return !slice.isTruncated() &&
         llvm::all_of(slice.getEntries(), [](const auto &entry) {
           Operation *op = entry.value.getDefiningOp();
           if (crossesBlocks(entry.value) || isSnapshot(op))
             return true;
           // The slice leaves out the condition of a select.
           Numerics numerics = getNumerics(op);
           return numerics.flow == Flow::Exact && numerics.test != Test::Guard;
         });
}

SmallVector<Value> ebb::findSteps(Value value, const CallContexts &contexts) {
  SmallVector<Value> steps;
  BackwardSlice slice(value, kNear, contexts);
  for (const BackwardSlice::Entry &entry : slice.getEntries())
    if (Operation *op = entry.value.getDefiningOp();
        op && getNumerics(op).isStep)
      steps.push_back(entry.value);
  return steps;
}

/// Whether the op that defines `value` can run once more, just before `test`.
static bool canCopyFor(Operation *test, Value value,
                       const CallContexts &contexts) {
  Operation *op = value.getDefiningOp();
  if (crossesBlocks(value) || op->getBlock() != test->getBlock() ||
      contexts.getMobility(op) != Mobility::Repeatable)
    return false;
  // A mask from `top_k`'s values must agree with the indices that others read.
  return getNumerics(test).test != Test::Compare ||
         getUnstableResults(op).use_empty();
}

bool ebb::canPick(Operation *op) {
  Numerics numerics = getNumerics(op);
  return numerics.picks || numerics.flow == Flow::Sum;
}

static std::optional<Tie> findTie(Operation *test, Reach reach,
                                  const CallContexts &contexts) {
  SmallVector<BackwardSlice, 3> sides;
  llvm::SetVector<Value> origins, between;
  for (Value operand : test->getOperands()) {
    BackwardSlice side(operand, reach, contexts, sides);
    for (auto [index, entry] : llvm::enumerate(side.getEntries())) {
      for (const BackwardSlice &other : sides) {
        std::optional<unsigned> common = other.find(entry);
        if (!common || !isFloat(entry.value) ||
            isReproducible(entry.value, contexts))
          continue;
        origins.insert(entry.value);
        side.collectReaders(index, between);
        other.collectReaders(*common, between);
      }
    }
    sides.push_back(std::move(side));
  }
  if (between.empty())
    return std::nullopt;

  Tie tie;
  tie.test = test;
  tie.origins.assign(origins.begin(), origins.end());
  llvm::SetVector<Operation *> path;
  for (Value value : between) {
    tie.isLocal &= canCopyFor(test, value, contexts);
    if (Operation *op = value.getDefiningOp(); op && path.insert(op))
      tie.picks |= canPick(op);
  }
  tie.path.assign(path.begin(), path.end());
  if (tie.isLocal)
    llvm::sort(tie.path, std::mem_fn(&Operation::isBeforeInBlock));
  return tie;
}

/// Returns the tie of a guard, if its condition tests the value that it guards.
static std::optional<Tie> findGuardTie(Operation *op,
                                       const CallContexts &contexts) {
  auto isCondition = [](Operation *any) {
    return llvm::none_of(any->getResults(), isFloat);
  };
  std::optional<Tie> tie = findTie(op, kNear, contexts);
  return tie && tie->isLocal && llvm::any_of(tie->path, isCondition)
             ? tie
             : std::nullopt;
}

/// Returns the tie of a comparison, a subtraction or a division, if a second
/// run of its origin could upset it.
static std::optional<Tie> findPickTie(Operation *op, Test test,
                                      const CallContexts &contexts) {
  if (llvm::count_if(op->getOperands(), [&](Value operand) {
        return isFloat(operand) && !isReproducible(operand, contexts);
      }) < 2)
    return std::nullopt;
  std::optional<Tie> exact = findTie(op, kExact, contexts);
  if (exact && exact->picks)
    return exact;
  // `x / (max(x) + epsilon)` has room for a last bit.
  if (test == Test::Divide)
    return std::nullopt;
  std::optional<Tie> tie =
      findTie(op, test == Test::Compare ? kFar : kNear, contexts);
  if (tie && tie->picks)
    return tie;
  // As `x[:, None] > x`, which must be false on its diagonal.
  return test == Test::Compare && exact && exact->isLocal ? exact
                                                          : std::nullopt;
}

std::vector<Tie> ebb::findTies(const CallContexts &contexts,
                               ArrayRef<Test> tests) {
  std::vector<Tie> ties;
  for (const Computation &computation : contexts.getPlannable()) {
    for (Operation &op : *computation.block) {
      Test test = getNumerics(&op).test;
      if (isTied(&op) || !llvm::is_contained(tests, test) ||
          llvm::none_of(op.getOperands(), isFloat))
        continue;
      if (std::optional<Tie> tie = test == Test::Guard
                                       ? findGuardTie(&op, contexts)
                                       : findPickTie(&op, test, contexts))
        ties.push_back(std::move(*tie));
    }
  }
  return ties;
}
