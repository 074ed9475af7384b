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
#include "llvm/ADT/SetVector.h"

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

static bool cutsWorseThanItsTerms(Operation *sum, const SplitGraph &graph,
                                  const Parts &parts) {
  auto getMost = [&](Value value) {
    int64_t most = 1;
    for (int dim : llvm::seq(getRank(value)))
      most = std::max(most, parts.lookup({value, dim}));
    return most;
  };
  int64_t most = getMost(sum->getResult(0));
  return graph.getNode(sum).bytes / most > graph.getRecipe().roomBytes / 8 &&
         llvm::all_of(sum->getOperands(),
                      [&](Value term) { return getMost(term) > most; });
}

/// Returns the ops, in order, from `sum` to the first small values. Returns
/// none unless each is linear in all that it reads from the others.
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

  for (Operation *op : llvm::drop_begin(ops)) {
    if (!graph.getNode(op).isRepeatable || isInTie(op))
      return {};
    OpOperand *group = nullptr;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isDistributed(operand.get().getDefiningOp()))
        continue;
      MutableArrayRef<OpOperand> linear = getLinearOperands(operand);
      if (linear.empty() || (group && group != linear.data()))
        return {};
      group = linear.data();
    }
  }
  SmallVector<Operation *> sorted = ops.takeVector();
  llvm::sort(sorted, std::mem_fn(&Operation::isBeforeInBlock));
  return sorted;
}

static void distribute(ArrayRef<Operation *> ops, SplitGraph &graph) {
  Operation *sum = ops.front();
  DenseMap<Value, std::array<Value, 2>> terms;
  terms[sum->getResult(0)] = {sum->getOperand(0), sum->getOperand(1)};
  for (Operation *op : ops.drop_front()) {
    OpBuilder builder(op);
    OpOperand *first = llvm::find_if(op->getOpOperands(), [&](OpOperand &any) {
      return terms.contains(any.get());
    });
    // What else the op adds goes to the first term.
    std::array<SmallVector<Value>, 2> operands = {op->getOperands(),
                                                  op->getOperands()};
    for (OpOperand &operand : getLinearOperands(*first)) {
      unsigned index = operand.getOperandNumber();
      if (auto found = terms.find(operand.get()); found != terms.end())
        std::tie(operands[0][index], operands[1][index]) =
            std::tuple_cat(found->second);
      else
        operands[1][index] =
            buildZeros(builder, op->getLoc(),
                       cast<RankedTensorType>(operand.get().getType()));
    }
    std::array<Value, 2> results;
    for (auto [result, own] : llvm::zip_equal(results, operands)) {
      result = builder.clone(*op)->getResult(0);
      result.getDefiningOp()->setOperands(own);
      // The terms may cancel, so neither is rounded before they meet.
      widenToF32(result.getDefiningOp(), /*withOperands=*/true);
    }
    Value whole = op->getResult(0);
    if (graph.getNode(op).isVirtual) {
      terms[whole] = results;
      continue;
    }
    Value total = buildStableHLOOp(builder, op->getLoc(), "add", results,
                                   results[0].getType());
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
      distribute(ops, graph);
      changed = true;
    }
  }
  return changed;
}
