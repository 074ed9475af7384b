//===- StableHLOReductions.cpp - Reductions, windows and scans ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/StableHLOKernels.h"

#include "Conversion/Accumulator.h"
#include "Conversion/Geometry.h"
#include "Conversion/Reduction.h"

using namespace mlir;
using namespace mlir::ebb;

void ebb::emitReduce(KernelBuilder &b, Operation *op) {
  ValueRange inputs = op->getOperands().take_front(op->getNumResults());
  ValueRange starts = op->getOperands().take_back(op->getNumResults());
  SmallVector<int64_t> dims(getDims(op, "dimensions"));
  llvm::sort(dims);
  Shape shape = getShape(inputs.front());
  Accumulator accumulator(b, &op->getRegion(0).front(),
                          getElementTypes(op->getResults()),
                          getPrecision(getNumElements(pick(shape, dims))));
  auto locate = [&](unsigned, const Index &index) {
    return pick(index, getOtherDims(shape.size(), dims));
  };
  auto start = [&](const Index &) {
    return accumulator.start(readAll(b, op, starts, {}));
  };
  auto read = [&](const Index &index) {
    return accumulator.start(readAll(b, op, inputs, index));
  };
  auto merge = [&](ValueRange lhs, ValueRange rhs) {
    return accumulator.merge(lhs, rhs);
  };
  auto step = [&](const Index &index, ValueRange total) {
    return merge(total, read(index));
  };
  auto finish = [&](ValueRange total) { return accumulator.finish(total); };
  Reduction reduction = {op, shape, dims, locate, start, step, finish};
  SmallVector<Type> totalTypes = accumulator.getTotalTypes();
  if (!emitBlockReduction(b, reduction, totalTypes, read, merge))
    emitReduction(b, reduction, totalTypes);
}

namespace {
/// Totals of ever more elements along one dimension, as in `cumsum`. The first
/// operands of the op are the inputs, and as many results get the totals.
struct Cumulation {
  size_t numInputs, dim;
  bool isReversed;
  /// Whether the body takes the next element before the total.
  bool takesElementFirst;
  /// Both callbacks get the position in the other dimensions.
  function_ref<Scalars(const Index &)> readStart;
  function_ref<void(ValueRange last, const Index &)> storeLast;
};
} // namespace

static void emitCumulation(KernelBuilder &b, Operation *op,
                           const Cumulation &how) {
  ValueRange inputs = op->getOperands().take_front(how.numInputs);
  ValueRange results = op->getResults().take_front(how.numInputs);
  Shape shape = getShape(inputs.front());
  int64_t length = shape[how.dim];
  // XLA rounds each step of a short scan, and StableHLO's tests expect that.
  constexpr int64_t kLongestStepwise = 16;
  Accumulator accumulator(
      b, &op->getRegion(0).front(), getElementTypes(results),
      length <= kLongestStepwise ? Precision::Given : getPrecision(length));
  auto rows = pick(shape, getOtherDims(shape.size(), how.dim));
  b.forEachInParallel(rows, static_cast<double>(length), [&](const Index &row) {
    auto step = [&](const Index &trip, ValueRange sofar) {
      Index index = row;
      index.insert(index.begin() + how.dim,
                   how.isReversed ? b.add(b.multiply(trip[0], -1), length - 1)
                                  : trip[0]);
      Scalars next = accumulator.start(readAll(b, op, inputs, index));
      Scalars total = how.takesElementFirst ? accumulator.merge(next, sofar)
                                            : accumulator.merge(sofar, next);
      storeAll(b, results, accumulator.finish(total), index);
      return total;
    };
    Scalars total = b.fold(length, accumulator.start(how.readStart(row)), step);
    if (how.storeLast)
      how.storeLast(accumulator.finish(total), row);
  });
}

/// Returns the dimension along which each window covers all elements up to its
/// own, or all from its own on, if the windows do nothing else.
static std::optional<size_t> findCumulatedDim(ArrayRef<EbbWindow> windows) {
  const auto *window = llvm::find_if_not(windows, isUnpooled);
  if (window == windows.end() ||
      !std::all_of(window + 1, windows.end(), isUnpooled))
    return std::nullopt;
  int64_t length = window->inputExtent;
  if (window->tapExtent != length || window->resultExtent != length ||
      window->stride != 1 || window->inputDilation != 1 ||
      window->tapDilation != 1 ||
      (window->padding != 0 && window->padding != length - 1))
    return std::nullopt;
  return window - windows.begin();
}

void ebb::emitReduceWindow(KernelBuilder &b, Operation *op) {
  std::optional<Windows> windows = getPoolingWindows(b, op, op->getResult(0));
  if (!windows)
    return;
  ValueRange inputs = op->getOperands().take_front(op->getNumResults());
  auto readStart = [&](const Index &) {
    return readAll(b, op, op->getOperands().take_back(inputs.size()), {});
  };
  // A running total would take quadratic time if computed window by window.
  if (std::optional<size_t> dim = findCumulatedDim(*windows)) {
    bool isReversed = (*windows)[*dim].padding == 0;
    return emitCumulation(
        b, op, {inputs.size(), *dim, isReversed, isReversed, readStart, {}});
  }

  SmallVector<int64_t> taps = getTapShape(*windows);
  Accumulator accumulator(b, &op->getRegion(0).front(),
                          getElementTypes(op->getResults()),
                          getPrecision(getNumElements(taps)));
  auto reduceWindow = [&](const Index &index) {
    auto step = [&](const Index &tap, ValueRange total) {
      auto found = locateTap(b, *windows, index, tap);
      return b.buildIf(
          found.second,
          [&] {
            return accumulator.add(total, readAll(b, op, inputs, found.first));
          },
          [&] { return Scalars(total); });
    };
    Scalars total = b.fold(taps, accumulator.start(readStart(index)), step);
    storeAll(b, op->getResults(), accumulator.finish(total), index);
  };
  b.forEachInParallel(getShape(op->getResult(0)),
                      static_cast<double>(getNumElements(taps)), reduceWindow);
}

/// Whether a `chlo.scan` has a carry for each input, which it also outputs.
static bool isCumulation(KernelBuilder &b, Operation *op, size_t dim) {
  size_t count = op->getNumOperands() / 2;
  Block &body = op->getRegion(0).front();
  ValueRange yielded = body.back().getOperands();
  auto segments = op->getAttrOfType<DenseI32ArrayAttr>("operandSegmentSizes");
  if (count == 0 || segments[0] != segments[1] ||
      op->getOperandTypes() != op->getResultTypes() ||
      !llvm::equal(yielded.take_front(count), yielded.drop_front(count)))
    return false;
  Shape shape = getShape(op->getOperand(0));
  auto slice = pick(shape, getOtherDims(shape.size(), dim));
  auto have = [](ValueRange values, Shape wanted) {
    return llvm::all_of(values,
                        [&](Value value) { return getShape(value) == wanted; });
  };
  return dim < shape.size() &&
         have(op->getOperands().take_front(count), shape) &&
         have(op->getOperands().drop_front(count), slice) &&
         have(body.getArguments(), slice) && have(yielded, slice) &&
         Accumulator::isElementwise(b, body);
}

void ebb::emitScan(KernelBuilder &b, Operation *op) {
  size_t dim = getInt(op, "dimension");
  if (!isCumulation(b, op, dim)) {
    b.refuse(op, "is supported only as a running total, element by element");
    return;
  }
  size_t count = op->getNumOperands() / 2;
  auto reversed = op->getAttrOfType<BoolAttr>("is_reverse");
  auto readStart = [&](const Index &row) {
    return readAll(b, op, op->getOperands().drop_front(count), row);
  };
  auto storeLast = [&](ValueRange last, const Index &row) {
    storeAll(b, op->getResults().drop_front(count), last, row);
  };
  emitCumulation(b, op,
                 {count, dim, reversed && reversed.getValue(),
                  /*takesElementFirst=*/true, readStart, storeLast});
}
