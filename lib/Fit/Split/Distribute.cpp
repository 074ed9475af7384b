//===- Distribute.cpp - Sums whose terms must be cut apart ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Split/Distribute.h"

#include "Model/ChunkModel.h"
#include "Model/DecisionMarks.h"
#include "Model/Linearity.h"
#include "Model/StableHLOModel.h"
#include "Model/StableHLORows.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"

#include <set>
#include <variant>

using namespace mlir;
using namespace mlir::ebb;

/// For a heavy value and a dimension, the most chunks that it can be computed
/// in.
using Parts = DenseMap<std::pair<Value, int>, int64_t>;

static void addParts(Operation *op, const SplitGraph &graph, Parts &parts) {
  for (const Factor &factor : graph.getFactors(op)) {
    int64_t count = factor.numParts;
    for (auto [operand, dim] :
         llvm::zip_equal(graph.getNode(op).operands, factor.operandDims))
      if (graph.getNode(graph.getDefinition(operand)).isHeavy)
        count = std::min(count, parts.lookup({operand, dim}));
    for (auto [result, dim] :
         llvm::zip_equal(op->getResults(), factor.resultDims))
      if (dim >= 0)
        parts[{result, dim}] = std::max(count, parts.lookup({result, dim}));
  }
}

/// Returns the dimension along which `value` can be cut into the most chunks.
static int findBestDim(Value value, const Parts &parts) {
  int best = 0;
  for (int dim : llvm::seq(getRank(value)))
    if (parts.lookup({value, dim}) > parts.lookup({value, best}))
      best = dim;
  return best;
}

static bool cutsWorseThanItsTerms(Operation *sum, const SplitGraph &graph,
                                  const Parts &parts) {
  auto getMost = [&](Value value) {
    return std::max<int64_t>(parts.lookup({value, findBestDim(value, parts)}),
                             1);
  };
  int64_t most = getMost(sum->getResult(0));
  return graph.getNode(sum).bytes / most > graph.getRecipe().roomBytes / 8 &&
         llvm::all_of(sum->getOperands(),
                      [&](Value term) { return getMost(term) > most; });
}

static bool isAnyOf(Operation *op, ArrayRef<StringRef> names) {
  return op && llvm::any_of(names, [&](StringRef name) {
           return isStableHLOOp(op, name);
         });
}

/// Returns the value whose elements `value` repeats or rearranges.
static Value findOrigin(Value value) {
  while (isAnyOf(value.getDefiningOp(), {"broadcast_in_dim", "convert",
                                         "negate", "reshape", "transpose"}))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

namespace {
/// Says what the terms of a sum may be scaled by, each on its own. An infinite
/// factor would turn terms of opposite signs into NaN, and a huge one makes
/// them overflow where their sum does not.
///
/// A gradient is scaled by what the forward pass was: by the `b` of `a @ b`.
/// The terms have met such a factor already, so it is allowed. So is one that
/// is bounded, as the slope of `tanh` is.
class SafeFactors {
public:
  SafeFactors(Operation *sum, const SplitGraph &graph);

  /// Whether the owner of the linear `operand` may run on each term.
  bool allows(OpOperand &operand) const;

private:
  /// A constant stands for all that hold its number.
  using Key = std::variant<const void *, double>;
  static Key getKey(Value value);

  bool isSafe(Value factor, bool isDivisor, unsigned depth) const;

  /// The large values that the terms are computed from, and what those were
  /// multiplied by; and what they were divided by.
  std::set<Key> multipliers, divisors;
};
} // namespace

SafeFactors::Key SafeFactors::getKey(Value value) {
  std::optional<double> number = getFillNumber(value);
  if (number && std::isfinite(*number))
    return std::abs(*number);
  return findOrigin(value).getAsOpaquePointer();
}

SafeFactors::SafeFactors(Operation *sum, const SplitGraph &graph) {
  llvm::SetVector<Operation *> ops;
  ops.insert(sum);
  for (size_t next = 0; next < ops.size(); ++next) {
    Operation *op = ops[next];
    for (OpOperand &operand : op->getOpOperands()) {
      Operation *definition = graph.getDefinition(operand.get());
      const SplitGraph::Node &node = graph.getNode(definition);
      if (node.isVirtual)
        ops.insert(definition);
      if (isStableHLOOp(op, "divide") && operand.getOperandNumber() == 1)
        divisors.insert(getKey(operand.get()));
      else if (getFactor(operand))
        multipliers.insert(getKey(operand.get()));
      if (node.isHeavy)
        multipliers.insert(getKey(operand.get()));
    }
  }
}

bool SafeFactors::isSafe(Value factor, bool isDivisor, unsigned depth) const {
  constexpr unsigned kMaxDepth = 6;
  if (std::optional<double> number = getFillNumber(factor))
    if (isDivisor ? std::abs(*number) >= 1 : std::abs(*number) <= 1)
      return true;
  if ((isDivisor ? divisors : multipliers).count(getKey(factor)))
    return true;
  Value origin = findOrigin(factor);
  Operation *op = origin.getDefiningOp();
  if (!isDivisor &&
      (getElementTypeOrSelf(origin).isInteger(1) ||
       isAnyOf(op, {"cosine", "logistic", "sign", "sine", "tanh"})))
    return true;
  if (depth == kMaxDepth)
    return false;
  if (isAnyOf(op, {"divide"}))
    return isSafe(op->getOperand(0), isDivisor, depth + 1) &&
           isSafe(op->getOperand(1), !isDivisor, depth + 1);
  return (isAnyOf(op, {"multiply"}) ||
          (!isDivisor && isAnyOf(op, {"add", "subtract"}))) &&
         llvm::all_of(op->getOperands(), [&](Value part) {
           return isSafe(part, isDivisor, depth + 1);
         });
}

bool SafeFactors::allows(OpOperand &operand) const {
  if (Value factor = getFactor(operand))
    return isSafe(factor, isStableHLOOp(operand.getOwner(), "divide"), 0);
  // The terms are not narrowed below `f32`.
  return !mayMagnify(operand) || !getElementTypeOrSelf(operand.get()).isF64();
}

/// Returns the ops, in order, from `sum` to the first small values. Returns
/// none unless each is linear in all that it reads from the others, by a safe
/// factor.
static SmallVector<Operation *> findLinearReaders(Operation *sum,
                                                  const SplitGraph &graph) {
  llvm::SetVector<Operation *> ops;
  ops.insert(sum);
  auto isDistributed = [&](Operation *op) {
    return ops.contains(op) && graph.getNode(op).isVirtual;
  };
  for (size_t next = 0; next < ops.size(); ++next)
    if (isDistributed(ops[next]))
      ops.insert_range(ops[next]->getUsers());

  SafeFactors factors(sum, graph);
  for (Operation *op : llvm::drop_begin(ops)) {
    if (!graph.getNode(op).isRepeatable || isInTie(op))
      return {};
    OpOperand *group = nullptr;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isDistributed(operand.get().getDefiningOp()))
        continue;
      MutableArrayRef<OpOperand> linear = getLinearOperands(operand);
      if (linear.empty() || (group && group != linear.data()) ||
          !factors.allows(operand))
        return {};
      group = linear.data();
    }
  }
  SmallVector<Operation *> sorted = ops.takeVector();
  llvm::sort(sorted, std::mem_fn(&Operation::isBeforeInBlock));
  return sorted;
}

namespace {
/// One of the two parts of a value, and the dimension along which it can be
/// cut.
struct Term {
  Value value;
  int dim;
};
using Terms = std::array<Term, 2>;
} // namespace

/// Writes `op` once for each term of what it reads.
static Terms distributeOver(Operation *op, const DenseMap<Value, Terms> &terms,
                            const SplitGraph &graph, const Parts &parts) {
  OpBuilder builder(op);
  OpOperand *first = llvm::find_if(op->getOpOperands(), [&](OpOperand &any) {
    return terms.contains(any.get());
  });
  Terms results = terms.at(first->get());
  for (auto [index, result] : llvm::enumerate(results)) {
    SmallVector<Value> operands = op->getOperands();
    for (OpOperand &operand : getLinearOperands(*first)) {
      Value &value = operands[operand.getOperandNumber()];
      if (auto found = terms.find(value); found != terms.end()) {
        value = found->second[index].value;
        continue;
      }
      // What else the op adds goes to the term that is cut as it can be.
      auto [one, other] = terms.at(first->get());
      bool suitsSecond =
          parts.lookup({value, other.dim}) > parts.lookup({value, one.dim});
      if (suitsSecond != (index == 1))
        value = buildZeros(builder, op->getLoc(),
                           cast<RankedTensorType>(value.getType()));
    }
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    // The terms may cancel, so neither is rounded before they meet.
    widenToF32(copy, /*withOperands=*/true);
    const Factor *factor =
        graph.findFactor(op, first->getOperandNumber(), result.dim);
    result = {copy->getResult(0), factor ? factor->resultDims.front() : 0};
  }
  return results;
}

static void distribute(ArrayRef<Operation *> ops, SplitGraph &graph,
                       const Parts &parts) {
  Operation *sum = ops.front();
  DenseMap<Value, Terms> terms;
  for (auto [term, value] :
       llvm::zip_equal(terms[sum->getResult(0)], sum->getOperands()))
    term = {value, findBestDim(value, parts)};
  for (Operation *op : ops.drop_front()) {
    Terms results = distributeOver(op, terms, graph, parts);
    Value whole = op->getResult(0);
    if (graph.getNode(op).isVirtual) {
      terms[whole] = results;
      continue;
    }
    OpBuilder builder(op);
    Value total = buildStableHLOOp(builder, op->getLoc(), "add",
                                   {results[0].value, results[1].value},
                                   results[0].value.getType());
    whole.replaceAllUsesWith(getStableHLOChunkModel().buildConvert(
        builder, op->getLoc(), total, whole.getType()));
  }
  for (Operation *op : llvm::reverse(ops))
    graph.erase(op);
}

bool ebb::distributeSums(SplitGraph &graph) {
  if (!graph.findSink())
    return false;
  Parts parts;
  SmallVector<Operation *> sums;
  for (Operation &op : graph.getBlock()) {
    const SplitGraph::Node &node = graph.getNode(&op);
    if (!node.isHeavy)
      continue;
    addParts(&op, graph, parts);
    if (isStableHLOOp(&op, "add") && node.isRepeatable && !isInTie(&op) &&
        cutsWorseThanItsTerms(&op, graph, parts))
      sums.push_back(&op);
  }

  bool changed = false;
  for (Operation *sum : sums) {
    // An earlier sum may have taken this one with it.
    if (!graph.isOriginal(sum))
      continue;
    if (SmallVector<Operation *> ops = findLinearReaders(sum, graph);
        !ops.empty()) {
      distribute(ops, graph, parts);
      changed = true;
    }
  }
  return changed;
}
