//===- ProtectDecisions.cpp - Makes recomputing safe ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/ProtectDecisions.h"

#include "Analysis/Routing.h"
#include "Analysis/Ties.h"
#include "Analysis/ValueSources.h"
#include "Model/Attributes.h"
#include "Model/DecisionMarks.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "Prepare/Flatten.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// Marks the test of a tie. Besides a snapshot, only it may read a tied path.
static constexpr StringLiteral kTestAttrName = "ebb.test";

static void mark(Operation *op, StringRef name) {
  op->setDiscardableAttr(name, UnitAttr::get(op->getContext()));
}

/// Whether `op` can be computed in registers, by each instruction that reads
/// it.
static bool isFusible(Operation *op) {
  OpKind kind = getTraits(op).kind;
  return kind != OpKind::Barrier && kind != OpKind::FusionRoot &&
         kind != OpKind::Kernel;
}

static void markTied(Operation *op) {
  if (!isFusible(op))
    mark(op, kTiedKernelAttrName);
  mark(op, kTiedAttrName);
}

/// Turns `x == maximum(x, c)` into `x >= c`, which is the same for all floats,
/// and no tie. That is the gradient of `maximum(x, 0)` and of `clip`.
static void untieThresholds(const CallContexts &contexts) {
  for (const Tie &tie : findTies(contexts, Test::Compare)) {
    Operation *test = tie.test;
    if (!isStableHLOOp(test, "compare") || isTotalOrder(test) ||
        getComparisonDirection(test) != "EQ" ||
        !isa<FloatType>(getElementTypeOrSelf(test->getOperand(0))))
      continue;
    Operation *pick = skipConstraints(test->getOperand(1)).getDefiningOp();
    bool isMaximum = pick && isStableHLOOp(pick, "maximum");
    if (!isMaximum && !(pick && isStableHLOOp(pick, "minimum")))
      continue;
    Value first = pick->getOperand(0), bound = pick->getOperand(1);
    if (skipConstraints(bound) == skipConstraints(test->getOperand(0)))
      std::swap(first, bound);
    if (skipConstraints(first) != skipConstraints(test->getOperand(0)) ||
        !isReproducible(bound, contexts))
      continue;
    OperationState state(test->getLoc(), test->getName(),
                         {test->getOperand(0), bound}, test->getResultTypes(),
                         getAllAttributes(test).getValue());
    state.attributes.set(
        "comparison_direction",
        parseAttribute(isMaximum ? "#stablehlo<comparison_direction GE>"
                                 : "#stablehlo<comparison_direction LE>",
                       test->getContext()));
    test->replaceAllUsesWith(OpBuilder(test).create(state));
    test->erase();
  }
}

/// Makes all readers of `values` read a snapshot, which is put after `last`.
static void takeSnapshot(ArrayRef<Value> values, Operation *last,
                         const BarrierBuilder &barriers) {
  OpBuilder builder(last->getContext());
  builder.setInsertionPointAfter(last);
  Operation *snapshot = barriers.build(builder, last->getLoc(), values);
  mark(snapshot, kSnapshotAttrName);
  for (auto [value, stored] : llvm::zip_equal(values, snapshot->getResults()))
    Value(value).replaceAllUsesExcept(stored, snapshot);
}

/// Makes sure that `values`, which are results of one op, are computed once.
static void computeOnce(ArrayRef<Value> values, const CallContexts &contexts,
                        const BarrierBuilder &barriers) {
  Operation *op = values.front().getDefiningOp();
  bool isStored = !isFusible(op);
  if (isTied(op) ||
      (isStored && contexts.getMobility(op) != Mobility::Repeatable))
    return;
  // A barrier counts as a copy, which an update in place cannot afford. But it
  // leaves a plan free to compute the op's other results again.
  bool hasOthers = llvm::any_of(op->getResults(), [&](Value result) {
    return !result.use_empty() && !llvm::is_contained(values, result);
  });
  if (isStored && !hasOthers && !crossesBlocks(values.front()))
    mark(op, kSnapshotAttrName);
  else
    takeSnapshot(values, op, barriers);
}

static BarrierBuilder getBarrierBuilder(const CallContexts &contexts) {
  return BarrierBuilder(contexts.getEntry()->getParentOp());
}

/// Whether a path only takes the larger of two tensors, as a `relu` does, and
/// has no loop to make a running maximum of that. A difference from such a
/// value is as smooth as any other.
static bool picksElementwise(const Tie &tie) {
  return llvm::none_of(tie.path, [](Operation *op) {
    OpTraits traits = getTraits(op);
    return traits.control == Control::Loop ||
           (canPick(op) && traits.kind != OpKind::Elementwise);
  });
}

/// A path through a call, a loop or a branch cannot be copied. Its origins are
/// computed once instead, so that both sides of the test see the same run.
static void snapshotDistantOrigins(const CallContexts &contexts) {
  llvm::SetVector<Value> origins;
  for (const Tie &tie :
       findTies(contexts, {Test::Compare, Test::Subtract, Test::Divide}))
    if (!tie.isLocal &&
        (getNumerics(tie.test).test == Test::Compare || !picksElementwise(tie)))
      origins.insert_range(tie.origins);
  BarrierBuilder barriers = getBarrierBuilder(contexts);
  // The argument of a block is in memory already.
  for (Value origin : origins)
    if (isa<OpResult>(origin))
      computeOnce(origin, contexts, barriers);
}

/// Returns the most elements of any value in memory that `value` is fused from.
static double countStoredElements(Value value, unsigned depth) {
  Operation *op = value.getDefiningOp();
  if (!op || !isFusible(op) || depth == 0)
    return countElements(value);
  double most = 0;
  for (Value operand : op->getOperands())
    most = std::max(most, countStoredElements(operand, depth - 1));
  return most;
}

/// Whether `value` is far larger than what it is computed from, as the sums of
/// all pairs are. XLA never stores such a value, and neither may we.
static bool isNeverStored(Value value) {
  return countElements(value) > 8 * countStoredElements(value, /*depth=*/6);
}

namespace {
/// Writes tied copies of the paths of some ties, which share them.
class PathCopier {
public:
  /// With `barriers`, the copies read the origins from memory.
  PathCopier(Operation *before, const BarrierBuilder *barriers)
      : builder(before), barriers(barriers) {}

  void copyPath(const Tie &tie);
  Operation *copy(Operation *op);
  /// Makes `op` read the copies.
  void redirect(Operation *op) const;

private:
  void store(Value origin);

  OpBuilder builder;
  const BarrierBuilder *barriers;
  IRMapping copies;
  DenseSet<Value> stored;
};
} // namespace

void PathCopier::redirect(Operation *op) const {
  for (OpOperand &operand : op->getOpOperands())
    if (Value copy = copies.lookupOrNull(stripForwarding(operand.get())))
      operand.set(copy);
}

Operation *PathCopier::copy(Operation *op) {
  Operation *result = builder.clone(*op);
  redirect(result);
  markTied(result);
  copies.map(op->getResults(), result->getResults());
  return result;
}

void PathCopier::store(Value origin) {
  if (!barriers || isNeverStored(origin) || !stored.insert(origin).second)
    return;
  Operation *barrier =
      barriers->build(builder, origin.getLoc(), copies.lookupOrDefault(origin));
  markTied(barrier);
  copies.map(origin, barrier->getResult(0));
}

void PathCopier::copyPath(const Tie &tie) {
  // One origin can lie on the path from another.
  for (Value origin : tie.origins)
    if (!llvm::is_contained(tie.path, origin.getDefiningOp()))
      store(origin);
  for (Operation *op : tie.path) {
    if (!copies.contains(op->getResult(0)))
      copy(op);
    for (Value result : op->getResults())
      if (llvm::is_contained(tie.origins, result))
        store(result);
  }
}

static void tiePath(const Tie &tie) {
  PathCopier copier(tie.test, /*barriers=*/nullptr);
  copier.copyPath(tie);
  copier.redirect(tie.test);
  mark(tie.test, kTestAttrName);
}

/// Whether the test of `tie` and its path could be computed just before `op`.
static bool canHoist(const Tie &tie, Operation *op) {
  auto isAtHand = [&](Value value) {
    Operation *source = value.getDefiningOp();
    return !source || source->getBlock() != op->getBlock() ||
           source->isBeforeInBlock(op) || llvm::is_contained(tie.path, source);
  };
  auto canCompute = [&](Operation *any) {
    return llvm::all_of(getReadValues(any), isAtHand);
  };
  return canCompute(tie.test) && llvm::all_of(tie.path, canCompute);
}

/// Groups the comparisons with one maximum. The gradient of `maximum(a, b)`
/// tests both operands, and two runs could each find the other one larger.
static std::vector<SmallVector<const Tie *, 2>>
groupByPick(ArrayRef<const Tie *> ties) {
  std::vector<SmallVector<const Tie *, 2>> groups;
  DenseMap<Operation *, size_t> groupsByPick;
  for (const Tie *tie : ties) {
    Operation *pick = *llvm::find_if(llvm::reverse(tie->path), canPick);
    auto [entry, isNew] = groupsByPick.try_emplace(pick);
    if (isNew || !canHoist(*tie, groups[entry->second].front()->test)) {
      entry->second = groups.size();
      groups.emplace_back();
    }
    groups[entry->second].push_back(tie);
  }
  return groups;
}

static bool isMask(Value value) {
  return getElementTypeOrSelf(value).isInteger(1);
}

static void protectComparisons(const CallContexts &contexts) {
  std::vector<Tie> ties = findTies(contexts, Test::Compare);
  llvm::erase_if(ties, [](const Tie &tie) { return !tie.isLocal; });
  SmallVector<const Tie *> masks, others;
  for (const Tie &tie : ties) {
    bool isStored = tie.picks && tie.test->getNumResults() == 1 &&
                    isMask(tie.test->getResult(0)) &&
                    contexts.getMobility(tie.test) == Mobility::Repeatable &&
                    !llvm::all_of(tie.origins, isNeverStored);
    (isStored ? masks : others).push_back(&tie);
  }

  BarrierBuilder barriers = getBarrierBuilder(contexts);
  for (ArrayRef<const Tie *> group : groupByPick(masks)) {
    PathCopier copier(group.front()->test, &barriers);
    SmallVector<Value> results;
    for (const Tie *tie : group) {
      copier.copyPath(*tie);
      results.push_back(copier.copy(tie->test)->getResult(0));
      tie->test->getResult(0).replaceAllUsesWith(results.back());
    }
    takeSnapshot(results, results.back().getDefiningOp(), barriers);
  }
  for (const Tie *tie : others)
    tiePath(*tie);
}

static void snapshotRouting(const CallContexts &contexts) {
  BarrierBuilder barriers = getBarrierBuilder(contexts);
  for (ArrayRef<Value> results : findRoutingDecisions(contexts))
    computeOnce(results, contexts, barriers);
}

static void protectArithmetic(const CallContexts &contexts) {
  for (const Tie &tie :
       findTies(contexts, {Test::Subtract, Test::Divide, Test::Guard}))
    if (tie.isLocal)
      tiePath(tie);
}

LogicalResult ebb::protectDecisions(ModuleOp module, StringRef entryName) {
  return runInTurn(module, entryName,
                   {untieThresholds, snapshotDistantOrigins, protectComparisons,
                    snapshotRouting, protectArithmetic, removeRedundantOps});
}

static bool addsLogarithm(Operation *op) {
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  return isStableHLOOp(op, "add") && type && type.getWidth() >= 32 &&
         llvm::any_of(op->getOperands(), [](Value operand) {
           Operation *source = operand.getDefiningOp();
           return source && !isTied(source) && isStableHLOOp(source, "log");
         });
}

/// Gives `reader` its own copy of its tied path, without the marks from each
/// sum with a logarithm upwards. `copies` has the ops that are copied already.
static void copyUntied(Operation *reader, bool isUntied,
                       std::array<IRMapping, 2> &copies) {
  for (OpOperand &operand : reader->getOpOperands()) {
    Operation *op = operand.get().getDefiningOp();
    if (!op || !isTied(op))
      continue;
    bool unties = isUntied || addsLogarithm(op);
    if (!copies[unties].contains(operand.get())) {
      Operation *copy = OpBuilder(op).clone(*op);
      copies[unties].map(op->getResults(), copy->getResults());
      if (unties)
        for (StringRef name :
             {kTiedAttrName, kTiedKernelAttrName, kTestAttrName})
          copy->removeDiscardableAttr(name);
      copyUntied(copy, unties, copies);
    }
    operand.set(copies[unties].lookup(operand.get()));
  }
}

void ebb::untieLogSums(ModuleOp module, function_ref<bool(Value)> isLarge) {
  module.walk([&](Operation *op) {
    if (op->getDiscardableAttr(kTestAttrName) && !isTied(op) &&
        getNumerics(op).test == Test::Subtract && isLarge(op->getResult(0))) {
      std::array<IRMapping, 2> copies;
      copyUntied(op, /*isUntied=*/false, copies);
    }
  });
}

LogicalResult ebb::checkAndUnmarkDecisions(ModuleOp module) {
  auto isKept = [](Operation *op) {
    return llvm::any_of(op->getUsers(), [&](Operation *user) {
      return user->getBlock() != op->getBlock() ||
             !(isTied(user) || isSnapshot(user) ||
               user->getDiscardableAttr(kTestAttrName));
    });
  };
  WalkResult checked = module.walk([&](Operation *op) -> WalkResult {
    if (isTied(op) && isKept(op))
      return emitError(op->getLoc())
             << "internal error: a decision would see two runs of a value, "
                "since the plan keeps the result of '"
             << op->getName() << "'";
    return WalkResult::advance();
  });
  module.walk([](Operation *op) {
    for (StringRef name :
         {kTiedAttrName, kTiedKernelAttrName, kSnapshotAttrName, kTestAttrName})
      op->removeDiscardableAttr(name);
  });
  return failure(checked.wasInterrupted());
}
