//===- StableHLOSorting.cpp - Sorting, and the largest few ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/StableHLOKernels.h"

#include "Model/OpModel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::ebb;

/// A bitonic network, which takes n log^2 n steps whatever the comparator does.
/// The scratch holds where each element came from, to keep equal ones in order.
void ebb::emitSort(KernelBuilder &b, Operation *op) {
  Shape shape = getShape(op->getResult(0));
  auto given = op->getAttrOfType<IntegerAttr>("dimension");
  size_t dim = ((given ? given.getInt() : -1) + shape.size()) % shape.size();
  int64_t length = shape[dim];
  SmallVector<int64_t> rows(shape);
  rows[dim] = 1;
  Value scratch = b.getScratch(op);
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
    Value cameLater = emitComparison(b, "gt", firstOrigin, secondOrigin);
    Value isSorted = isLess(first, second), isReversed = isLess(second, first);
    Value isTie = emitComparison(b, "eq", isSorted, isReversed);
    b.buildWhen(arith::SelectOp::create(b, isTie, cameLater, isReversed), [&] {
      storeAll(b, op->getResults(), second, lowIndex);
      storeAll(b, op->getResults(), first, highIndex);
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
          Value isFirst = emitComparison(b, "lt", low[0], high);
          b.buildWhen(b.isWithin(high, length, isFirst),
                      [&] { order(row, low[0], high); });
        });
        return Scalars{arith::ShRUIOp::create(b, run, b.add(pass, 1))};
      });
    });
  });
}

namespace {
/// Whether an entry, which is a value and its position, comes before another.
using Comparator = function_ref<Value(ValueRange, ValueRange)>;

/// A binary heap in one row of the results of an op. Its root is the entry that
/// comes last, so that is the one to drop for a better one.
struct Heap {
  Index locate(Value slot) const {
    Index index = row;
    index[dim] = slot;
    return index;
  }
  Scalars load(Value slot) const { return loadAll(b, op, locate(slot)); }
  void store(ValueRange entry, Value slot) const {
    storeAll(b, op->getResults(), entry, locate(slot));
  }
  /// Puts `entry` into the free slot `hole`, or as far below it as it belongs
  /// among the first `size` slots.
  void siftDown(ValueRange entry, Value hole, Value size) const;

  KernelBuilder &b;
  Operation *op;
  Index row;
  size_t dim;
  Comparator comesFirst;
};
} // namespace

void Heap::siftDown(ValueRange entry, Value hole, Value size) const {
  auto descend = [&](const Index &, ValueRange free) {
    Value left = b.add(b.multiply(free[0], 2), 1);
    auto raiseLaterChild = [&] {
      Value right = arith::MinSIOp::create(b, b.add(left, 1), b.add(size, -1));
      Scalars ofLeft = load(left), ofRight = load(right);
      Value later =
          arith::SelectOp::create(b, comesFirst(ofLeft, ofRight), right, left);
      Scalars child = load(later);
      Value rises = comesFirst(entry, child);
      b.buildWhen(rises, [&] { store(child, free[0]); });
      return Scalars{arith::SelectOp::create(b, rises, later, free[0])};
    };
    return b.buildIf(emitComparison(b, "lt", left, size), raiseLaterChild,
                     [&] { return Scalars(free); });
  };
  int64_t depth = llvm::Log2_64(getShape(op->getResult(0))[dim]);
  store(entry, b.fold(depth, hole, descend)[0]);
}

/// Whether the results of `op` are values of its first operand, and integers,
/// with no more than that operand has along `dim`.
static bool hasSelectionTypes(Operation *op, size_t dim) {
  if (op->getNumOperands() == 0 || op->getNumResults() != 2)
    return false;
  Value input = op->getOperand(0), values = op->getResult(0);
  Shape whole = getShape(input), part = getShape(values);
  SmallVector<int64_t> others = getOtherDims(whole.size(), dim);
  return dim < whole.size() && part.size() == whole.size() &&
         part[dim] <= whole[dim] && pick(part, others) == pick(whole, others) &&
         getShape(op->getResult(1)) == part &&
         getElementType(values) == getElementType(input) &&
         getElementType(op->getResult(1)).isInteger();
}

/// Fills each row of the results with the first k of n entries, in order, in
/// n log k steps and without scratch. Of equal values the earlier comes first.
static void emitSelection(KernelBuilder &b, Operation *op, size_t dim,
                          function_ref<Value(const Index &)> readPosition,
                          Comparator isBetter) {
  auto comesFirst = [&](ValueRange x, ValueRange y) -> Value {
    Value wins = isBetter(x, y), loses = isBetter(y, x);
    Value isTie = emitComparison(b, "eq", wins, loses);
    return arith::SelectOp::create(b, isTie,
                                   emitComparison(b, "lt", x[1], y[1]), wins);
  };
  SmallVector<int64_t> rows(getShape(op->getOperand(0)));
  int64_t length = std::exchange(rows[dim], 1);
  int64_t count = getShape(op->getResult(0))[dim];
  b.forEachInParallel(rows, static_cast<double>(length), [&](const Index &row) {
    Heap heap = {b, op, row, dim, comesFirst};
    auto read = [&](Value position) {
      Index index = heap.locate(position);
      return Scalars{b.read(op->getOperand(0), index), readPosition(index)};
    };
    auto countDown = [&](const Index &trip) {
      return b.add(b.multiply(trip[0], -1), count - 1);
    };
    Value root = b.getIndex(0), size = b.getIndex(count);
    b.forEach(count, [&](const Index &trip) {
      Value slot = countDown(trip);
      heap.siftDown(read(slot), slot, size);
    });
    b.forEach(length - count, [&](const Index &trip) {
      Scalars entry = read(b.add(trip[0], count));
      b.buildWhen(comesFirst(entry, heap.load(root)),
                  [&] { heap.siftDown(entry, root, size); });
    });
    // The heap shrinks, and its root takes the slot that this frees.
    b.forEach(count - 1, [&](const Index &trip) {
      Value last = countDown(trip);
      Scalars entry = heap.load(last);
      heap.store(heap.load(root), last);
      heap.siftDown(entry, root, last);
    });
  });
}

void ebb::emitTopK(KernelBuilder &b, Operation *op) {
  size_t dim = getShape(op->getResult(0)).size() - 1;
  if (!hasSelectionTypes(op, dim)) {
    b.refuse(op, "has types that do not agree");
    return;
  }
  Type type = getElementType(op->getResult(0));
  auto readPosition = [&](const Index &index) {
    return emitConversion(b, index[dim], b.getI64Type(),
                          getElementType(op->getResult(1)));
  };
  auto getKey = [&](Value scalar) {
    return isa<FloatType>(type) ? emitTotalOrderKey(b, scalar) : scalar;
  };
  emitSelection(b, op, dim, readPosition, [&](ValueRange x, ValueRange y) {
    Value left = getKey(x[0]), right = getKey(y[0]);
    return emitComparison(b, "gt", left, right, !isUnsigned(type));
  });
}

/// The exact answer meets any recall that the call asks for.
void ebb::emitApproxTopK(KernelBuilder &b, Operation *op) {
  auto config = op->getAttrOfType<DictionaryAttr>("mhlo.backend_config");
  auto dim = config ? config.getAs<IntegerAttr>("reduction_dim") : nullptr;
  SmallVector<SymbolRefAttr> callees = OpModel::get(op).getCallees(op);
  auto comparator =
      callees.size() == 1
          ? SymbolTable::lookupNearestSymbolFrom<FunctionOpInterface>(
                op, callees.front())
          : nullptr;
  if (!dim || !hasSelectionTypes(op, dim.getValue().getLimitedValue()) ||
      op->getNumOperands() != 4 ||
      getShape(op->getOperand(1)) != getShape(op->getOperand(0)) ||
      getElementType(op->getOperand(1)) != getElementType(op->getResult(1)) ||
      !comparator || comparator.isExternal() ||
      !llvm::equal(comparator.getResultTypes(),
                   TypeRange(RankedTensorType::get({}, b.getI1Type())))) {
    b.refuse(op, "is supported only on values and their positions");
    return;
  }
  emitSelection(
      b, op, dim.getValue().getLimitedValue(),
      [&](const Index &index) { return b.read(op->getOperand(1), index); },
      [&](ValueRange x, ValueRange y) {
        return b.apply(comparator.front(), {x[0], y[0], x[1], y[1]})[0];
      });
}
