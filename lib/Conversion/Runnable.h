//===- Runnable.h - What the lowering takes for granted ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_RUNNABLE_H
#define EBB_LIB_CONVERSION_RUNNABLE_H

#include "Analysis/PeakMemory.h"

namespace mlir::ebb {

/// Emits an error for the first type, call or constant of the module that the
/// lowering has no form for. Other ops are refused when their turn comes.
LogicalResult checkRunnable(const PeakMemory &memory);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_RUNNABLE_H
