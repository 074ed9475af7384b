//===- Reduction.cpp - Loops that fold dimensions away --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Reduction.h"

#include "Conversion/Emitters.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// The totals of a piece of a row, on the stack.
class Tile {
public:
  /// Long enough to stream from memory, and short enough for the L1 cache.
  static constexpr int64_t kLength = 1024;

  Tile(KernelBuilder &b, TypeRange types) : b(b), types(types) {
    for (Type type : types)
      arrays.push_back(LLVM::AllocaOp::create(
          b, b.getType<LLVM::LLVMPointerType>(), type, b.getIndex(kLength)));
  }

  Scalars load(Value offset) {
    Scalars total;
    for (auto [part, type] : llvm::enumerate(types))
      total.push_back(LLVM::LoadOp::create(b, type, locate(part, offset)));
    return total;
  }

  void store(ValueRange total, Value offset) {
    for (auto [part, scalar] : llvm::enumerate(total))
      LLVM::StoreOp::create(b, scalar, locate(part, offset));
  }

private:
  Value locate(size_t part, Value offset) {
    return LLVM::GEPOp::create(b, arrays[part].getType(), types[part],
                               arrays[part], offset,
                               LLVM::GEPNoWrapFlags::inbounds);
  }

  KernelBuilder &b;
  TypeRange types;
  SmallVector<Value, 2> arrays;
};
} // namespace

void Reduction::store(KernelBuilder &b, ValueRange total,
                      const Index &index) const {
  Scalars element = finish(total);
  for (auto [result, scalar] : llvm::zip_equal(op->getOpResults(), element))
    b.store(scalar, result, locate(result.getResultNumber(), index));
}

void ebb::emitReduction(KernelBuilder &b, const Reduction &reduction,
                        TypeRange totalTypes) {
  constexpr int64_t kLeastRow = 8;
  Shape shape = reduction.shape, reducedDims = reduction.reducedDims;
  SmallVector<int64_t> keptDims = getOtherDims(shape.size(), reducedDims);
  auto keptShape = pick(shape, keptDims);
  auto reducedShape = pick(shape, reducedDims);
  int64_t length = getNumElements(reducedShape);
  auto join = [&](const Index &kept, const Index &reduced = {}) {
    Index index(shape.size(), b.getIndex(0));
    assignAt(index, keptDims, kept);
    assignAt(index, reducedDims, reduced);
    return index;
  };

  // The innermost loop should be the one that walks through memory. If that
  // dimension is kept, a row of totals takes in one row after the other.
  auto cost = static_cast<double>(length + 1);
  if (!b.getGrid() && length > 1 && !keptDims.empty() &&
      keptDims.back() > reducedDims.back() && keptShape.back() >= kLeastRow &&
      llvm::all_of(totalTypes, LLVM::isCompatibleType)) {
    Tile tile(b, totalTypes);
    auto reduceRow = [&](KernelBuilder::RowLoop row) {
      row([&](const Index &kept, Value offset) {
        tile.store(reduction.start(join(kept)), offset);
      });
      b.forEach(reducedShape, [&](const Index &reduced) {
        row([&](const Index &kept, Value offset) {
          Scalars total = tile.load(offset);
          tile.store(reduction.step(join(kept, reduced), total), offset);
        });
      });
      row([&](const Index &kept, Value offset) {
        Scalars total = tile.load(offset);
        reduction.store(b, total, join(kept));
      });
    };
    return b.forEachRowInParallel(keptShape, cost, Tile::kLength, reduceRow);
  }

  b.forEachInParallel(keptShape, cost, [&](const Index &kept) {
    Scalars total = b.fold(reducedShape, reduction.start(join(kept)),
                           [&](const Index &reduced, ValueRange sofar) {
                             return reduction.step(join(kept, reduced), sofar);
                           });
    reduction.store(b, total, join(kept));
  });
}
