//===- StableHLOScatters.cpp - Updates at computed positions --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/StableHLOKernels.h"

#include "Conversion/Accumulator.h"
#include "Conversion/Geometry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// A total for each element of the results of an op. They are the results
/// themselves, unless those are narrow floats that several updates can reach.
/// For those the model gives the op a scratch, with an `f32` for each.
class Totals {
public:
  Totals(KernelBuilder &b, Operation *op, Block &body)
      : b(b), op(op), accumulator(b, &body, getElementTypes(op->getResults()),
                                  Precision::Single) {
    if (OpModel::get(op).getLibraryScratch(op) > 0 &&
        accumulator.getTotalTypes().front().isF32())
      scratch = b.getScratch(op);
  }

  bool areInScratch() const { return scratch != nullptr; }

  void start(ValueRange element, const Index &index) {
    store(accumulator.start(element), index);
  }
  void add(ValueRange element, const Index &index) {
    store(accumulator.add(load(index), element), index);
  }
  /// Moves a total from the scratch to the result.
  void finish(const Index &index) {
    storeAll(b, op->getResults(), accumulator.finish(load(index)), index);
  }

private:
  Value locate(const Index &index) {
    Shape shape = getShape(op->getResult(0));
    return LLVM::GEPOp::create(
        b, scratch.getType(), b.getF32Type(), scratch,
        b.reshape(index, shape, getNumElements(shape))[0]);
  }
  Scalars load(const Index &index) {
    if (scratch)
      return {LLVM::LoadOp::create(b, b.getF32Type(), locate(index))};
    return accumulator.start(loadAll(b, op, index));
  }
  void store(ValueRange total, const Index &index) {
    if (scratch)
      LLVM::StoreOp::create(b, total[0], locate(index));
    else
      storeAll(b, op->getResults(), accumulator.finish(total), index);
  }

  KernelBuilder &b;
  Operation *op;
  Accumulator accumulator;
  Value scratch;
};
} // namespace

void ebb::emitSelectAndScatter(KernelBuilder &b, Operation *op) {
  Value operand = op->getOperand(0), source = op->getOperand(1);
  Value result = op->getResult(0);
  std::optional<Windows> windows = getPoolingWindows(b, op, source);
  if (!windows)
    return;
  Totals totals(b, op, op->getRegion(1).front());
  auto start = [&](const Index &index) {
    totals.start(readAll(b, op, op->getOperand(2), {}), index);
  };
  auto scatter = [&](const Index &window) {
    // Whether there is a pick yet, its value, and its position.
    Scalars none = {b.getNumber(b.getI1Type(), 0),
                    b.getNumber(getScalarType(operand), 0)};
    none.append(windows->size(), b.getIndex(0));
    auto step = [&](const Index &tap, ValueRange sofar) {
      auto found = locateTap(b, *windows, window, tap);
      auto pickBetter = [&] {
        Scalars next = {b.getNumber(b.getI1Type(), 1),
                        b.read(operand, found.first)};
        next.append(found.first);
        Value stays = arith::AndIOp::create(
            b, sofar[0],
            b.apply(op->getRegion(0).front(), {sofar[1], next[1]})[0]);
        for (auto [scalar, old] : llvm::zip_equal(next, sofar))
          scalar = arith::SelectOp::create(b, stays, old, scalar);
        return next;
      };
      return b.buildIf(found.second, pickBetter,
                       [&] { return Scalars(sofar); });
    };
    Scalars picked = b.fold(getTapShape(*windows), none, step);
    b.buildWhen(picked[0], [&] {
      Index index(picked.begin() + 2, picked.end());
      totals.add(readAll(b, op, source, window), index);
    });
  };
  SmallVector<int64_t> unpooledDims;
  for (auto [dim, window] : llvm::enumerate(*windows))
    if (isUnpooled(window))
      unpooledDims.push_back(dim);
  auto scatterSlice = [&](KernelBuilder::SliceLoop loop) {
    loop(getShape(result), start);
    loop(getShape(source), scatter);
    if (totals.areInScratch())
      loop(getShape(result), [&](const Index &index) { totals.finish(index); });
  };
  b.forEachSlice(getShape(result), unpooledDims, scatterSlice);
}

void ebb::emitScatter(KernelBuilder &b, Operation *op) {
  std::optional<IndexedWindows> windows = IndexedWindows::get(b, op);
  ValueRange updates = op->getOperands().take_back(op->getNumResults());
  for (auto [input, update, result] :
       llvm::zip(op->getOperands(), updates, op->getResults()))
    if (input.getType() != result.getType() ||
        getShape(input) != getShape(op->getOperand(0)) ||
        getShape(update) != getShape(updates.back()))
      b.refuse(op, "has types that do not agree");
  if (b.hasFailed())
    return;
  Totals totals(b, op, op->getRegion(0).front());
  Shape shape = getShape(updates.back());
  auto scatterSlice = [&](KernelBuilder::SliceLoop loop) {
    auto forEachUpdate =
        [&](function_ref<void(const Index &, const Index &)> visit) {
          loop(shape, [&](const Index &position) {
            auto found = windows->locate(b, position);
            b.buildWhen(found.second, [&] { visit(position, found.first); });
          });
        };
    // Only what is updated goes to the scratch and back, since the rest of the
    // result may be far more.
    if (totals.areInScratch())
      forEachUpdate([&](const Index &, const Index &target) {
        totals.start(loadAll(b, op, target), target);
      });
    forEachUpdate([&](const Index &position, const Index &target) {
      totals.add(readAll(b, op, updates, position), target);
    });
    if (totals.areInScratch())
      forEachUpdate(
          [&](const Index &, const Index &target) { totals.finish(target); });
  };
  // Updates that may hit the same element stay in order, on one thread.
  b.forEachSlice(shape, windows->getSeparateDims(), scatterSlice);
}
