//===- StableHLOKernels.h - Ops with loops of their own ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_STABLEHLOKERNELS_H
#define EBB_LIB_CONVERSION_STABLEHLOKERNELS_H

#include "Conversion/Emitters.h"

namespace mlir::ebb {

/// Reads an element of each source, as the type of the matching result of `op`:
/// a reduction may sum in a wider type than its operands have.
Scalars readAll(KernelBuilder &b, Operation *op, ValueRange sources,
                const Index &index);
/// Loads an element of each result of `op`.
Scalars loadAll(KernelBuilder &b, Operation *op, const Index &index);
void storeAll(KernelBuilder &b, ValueRange results, ValueRange scalars,
              const Index &index);
SmallVector<Type> getElementTypes(ValueRange values);

/// Whether `op` is a custom call whose elements `emitStableHLOElement` gives.
bool isElementwiseCustomCall(Operation *op);

// Each function below builds the whole kernel of an op, or refuses the op.

// StableHLOProducts.cpp, for what the matrix library does not take
void emitConvolution(KernelBuilder &b, Operation *op);
void emitDotGeneral(KernelBuilder &b, Operation *op);
void emitRaggedDot(KernelBuilder &b, Operation *op);

// StableHLORandom.cpp
void emitRandomBits(KernelBuilder &b, Operation *op);

// StableHLOReductions.cpp
void emitReduce(KernelBuilder &b, Operation *op);
void emitReduceWindow(KernelBuilder &b, Operation *op);
void emitScan(KernelBuilder &b, Operation *op);

// StableHLOScatters.cpp
void emitScatter(KernelBuilder &b, Operation *op);
void emitSelectAndScatter(KernelBuilder &b, Operation *op);

// StableHLOSorting.cpp
void emitApproxTopK(KernelBuilder &b, Operation *op);
void emitSort(KernelBuilder &b, Operation *op);
void emitTopK(KernelBuilder &b, Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_STABLEHLOKERNELS_H
