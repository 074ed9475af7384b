//===- Emitters.cpp - Code that several dialects share --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Emitters.h"

#include "Analysis/Describe.h"

using namespace mlir;
using namespace mlir::ebb;

InFlightDiagnostic ebb::emitRefusal(Operation *op) {
  return emitError(getSourceLocation(op->getLoc()))
         << "cannot run '" << op->getName() << "': it ";
}

Attribute ebb::getSplatValue(Operation *op) {
  OpKind kind = getTraits(op).kind;
  if (kind != OpKind::Splat && kind != OpKind::Literal)
    return {};
  Attribute value = op->getAttr("value");
  if (auto splat = dyn_cast_or_null<SplatElementsAttr>(value))
    return splat.getSplatValue<Attribute>();
  return isa_and_nonnull<IntegerAttr, FloatAttr, ArrayAttr>(value)
             ? value
             : Attribute();
}

SmallVector<int64_t> ebb::getOtherDims(size_t rank, Shape dims, Shape more) {
  SmallVector<int64_t> others;
  for (int64_t dim : llvm::seq<int64_t>(rank))
    if (!llvm::is_contained(dims, dim) && !llvm::is_contained(more, dim))
      others.push_back(dim);
  return others;
}

/// Halves the list, so that many operands cost few tests.
Value ebb::emitConcatenation(KernelBuilder &b, ValueRange operands, size_t dim,
                             const Index &index) {
  if (operands.size() == 1)
    return b.read(operands.front(), index);
  ValueRange front = operands.take_front(operands.size() / 2);
  int64_t extent = 0;
  for (Value operand : front)
    extent += getShape(operand)[dim];
  Index behind = index;
  behind[dim] = b.add(index[dim], -extent);
  return b.buildIf(
      b.isWithin(index[dim], extent),
      [&] { return Scalars{emitConcatenation(b, front, dim, index)}; },
      [&] {
        return Scalars{emitConcatenation(b, operands.drop_front(front.size()),
                                         dim, behind)};
      })[0];
}
