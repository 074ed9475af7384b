//===- Scatters.cpp - Scatters into what is added -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/Scatters.h"

#include "Model/Attributes.h"
#include "Model/Indexing.h"
#include "Model/Linearity.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

/// Whether `op` adds one slice into zeros for each entry of a batch.
static bool addsOnceToZeros(Operation *op) {
  if (!op || !isStableHLOOp(op, "scatter") || op->getNumResults() != 1 ||
      !op->hasOneUse() || !hasOnlyLabels(op) || !isSumFromZero(op))
    return false;
  Indexing indexing(op);
  double entries = 1;
  for (int dimension : indexing.batchOfIndices)
    entries *= getExtent(indexing.indices, dimension);
  return countElements(indexing.indices) ==
         entries * getExtent(indexing.indices, indexing.indexVector);
}

void ebb::foldAddsIntoScatters(const CallContexts &contexts) {
  for (const Computation &computation : contexts.getPlannable()) {
    for (Operation &op : llvm::make_early_inc_range(*computation.block)) {
      if (!isStableHLOOp(&op, "add") || !hasOnlyLabels(&op))
        continue;
      for (unsigned index : {0, 1}) {
        Operation *scatter = op.getOperand(index).getDefiningOp();
        if (!addsOnceToZeros(scatter) || scatter->getBlock() != op.getBlock() ||
            scatter->getResultTypes() != op.getResultTypes() ||
            op.getOperand(0).getType() != op.getOperand(1).getType())
          continue;
        scatter->moveBefore(&op);
        scatter->setOperand(0, op.getOperand(1 - index));
        op.replaceAllUsesWith(scatter);
        op.erase();
        break;
      }
    }
  }
}
