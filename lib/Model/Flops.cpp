//===- Flops.cpp - The arithmetic of StableHLO ops ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Flops.h"

#include "Model/CustomCalls.h"
#include "Model/Sizes.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

static double getMatrixFlops(Operation *op) {
  double depth = 0;
  if (isStableHLOOp(op, "dot_general"))
    depth = getContractedElements(op);
  else if (isStableHLOOp(op, "convolution") ||
           isStableHLOOp(op, "dynamic_conv"))
    depth = getWindowElements(op);
  else if (isStableHLOOp(op, "dot") ||
           op->getName().getStringRef() == "chlo.ragged_dot")
    depth = getExtent(op->getOperand(0), -1);
  else if (isStableHLOOp(op, "custom_call"))
    return getCustomCallFlops(op);
  return depth == 0 ? 0 : 2 * depth * countElements(op->getResult(0));
}

/// Returns the flops of LAPACK's routine in `name` on a square matrix, over the
/// cube of its order. Those with vectors iterate, so their counts are typical.
static double getCubicFactor(StringRef name) {
  static constexpr std::pair<StringLiteral, double> kFactors[] = {
      {"potrf", 1.0 / 3},  {"getrf", 2.0 / 3}, {"geqrf", 4.0 / 3},
      {"geqp3", 4.0 / 3},  {"orgqr", 4.0 / 3}, {"ungqr", 4.0 / 3},
      {"Qr", 4.0 / 3},     {"sytrd", 4.0 / 3}, {"hetrd", 4.0 / 3},
      {"gehrd", 10.0 / 3}, {"syev", 9},        {"heev", 9},
      {"Eigh", 9},         {"gesdd", 21},      {"gesvd", 21},
      {"geev", 25},        {"gees", 25}};
  for (auto [routine, factor] : kFactors)
    if (name.contains(routine))
      return factor;
  return 0;
}

static double getOtherFlops(Operation *op) {
  if (op->getNumOperands() == 0 || op->getNumResults() == 0)
    return 0;
  Value first = op->getOperand(0), result = op->getResult(0);
  StringRef target = getCustomCallTarget(op);
  double elements = countElements(first);
  if (isStableHLOOp(op, "fft")) {
    double length = 1;
    if (auto extents = op->getAttrOfType<DenseI64ArrayAttr>("fft_length"))
      for (int64_t extent : extents.asArrayRef())
        length *= static_cast<double>(extent);
    // A transform of real numbers has half as many complex ones.
    return 5 * std::min(elements, countElements(result)) *
           std::log2(std::max(length, 1.0));
  }
  if (isStableHLOOp(op, "sort")) {
    // A GPU sorts by a network, in which each element meets this many others.
    auto dim = op->getAttrOfType<IntegerAttr>("dimension");
    double bits = std::log2(getExtent(first, dim ? dim.getInt() : -1) + 1);
    return elements * op->getNumOperands() * bits * (bits + 1) / 2;
  }

  double factor = isStableHLOOp(op, "cholesky") ? getCubicFactor("potrf")
                                                : getCubicFactor(target);
  if (isa<ComplexType>(getElementTypeOrSelf(first)))
    elements *= 4;
  if (isStableHLOOp(op, "triangular_solve") || target.contains("trsm"))
    return elements * countElements(result) /
           std::max(countElements(first), 1.0) * getExtent(first, -1);
  return factor * elements *
         std::min(getExtent(first, -1), getExtent(first, -2));
}

Work ebb::getKernelWork(Operation *op) {
  return {getMatrixFlops(op), getOtherFlops(op)};
}
