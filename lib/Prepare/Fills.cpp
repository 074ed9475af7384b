//===- Fills.cpp - Gives each reader its own fill -------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/Fills.h"

#include "Analysis/Fusion.h"
#include "Model/Sizes.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::ebb;

/// Whether a few cheap ops compute `value` from scalar constants alone.
static bool isFill(Value value, const CallContexts &contexts, unsigned depth) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumResults() != 1)
    return false;
  OpTraits traits = getTraits(op);
  if (traits.kind == OpKind::Splat || traits.kind == OpKind::Placeholder)
    return op->getNumOperands() == 0;
  bool isCheap = traits.kind == OpKind::Kernel
                     ? traits.control == Control::Parallel &&
                           getInPlaceOperand(cast<OpResult>(value)) &&
                           OpModel::get(op).getWork(op).otherFlops == 0 &&
                           OpModel::get(op).getWork(op).matrixFlops == 0
                     : traits.kind != OpKind::FusionRoot;
  return isCheap && depth > 0 && op->getNumOperands() > 0 &&
         op->getNumOperands() <= 3 &&
         contexts.getMobility(op) == Mobility::Repeatable &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isFill(operand, contexts, depth - 1);
         });
}

static Value rebuild(OpBuilder &builder, Value value) {
  Operation *op = value.getDefiningOp();
  if (getTraits(op).kind == OpKind::Splat) {
    Value rebuilt = OpModel::get(op).buildFromScalar(builder, op);
    return rebuilt ? rebuilt : value;
  }
  IRMapping mapping;
  for (Value operand : op->getOperands())
    mapping.map(operand, rebuild(builder, operand));
  return builder.clone(*op, mapping)->getResult(0);
}

void ebb::unshareFills(const CallContexts &contexts) {
  SmallVector<OpOperand *> readers;
  for (const Computation &computation : contexts.getPlannable())
    for (Operation &op : *computation.block)
      for (OpOperand &operand : op.getOpOperands())
        if (countElements(operand.get()) > 1 &&
            isFill(operand.get(), contexts, 4) && needsBuffer(operand) &&
            operand.get().getParentBlock() == op.getBlock())
          readers.push_back(&operand);

  llvm::SetVector<Operation *> unused;
  for (OpOperand *reader : readers) {
    unused.insert(reader->get().getDefiningOp());
    OpBuilder builder(reader->getOwner());
    reader->set(rebuild(builder, reader->get()));
  }
  while (!unused.empty()) {
    Operation *op = unused.pop_back_val();
    if (!op->use_empty())
      continue;
    for (Value operand : op->getOperands())
      unused.insert(operand.getDefiningOp());
    op->erase();
  }
}
