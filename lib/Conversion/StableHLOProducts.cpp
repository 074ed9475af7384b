//===- StableHLOProducts.cpp - Products and convolutions as loops ---------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/StableHLOKernels.h"

#include "Conversion/Accumulator.h"
#include "Conversion/Geometry.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// Sums `length` products of the first two operands of an op, for an element of
/// its result. The factors are multiplied in the type of the total.
class SumOfProducts {
public:
  SumOfProducts(KernelBuilder &b, Operation *op, int64_t length)
      : b(b), op(op),
        accumulator(b, /*body=*/nullptr, getElementType(op->getResult(0)),
                    getPrecision(length)),
        type(accumulator.widen(getElementType(op->getResult(0)))) {}

  Scalars start() { return accumulator.start(b.getNumber(dropSign(type), 0)); }

  Scalars add(ValueRange sum, const Index &lhs, const Index &rhs) {
    Value left = readFactor(op->getOperand(0), lhs);
    Value right = readFactor(op->getOperand(1), rhs);
    return accumulator.add(sum, emitArithmetic(b, "multiply", {left, right}));
  }

  void store(ValueRange sum, const Index &index) {
    storeAll(b, op->getResults(), accumulator.finish(sum), index);
  }

private:
  Value readFactor(Value source, const Index &index) {
    return emitConversion(b, b.read(source, index), getElementType(source),
                          type);
  }

  KernelBuilder &b;
  Operation *op;
  Accumulator accumulator;
  Type type;
};
} // namespace

/// Returns where the factors lie, for a position in the batch and the kept
/// dimensions, and one in the contracted ones.
static std::array<Index, 2> locateFactors(Operation *op, const DotDims &dims,
                                          ArrayRef<Value> outer,
                                          const Index &depth) {
  std::array<Index, 2> sides;
  const Value *next = outer.begin() + dims.batch[0].size();
  for (auto [side, source] : llvm::enumerate(sides)) {
    source.resize(getShape(op->getOperand(side)).size());
    assignAt(source, dims.batch[side], outer);
    assignAt(source, dims.contracted[side], depth);
    for (int64_t dim : dims.kept[side])
      source[dim] = *next++;
  }
  return sides;
}

void ebb::emitDotGeneral(KernelBuilder &b, Operation *op) {
  DotDims dims(op);
  auto depths = pick(getShape(op->getOperand(0)), dims.contracted[0]);
  SumOfProducts products(b, op, getNumElements(depths));
  auto cost = static_cast<double>(getNumElements(depths));
  b.forEachInParallel(
      getShape(op->getResult(0)), cost, [&](const Index &index) {
        auto step = [&](const Index &depth, ValueRange sum) {
          auto [lhs, rhs] = locateFactors(op, dims, index, depth);
          return products.add(sum, lhs, rhs);
        };
        products.store(b.fold(depths, products.start(), step), index);
      });
}

/// Whether a `ragged_dot` has one list of group sizes, and either groups of
/// rows that each have their matrix, or of terms that each have their result.
static bool hasRaggedTypes(Operation *op, const DotDims &dims) {
  Shape lhs = getShape(op->getOperand(0)), rhs = getShape(op->getOperand(1));
  Shape groups = getShape(op->getOperand(2));
  auto listsEachOnce = [&](size_t side, Shape more, size_t rank) {
    auto all = llvm::to_vector(llvm::concat<const int64_t>(
        dims.batch[side], dims.contracted[side], dims.kept[side], more));
    llvm::sort(all);
    return llvm::equal(all, llvm::seq<int64_t>(rank));
  };
  if (groups.size() != 1 || !getElementType(op->getOperand(2)).isInteger() ||
      dims.ragged.size() != 1 || !listsEachOnce(0, {}, lhs.size()) ||
      !listsEachOnce(1, dims.grouped, rhs.size()) ||
      pick(lhs, dims.batch[0]) != pick(rhs, dims.batch[1]) ||
      pick(lhs, dims.contracted[0]) != pick(rhs, dims.contracted[1]))
    return false;
  bool groupsTerms = dims.grouped.empty();
  SmallVector<int64_t> result(groupsTerms ? groups : Shape());
  result.append(pick(lhs, dims.batch[0]));
  result.append(pick(lhs, dims.kept[0]));
  result.append(pick(rhs, dims.kept[1]));
  return llvm::equal(result, getShape(op->getResult(0))) &&
         llvm::is_contained(groupsTerms ? dims.contracted[0] : dims.kept[0],
                            dims.ragged[0]) &&
         (groupsTerms || llvm::equal(pick(rhs, dims.grouped), groups));
}

void ebb::emitRaggedDot(KernelBuilder &b, Operation *op) {
  DotDims dims(op);
  if (!hasRaggedTypes(op, dims)) {
    b.refuse(op, "is not supported with these dimensions");
    return;
  }
  Value sizes = op->getOperand(2);
  int64_t numGroups = getShape(sizes)[0], raggedDim = dims.ragged[0];
  bool groupsTerms = dims.grouped.empty();
  Shape shape = getShape(op->getOperand(0));
  auto depths = pick(shape, dims.contracted[0]);
  SumOfProducts products(b, op, getNumElements(depths));

  // Returns the group and its range of the ragged dimension, for the group that
  // `isWanted`. If there is none, the range is empty.
  auto findGroup = [&](function_ref<Value(Value, Value, Value)> isWanted) {
    Value zero = b.getIndex(0);
    auto step = [&](const Index &group, ValueRange sofar) {
      Value begin = sofar[3];
      Value size = b.clamp(b.readIndex(sizes, group), shape[raggedDim]);
      Value end = b.clamp(b.add(begin, size), shape[raggedDim]);
      Value wanted = isWanted(group[0], begin, end);
      Scalars next = {group[0], begin, end};
      for (auto [scalar, old] : llvm::zip(next, sofar))
        scalar = arith::SelectOp::create(b, wanted, scalar, old);
      next.push_back(end);
      return next;
    };
    return b.fold(numGroups, {zero, zero, zero, zero}, step);
  };
  auto sumOverRow = [&](const Index &index) {
    Value row = locateFactors(op, dims, index, {})[0][raggedDim];
    Scalars found = findGroup([&](Value, Value begin, Value end) -> Value {
      Value hasBegun = emitComparison(b, "ge", row, begin);
      return arith::AndIOp::create(b, hasBegun,
                                   emitComparison(b, "lt", row, end));
    });
    Scalars zero = products.start();
    auto step = [&](const Index &depth, ValueRange sum) {
      auto [lhs, rhs] = locateFactors(op, dims, index, depth);
      rhs[dims.grouped[0]] = found[0];
      return products.add(sum, lhs, rhs);
    };
    return b.buildIf(
        emitComparison(b, "lt", found[1], found[2]),
        [&] { return b.fold(depths, zero, step); }, [&] { return zero; });
  };
  auto sumOverGroup = [&](const Index &index) {
    Scalars found = findGroup([&](Value group, Value, Value) {
      return emitComparison(b, "eq", group, index[0]);
    });
    size_t at =
        llvm::find(dims.contracted[0], raggedDim) - dims.contracted[0].begin();
    auto rest = depths;
    rest[at] = 1;
    return b.buildLoop(
        found[1], found[2], products.start(),
        [&](Value term, ValueRange sofar) {
          return b.fold(rest, sofar, [&](Index depth, ValueRange sum) {
            depth[at] = term;
            auto [lhs, rhs] =
                locateFactors(op, dims, ArrayRef(index).drop_front(), depth);
            return products.add(sum, lhs, rhs);
          });
        });
  };
  auto cost = static_cast<double>(getNumElements(depths) + numGroups);
  b.forEachInParallel(
      getShape(op->getResult(0)), cost, [&](const Index &index) {
        products.store(groupsTerms ? sumOverGroup(index) : sumOverRow(index),
                       index);
      });
}

void ebb::emitConvolution(KernelBuilder &b, Operation *op) {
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

  SumOfProducts products(b, op, getNumElements(inner));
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
            Index left = unflatten(lhs, op->getOperand(0));
            return products.add(sum, left, unflatten(rhs, op->getOperand(1)));
          },
          [&] { return Scalars(sum); });
    };
    Scalars sum = b.fold(inner, products.start(), step);
    products.store(sum, unflatten(result, op->getResult(0)));
  });
}
