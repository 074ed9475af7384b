//===- Reduction.h - Loops that fold dimensions away ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_REDUCTION_H
#define EBB_LIB_CONVERSION_REDUCTION_H

#include "Conversion/KernelBuilder.h"

namespace mlir::ebb {

/// A loop nest that folds some of its dimensions into the results of an op.
struct Reduction {
  Operation *op;
  Shape shape;
  Shape reducedDims;
  /// Returns where a position of the nest lies in a result. It does not look at
  /// the reduced dimensions.
  function_ref<Index(unsigned result, const Index &)> locate;
  /// `start` and `step` return a total; see `Accumulator`.
  function_ref<Scalars(const Index &)> start;
  function_ref<Scalars(const Index &, ValueRange total)> step;
  /// Returns an element of each result.
  function_ref<Scalars(ValueRange total)> finish;

  void store(KernelBuilder &b, ValueRange total, const Index &index) const;
};

/// Builds the loops of `reduction`. `totalTypes` are the types of a total.
void emitReduction(KernelBuilder &b, const Reduction &reduction,
                   TypeRange totalTypes);

/// Likewise for a `stablehlo.reduce` on a grid, with several threads for each
/// result. `read` returns the total of one element. Builds nothing and returns
/// false if that would not pay.
bool emitBlockReduction(KernelBuilder &b, const Reduction &reduction,
                        TypeRange totalTypes,
                        function_ref<Scalars(const Index &)> read,
                        function_ref<Scalars(ValueRange, ValueRange)> merge);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_REDUCTION_H
