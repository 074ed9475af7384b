//===- BlockReduction.cpp - Many threads for one result -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Reduction.h"

#include "Conversion/Emitters.h"
#include "Formats/GridInterface.h"
#include "Model/StableHLOModel.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns how many threads of a block should share one result.
static int64_t countLanes(int64_t numResults, int64_t length, bool isRow) {
  constexpr int64_t kLeastPerLane = 16, kEnoughThreads = 1 << 16, kWarp = 32;
  int64_t lanes = 1;
  while (lanes < kEbbThreadsPerBlock && 2 * lanes * kLeastPerLane <= length &&
         (numResults * lanes < kEnoughThreads || (isRow && lanes < kWarp)))
    lanes *= 2;
  return lanes;
}

static bool isCommutative(Block &body) {
  Operation *op = &body.front();
  auto isNamed = [&](StringRef name) { return isStableHLOOp(op, name); };
  static constexpr StringLiteral names[] = {
      "add", "multiply", "maximum", "minimum", "and", "or", "xor"};
  return body.getOperations().size() == 2 && llvm::any_of(names, isNamed) &&
         llvm::equal(op->getOperands(), body.getArguments());
}

bool ebb::emitBlockReduction(
    KernelBuilder &b, const Reduction &reduction, TypeRange totalTypes,
    function_ref<Scalars(const Index &)> read,
    function_ref<Scalars(ValueRange, ValueRange)> merge) {
  Operation *op = reduction.op;
  Shape shape = reduction.shape, reducedDims = reduction.reducedDims;
  SmallVector<int64_t> keptDims = getOtherDims(shape.size(), reducedDims);
  auto keptShape = pick(shape, keptDims),
       reducedShape = pick(shape, reducedDims);
  int64_t count = getNumElements(keptShape),
          length = getNumElements(reducedShape);
  KernelBuilder::Grid *grid = b.getGrid();
  if (!grid || count == 0 || length < 2 ||
      totalTypes.size() > KernelBuilder::Grid::kSlotsPerThread ||
      !llvm::all_of(totalTypes, LLVM::isCompatibleType))
    return false;
  bool isRow = getStrides(shape)[reducedDims.back()] == 1;
  int64_t lanes = countLanes(count, length, isRow);
  if (lanes == 1)
    return false;

  // Neighbouring threads should read neighbouring elements.
  int64_t perBlock = kEbbThreadsPerBlock / lanes;
  Value thread = grid->getThread(b, llvm::divideCeilSigned(count, perBlock) *
                                        kEbbThreadsPerBlock);
  Value local = b.remainder(thread, kEbbThreadsPerBlock);
  Value lane = isRow ? b.remainder(local, lanes) : b.divide(local, perBlock);
  Value group = isRow ? b.divide(local, lanes) : b.remainder(local, perBlock);
  Value item =
      b.add(b.multiply(b.divide(thread, kEbbThreadsPerBlock), perBlock), group);
  Value isActive = b.isWithin(item, count);
  auto locate = [&](Value position) {
    Index index(shape.size());
    assignAt(index, keptDims, b.reshape({item}, count, keptShape));
    assignAt(index, reducedDims, b.reshape({position}, length, reducedShape));
    return index;
  };
  auto getSlot = [&](int64_t result, Value ofLane) {
    return grid->getSlot(b, b.add(b.add(b.multiply(group, lanes), ofLane),
                                  result * kEbbThreadsPerBlock));
  };

  // Each lane starts from an element, so the initial value counts only once.
  // Lanes interleave if the body is commutative; otherwise each takes a
  // contiguous range.
  b.buildWhen(isActive, [&] {
    bool interleaves = isRow && isCommutative(op->getRegion(0).front());
    Value first =
        interleaves ? lane : b.divide(b.multiply(lane, length), lanes);
    Value back = b.multiply(first, -1);
    Value trips =
        interleaves
            ? b.divide(b.add(back, length + lanes - 1), lanes)
            : b.add(b.divide(b.multiply(b.add(lane, 1), length), lanes), back);
    Scalars parts = b.buildLoop(
        b.getIndex(1), trips, read(locate(first)),
        [&](Value trip, ValueRange sofar) {
          return merge(sofar,
                       read(locate(b.add(
                           first, b.multiply(trip, interleaves ? lanes : 1)))));
        });
    for (auto [result, part] : llvm::enumerate(parts))
      LLVM::StoreOp::create(b, part, getSlot(result, lane));
  });
  grid->synchronizeBlock(b);
  b.buildWhen(b.isWithin(lane, 1, isActive), [&] {
    Index index = locate(b.getIndex(0));
    Scalars totals =
        b.fold(lanes, reduction.start(index),
               [&](const Index &other, ValueRange sofar) {
                 Scalars parts;
                 for (auto [result, total] : llvm::enumerate(sofar))
                   parts.push_back(LLVM::LoadOp::create(
                       b, total.getType(), getSlot(result, other[0])));
                 return merge(sofar, parts);
               });
    reduction.store(b, totals, index);
  });
  return true;
}
