//===- LoopWriter.h - Write a loop over chunks ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_LOOPWRITER_H
#define EBB_LIB_FIT_SPLIT_LOOPWRITER_H

#include "Fit/Split/ChunkedRegion.h"

namespace mlir::ebb {

/// Replaces the ops of `region` by a loop over chunks of `chunkSize` parts, and
/// returns that loop. A shorter last chunk is written out after it, so every
/// shape is static and nothing is masked.
///
///   %s = dot_general %q, %k            %o = while (%i, %out = zeros) {
///   %p = exponential %s         ->       %s = dot_general %q[chunk %i], %k
///   %o = dot_general %p, %v              %p = exponential %s
///                                        %out[chunk %i] = dot_general %p, %v }
Operation *writeLoop(const ChunkedRegion &region, int64_t chunkSize,
                     Location loc, SplitGraph &graph);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_LOOPWRITER_H
