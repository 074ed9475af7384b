//===- Emitters.cpp - Code that several dialects share --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Emitters.h"

#include "Analysis/Describe.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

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
static Value readJoined(KernelBuilder &b, ValueRange operands, size_t dim,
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
      [&] { return Scalars{readJoined(b, front, dim, index)}; },
      [&] {
        return Scalars{
            readJoined(b, operands.drop_front(front.size()), dim, behind)};
      })[0];
}

Value ebb::emitConcatenation(KernelBuilder &b, Operation *op, size_t dim,
                             const Index &index) {
  return readJoined(b, op->getOperands(), dim, index);
}

void ebb::emitReduction(KernelBuilder &b, const Reduction &reduction) {
  // A shorter sum gains nothing from vectors, so it keeps the order that
  // interpreters use.
  constexpr int64_t kLeastToReorder = 32, kLeastRow = 8;
  Shape shape = reduction.shape, reducedDims = reduction.reducedDims;
  SmallVector<int64_t> keptDims = getOtherDims(shape.size(), reducedDims);
  auto keptShape = pick(shape, keptDims);
  auto reducedShape = pick(shape, reducedDims);
  int64_t length = getNumElements(reducedShape);
  auto merge = [&](const Index &kept, const Index &reduced = {}) {
    Index index(shape.size(), b.getIndex(0));
    for (auto [dim, position] : llvm::zip(keptDims, kept))
      index[dim] = position;
    for (auto [dim, position] : llvm::zip(reducedDims, reduced))
      index[dim] = position;
    return index;
  };
  auto store = [&](ValueRange scalars, const Index &index) {
    for (auto [result, scalar] :
         llvm::zip_equal(reduction.op->getOpResults(), scalars))
      b.store(scalar, result,
              reduction.locate(result.getResultNumber(), index));
  };

  // The innermost loop should be the one that walks through memory. If that
  // dimension is kept, a row of the result takes in one row after the other.
  auto cost = static_cast<double>(length + 1);
  if (!b.getGrid() && length > 1 && !keptDims.empty() &&
      keptDims.back() > reducedDims.back() && keptShape.back() >= kLeastRow) {
    b.forEachRowInParallel(keptShape, cost, [&](KernelBuilder::RowLoop row) {
      row([&](const Index &kept) {
        store(reduction.start(merge(kept)), merge(kept));
      });
      b.forEach(reducedShape, [&](const Index &reduced) {
        row([&](const Index &kept) {
          Index index = merge(kept, reduced);
          Scalars sofar;
          for (OpResult result : reduction.op->getResults())
            sofar.push_back(b.load(
                result, reduction.locate(result.getResultNumber(), index)));
          store(reduction.step(index, sofar), index);
        });
      });
    });
    return;
  }

  b.forEachInParallel(keptShape, cost, [&](const Index &kept) {
    Scalars totals =
        b.fold(reducedShape, reduction.start(merge(kept)),
               [&](const Index &reduced, ValueRange sofar) {
                 Scalars next = reduction.step(merge(kept, reduced), sofar);
                 for (Value scalar : next)
                   if (auto sum = scalar.getDefiningOp<arith::AddFOp>();
                       sum && length >= kLeastToReorder)
                     sum.setFastmath(sum.getFastmath() |
                                     arith::FastMathFlags::reassoc);
                 return next;
               });
    store(totals, merge(kept));
  });
}
