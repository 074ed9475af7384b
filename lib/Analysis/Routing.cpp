//===- Routing.cpp - Decisions that steer other values --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Routing.h"

#include "Analysis/Ties.h"
#include "Analysis/ValueSources.h"
#include "Model/DecisionMarks.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::ebb;

/// Follows `indices` back to where floats become discrete, and adds those
/// values to `decisions`.
static void traceIndices(llvm::SetVector<Value> &indices,
                         const CallContexts &contexts,
                         llvm::SetVector<Value> &decisions) {
  for (size_t next = 0; next < indices.size(); ++next) {
    Value index = indices[next];
    if (crossesBlocks(index)) {
      for (ValueSource source : getSources(index, contexts))
        indices.insert(source.value);
      continue;
    }
    if (Value earlier = getForwardedValue(index)) {
      indices.insert(earlier);
      continue;
    }
    Operation *op = index.getDefiningOp();
    if (contexts.getMobility(op) != Mobility::Repeatable ||
        decisions.contains(index))
      continue;
    for (Value operand : op->getOperands()) {
      if (getElementTypeOrSelf(operand).isIntOrIndex())
        indices.insert(operand);
      if (!isFloat(operand) || isReproducible(operand, contexts))
        continue;
      // The index `int(floor(x))` and the weight `x - floor(x)` must agree.
      SmallVector<Value> steps = findSteps(operand, contexts);
      if (steps.empty() || getNumerics(op).test == Test::Compare)
        decisions.insert(index);
      decisions.insert_range(steps);
    }
  }
}

std::vector<SmallVector<Value>>
ebb::findRoutingDecisions(const CallContexts &contexts) {
  llvm::SetVector<Value> decisions, indices;
  for (const Computation &computation : contexts.getPlannable()) {
    for (Operation &op : *computation.block) {
      indices.insert_range(getIndexOperands(&op));
      if (contexts.getMobility(&op) == Mobility::Repeatable && !isTied(&op))
        for (Value result : getUnstableResults(&op))
          if (!result.use_empty())
            decisions.insert(result);
    }
  }
  traceIndices(indices, contexts, decisions);

  llvm::MapVector<Operation *, SmallVector<Value>> byOp;
  for (Value decision : decisions)
    byOp[decision.getDefiningOp()].push_back(decision);
  auto groups = llvm::make_second_range(byOp);
  return {groups.begin(), groups.end()};
}
