//===- Prefetch.h - Fetches a trip ahead ------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_OFFLOAD_PREFETCH_H
#define EBB_LIB_FIT_OFFLOAD_PREFETCH_H

#include "Analysis/LoopPairs.h"

namespace mlir::ebb {

/// Returns the results of the copies from the host in the body of `loop` that
/// can run a trip early: which slice they read depends on the counter alone.
SmallVector<Value> findSliceFetches(const CountedLoop &loop);

/// Makes each trip fetch the slices of the next, and carry them there. A
/// loop that has such fetches is replaced.
///
///                                    %first = fetch 0
///   while %i {                       while %i, %slice = %first {
///     %slice = fetch %i        =>      %next = fetch min(%i + 1, last)
///     work %slice                      work %slice
void prefetchSlices(const CountedLoop &loop);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_OFFLOAD_PREFETCH_H
