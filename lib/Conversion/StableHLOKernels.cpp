//===- StableHLOKernels.cpp - Ops with loops of their own -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/StableHLOKernels.h"

#include "Model/CustomCalls.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

Scalars ebb::readAll(KernelBuilder &b, Operation *op, ValueRange sources,
                     const Index &index) {
  Scalars scalars;
  for (auto [source, result] : llvm::zip(sources, op->getResults()))
    scalars.push_back(emitConversion(b, b.read(source, index),
                                     getElementType(source),
                                     getElementType(result)));
  return scalars;
}

Scalars ebb::loadAll(KernelBuilder &b, Operation *op, const Index &index) {
  return llvm::map_to_vector<2>(
      op->getResults(), [&](Value result) { return b.load(result, index); });
}

void ebb::storeAll(KernelBuilder &b, ValueRange results, ValueRange scalars,
                   const Index &index) {
  for (auto [scalar, result] : llvm::zip_equal(scalars, results))
    b.store(scalar, result, index);
}

SmallVector<Type> ebb::getElementTypes(ValueRange values) {
  return llvm::map_to_vector(values, getElementType);
}

static void emitDynamicUpdateSlice(KernelBuilder &b, Operation *op) {
  Value update = op->getOperand(1), result = op->getResult(0);
  Index starts;
  for (auto [start, whole, part] :
       llvm::zip_equal(op->getOperands().drop_front(2), getShape(result),
                       getShape(update))) {
    if (!isa<IntegerType>(getElementType(start))) {
      b.refuse(op, "needs integers to start at");
      return;
    }
    starts.push_back(b.clamp(b.readIndex(start), whole - part));
  }
  b.forEachInParallel(getShape(update), 1, [&](const Index &position) {
    Index index;
    for (auto [start, offset] : llvm::zip_equal(starts, position))
      index.push_back(b.add(start, offset));
    b.store(b.read(update, position), result, index);
  });
}

using Emitter = void (*)(KernelBuilder &, Operation *);

static Emitter findEmitter(Operation *op) {
  StringRef target = getCustomCallTarget(op);
  if (target == "ApproxTopK")
    return emitApproxTopK;
  if (target == "mhlo.topk")
    return emitTopK;
  return llvm::StringSwitch<Emitter>(op->getName().getStringRef())
      .Case("chlo.ragged_dot", emitRaggedDot)
      .Case("chlo.scan", emitScan)
      .Case("chlo.top_k", emitTopK)
      .Case("stablehlo.convolution", emitConvolution)
      .Case("stablehlo.dot_general", emitDotGeneral)
      .Case("stablehlo.dynamic_update_slice", emitDynamicUpdateSlice)
      .Case("stablehlo.reduce", emitReduce)
      .Case("stablehlo.reduce_window", emitReduceWindow)
      .Case("stablehlo.rng_bit_generator", emitRandomBits)
      .Case("stablehlo.scatter", emitScatter)
      .Case("stablehlo.select_and_scatter", emitSelectAndScatter)
      .Case("stablehlo.sort", emitSort)
      .Default(nullptr);
}

bool ebb::isRunnableCustomCall(Operation *op) {
  return !getCustomCallTarget(op).empty() && op->getNumResults() > 0 &&
         (findEmitter(op) || isElementwiseCustomCall(op));
}

bool ebb::emitStableHLOKernel(KernelBuilder &b, Operation *op) {
  Emitter emit = findEmitter(op);
  if (emit)
    emit(b, op);
  return emit;
}
