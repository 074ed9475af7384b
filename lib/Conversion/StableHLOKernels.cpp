//===- StableHLOKernels.cpp - Ops with loops of their own -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Emitters.h"

#include "Conversion/Geometry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

/// Reads an element of each source, as the type of the matching result of `op`:
/// a reduction may sum in a wider type than its operands have.
static Scalars readAll(KernelBuilder &b, Operation *op, ValueRange sources,
                       const Index &index) {
  Scalars scalars;
  for (auto [source, result] : llvm::zip_equal(sources, op->getResults()))
    scalars.push_back(emitConversion(b, b.read(source, index),
                                     getElementType(source),
                                     getElementType(result)));
  return scalars;
}

static Scalars combine(KernelBuilder &b, Region &region, ValueRange lhs,
                       ValueRange rhs) {
  return b.apply(region.front(),
                 llvm::to_vector(llvm::concat<Value>(lhs, rhs)));
}

static void storeAll(KernelBuilder &b, Operation *op, ValueRange scalars,
                     const Index &index) {
  for (auto [scalar, result] : llvm::zip_equal(scalars, op->getResults()))
    b.store(scalar, result, index);
}

static Scalars loadAll(KernelBuilder &b, Operation *op, const Index &index) {
  return llvm::map_to_vector<2>(
      op->getResults(), [&](Value result) { return b.load(result, index); });
}

static void emitReduce(KernelBuilder &b, Operation *op) {
  ValueRange inputs = op->getOperands().take_front(op->getNumResults());
  ValueRange starts = op->getOperands().take_back(op->getNumResults());
  SmallVector<int64_t> dims(getDims(op, "dimensions"));
  llvm::sort(dims);
  Shape shape = getShape(inputs.front());
  auto locate = [&](unsigned, const Index &index) {
    return pick(index, getOtherDims(shape.size(), dims));
  };
  auto start = [&](const Index &) { return readAll(b, op, starts, {}); };
  auto read = [&](const Index &index) { return readAll(b, op, inputs, index); };
  auto merge = [&](ValueRange lhs, ValueRange rhs) {
    return combine(b, op->getRegion(0), lhs, rhs);
  };
  auto step = [&](const Index &index, ValueRange sofar) {
    return merge(sofar, read(index));
  };
  Reduction reduction = {op, shape, dims, locate, start, step};
  if (!emitBlockReduction(b, reduction, read, merge))
    emitReduction(b, reduction);
}

static SmallVector<int64_t> getTapShape(ArrayRef<EbbWindow> windows) {
  return llvm::map_to_vector(
      windows, [](const EbbWindow &window) { return window.tapExtent; });
}

static void emitReduceWindow(KernelBuilder &b, Operation *op) {
  std::optional<Windows> windows = getPoolingWindows(b, op, op->getResult(0));
  if (!windows)
    return;
  ValueRange inputs = op->getOperands().take_front(op->getNumResults());
  SmallVector<int64_t> taps = getTapShape(*windows);
  auto cost = static_cast<double>(getNumElements(taps));
  b.forEachInParallel(
      getShape(op->getResult(0)), cost, [&](const Index &index) {
        Scalars starts = readAll(
            b, op, op->getOperands().take_back(op->getNumResults()), {});
        auto step = [&](const Index &tap, ValueRange sofar) {
          auto found = locateTap(b, *windows, index, tap);
          return b.buildIf(
              found.second,
              [&] {
                return combine(b, op->getRegion(0), sofar,
                               readAll(b, op, inputs, found.first));
              },
              [&] { return Scalars(sofar); });
        };
        storeAll(b, op, b.fold(taps, starts, step), index);
      });
}

static void emitSelectAndScatter(KernelBuilder &b, Operation *op) {
  Value operand = op->getOperand(0), source = op->getOperand(1);
  Value result = op->getResult(0);
  std::optional<Windows> windows = getPoolingWindows(b, op, source);
  if (!windows)
    return;
  auto start = [&](const Index &index) {
    storeAll(b, op, readAll(b, op, op->getOperand(2), {}), index);
  };
  auto scatter = [&](const Index &window) {
    // Whether there is a pick yet, its value, and its position.
    Scalars none = {b.getNumber(b.getI1Type(), 0),
                    b.getNumber(getScalarType(operand), 0)};
    none.append(windows->size(), b.getIndex(0));
    auto step = [&](const Index &tap, ValueRange sofar) {
      auto found = locateTap(b, *windows, window, tap);
      auto challenge = [&] {
        Scalars next = {b.getNumber(b.getI1Type(), 1),
                        b.read(operand, found.first)};
        next.append(found.first);
        Value stays = arith::AndIOp::create(
            b, sofar[0], combine(b, op->getRegion(0), sofar[1], next[1])[0]);
        for (auto [scalar, old] : llvm::zip_equal(next, sofar))
          scalar = arith::SelectOp::create(b, stays, old, scalar);
        return next;
      };
      return b.buildIf(found.second, challenge, [&] { return Scalars(sofar); });
    };
    Scalars picked = b.fold(getTapShape(*windows), none, step);
    b.buildWhen(picked[0], [&] {
      Index index(picked.begin() + 2, picked.end());
      Scalars update = readAll(b, op, source, window);
      storeAll(b, op,
               combine(b, op->getRegion(1), loadAll(b, op, index), update),
               index);
    });
  };
  SmallVector<int64_t> unpooledDims;
  for (auto [dim, window] : llvm::enumerate(*windows))
    if (window.tapExtent == 1 && window.stride == 1 && window.padding == 0 &&
        window.inputDilation == 1 && window.inputExtent == window.resultExtent)
      unpooledDims.push_back(dim);
  b.forEachSlice(getShape(result), unpooledDims,
                 [&](KernelBuilder::SliceLoop loop) {
                   loop(getShape(result), start);
                   loop(getShape(source), scatter);
                 });
}

static void emitScatter(KernelBuilder &b, Operation *op) {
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
  auto apply = [&](const Index &position) {
    auto found = windows->locate(b, position);
    b.buildWhen(found.second, [&] {
      Scalars update = readAll(b, op, updates, position);
      storeAll(
          b, op,
          combine(b, op->getRegion(0), loadAll(b, op, found.first), update),
          found.first);
    });
  };
  // Updates that can meet stay in order, on one thread.
  Shape shape = getShape(updates.back());
  b.forEachSlice(shape, windows->getSeparateDims(),
                 [&](KernelBuilder::SliceLoop loop) { loop(shape, apply); });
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

/// A bitonic network, which takes n log^2 n steps whatever the comparator does.
/// The scratch holds where each element came from, to keep equal ones in order.
static void emitSort(KernelBuilder &b, Operation *op) {
  Shape shape = getShape(op->getResult(0));
  auto given = op->getAttrOfType<IntegerAttr>("dimension");
  size_t dim = ((given ? given.getInt() : -1) + shape.size()) % shape.size();
  int64_t length = shape[dim];
  SmallVector<int64_t> rows(shape);
  rows[dim] = 1;
  Value scratch = b.getAddress(*b.getAssignment().getLaunch(op).workspace);
  Type i64 = b.getI64Type();
  auto getOrigin = [&](Value position) -> Value {
    return LLVM::GEPOp::create(b, scratch.getType(), i64, scratch, position);
  };
  auto isLess = [&](ValueRange lhs, ValueRange rhs) {
    Scalars arguments;
    for (auto [left, right] : llvm::zip_equal(lhs, rhs))
      arguments.append({left, right});
    return b.apply(op->getRegion(0).front(), arguments)[0];
  };
  auto order = [&](const Index &row, Value low, Value high) {
    Index lowIndex = row, highIndex = row;
    lowIndex[dim] = low;
    highIndex[dim] = high;
    Scalars first = loadAll(b, op, lowIndex),
            second = loadAll(b, op, highIndex);
    Value firstOrigin = LLVM::LoadOp::create(b, i64, getOrigin(low));
    Value secondOrigin = LLVM::LoadOp::create(b, i64, getOrigin(high));
    Value cameLater = arith::CmpIOp::create(b, arith::CmpIPredicate::sgt,
                                            firstOrigin, secondOrigin);
    Value isSorted = isLess(first, second), isReversed = isLess(second, first);
    Value isTie = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, isSorted,
                                        isReversed);
    b.buildWhen(arith::SelectOp::create(b, isTie, cameLater, isReversed), [&] {
      storeAll(b, op, second, lowIndex);
      storeAll(b, op, first, highIndex);
      LLVM::StoreOp::create(b, secondOrigin, getOrigin(low));
      LLVM::StoreOp::create(b, firstOrigin, getOrigin(high));
    });
  };
  b.forEach(rows, [&](const Index &row) {
    b.forEach(length, [&](const Index &position) {
      LLVM::StoreOp::create(b, position[0], getOrigin(position[0]));
    });
    // Each level merges runs of 2^level: by mirror images first, and then over
    // distances that halve.
    b.forEach(llvm::Log2_64_Ceil(length), [&](const Index &level) {
      Value run = arith::ShLIOp::create(b, b.getIndex(1), level[0]);
      Value mirror = b.add(b.multiply(run, 2), -1);
      Value end = b.add(level[0], 1);
      b.buildLoop(b.getIndex(0), end, mirror, [&](Value pass, ValueRange mask) {
        b.forEach(length, [&](const Index &low) {
          Value high = arith::XOrIOp::create(b, low[0], mask[0]);
          Value isFirst =
              arith::CmpIOp::create(b, arith::CmpIPredicate::slt, low[0], high);
          b.buildWhen(b.isWithin(high, length, isFirst),
                      [&] { order(row, low[0], high); });
        });
        return Scalars{arith::ShRUIOp::create(b, run, b.add(pass, 1))};
      });
    });
  });
}

/// Products are summed in 32 bits at least, as accelerators do.
static Type getSumType(Operation *op) {
  Type type = getElementType(op->getResult(0));
  return type.isF16() || type.isBF16() ? Float32Type::get(type.getContext())
                                       : type;
}

static Value startSum(KernelBuilder &b, Operation *op) {
  return emitConversion(b, b.getIndex(0), b.getI64Type(), getSumType(op));
}

static Value addProduct(KernelBuilder &b, Operation *op, Value sum,
                        const Index &lhs, const Index &rhs) {
  auto readFactor = [&](Value source, const Index &index) {
    return emitConversion(b, b.read(source, index), getElementType(source),
                          getSumType(op));
  };
  Value left = readFactor(op->getOperand(0), lhs);
  return emitMultiplyAdd(b, sum, left, readFactor(op->getOperand(1), rhs));
}

static void storeSum(KernelBuilder &b, Operation *op, Value sum,
                     const Index &index) {
  Value result = op->getResult(0);
  b.store(emitConversion(b, sum, getSumType(op), getElementType(result)),
          result, index);
}

/// For the products that the matrix library does not take.
static void emitDotGeneral(KernelBuilder &b, Operation *op) {
  DotDims dims(op);
  auto depths = pick(getShape(op->getOperand(0)), dims.contracted[0]);
  auto cost = static_cast<double>(getNumElements(depths));
  b.forEachInParallel(
      getShape(op->getResult(0)), cost, [&](const Index &index) {
        auto step = [&](const Index &depth, ValueRange sum) {
          Index sides[2];
          const Value *next = index.begin() + dims.batch[0].size();
          for (auto [side, source] : llvm::enumerate(sides)) {
            source.resize(getShape(op->getOperand(side)).size());
            for (auto [dim, position] : llvm::zip(dims.batch[side], index))
              source[dim] = position;
            for (auto [dim, position] : llvm::zip(dims.contracted[side], depth))
              source[dim] = position;
            for (int64_t dim : dims.kept[side])
              source[dim] = *next++;
          }
          return Scalars{addProduct(b, op, sum[0], sides[0], sides[1])};
        };
        storeSum(b, op, b.fold(depths, startSum(b, op), step)[0], index);
      });
}

/// Likewise for convolutions.
static void emitConvolution(KernelBuilder &b, Operation *op) {
  std::optional<EbbConvolution> conv = getConvolution(op);
  if (!conv) {
    b.refuse(op, "has a window or groups that do not match its types");
    return;
  }
  ArrayRef<EbbWindow> windows(conv->windows, conv->numWindows);
  SmallVector<int64_t> outer = {conv->groups.extent, conv->batch.extent,
                                conv->resultFeatures.extent};
  for (const EbbWindow &window : windows)
    outer.push_back(window.resultExtent);
  SmallVector<int64_t> inner = getTapShape(windows);
  inner.push_back(conv->inputFeatures.extent);
  auto unflatten = [&](Value offset, Value source) {
    int64_t count = getNumElements(getShape(source));
    return count == 0 ? Index() : b.reshape({offset}, count, getShape(source));
  };

  auto cost = static_cast<double>(getNumElements(inner));
  b.forEachInParallel(outer, cost, [&](const Index &index) {
    Value input = b.getIndex(0), filter = input, result = input;
    for (auto [loop, position] : llvm::zip(
             ArrayRef({conv->groups, conv->batch, conv->resultFeatures}).vec(),
             index)) {
      input = b.add(input, b.multiply(position, loop.lhs));
      filter = b.add(filter, b.multiply(position, loop.rhs));
      result = b.add(result, b.multiply(position, loop.result));
    }
    Index spot(index.begin() + 3, index.end());
    for (auto [window, position] : llvm::zip_equal(windows, spot))
      result = b.add(result, b.multiply(position, window.resultStep));

    auto step = [&](const Index &depth, ValueRange sum) {
      auto found =
          locateTap(b, windows, spot, Index(depth.begin(), depth.end() - 1));
      Value lhs =
          b.add(input, b.multiply(depth.back(), conv->inputFeatures.lhs));
      Value rhs =
          b.add(filter, b.multiply(depth.back(), conv->inputFeatures.rhs));
      for (auto [window, position, tap] :
           llvm::zip(windows, found.first, depth)) {
        lhs = b.add(lhs, b.multiply(position, window.inputStep));
        Value own = window.isReversed
                        ? b.add(b.multiply(tap, -1), window.tapExtent - 1)
                        : tap;
        rhs = b.add(rhs, b.multiply(own, window.tapStep));
      }
      return b.buildIf(
          found.second,
          [&] {
            return Scalars{addProduct(b, op, sum[0],
                                      unflatten(lhs, op->getOperand(0)),
                                      unflatten(rhs, op->getOperand(1)))};
          },
          [&] { return Scalars(sum); });
    };
    Value sum = b.fold(inner, startSum(b, op), step)[0];
    storeSum(b, op, sum, unflatten(result, op->getResult(0)));
  });
}

bool ebb::emitStableHLOKernel(KernelBuilder &b, Operation *op) {
  using Emitter = void (*)(KernelBuilder &, Operation *);
  auto *emit =
      llvm::StringSwitch<Emitter>(op->getName().getStringRef())
          .Case("stablehlo.convolution", emitConvolution)
          .Case("stablehlo.dot_general", emitDotGeneral)
          .Case("stablehlo.dynamic_update_slice", emitDynamicUpdateSlice)
          .Case("stablehlo.reduce", emitReduce)
          .Case("stablehlo.reduce_window", emitReduceWindow)
          .Case("stablehlo.scatter", emitScatter)
          .Case("stablehlo.select_and_scatter", emitSelectAndScatter)
          .Case("stablehlo.sort", emitSort)
          .Default(nullptr);
  if (emit)
    emit(b, op);
  return emit;
}
