//===- Flops.h - The arithmetic of StableHLO ops ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_FLOPS_H
#define EBB_LIB_MODEL_FLOPS_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// Returns the work of a product, a convolution, a factorization, a solve, a
/// Fourier transform or a sort, and none for any other op.
Work getKernelWork(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_FLOPS_H
