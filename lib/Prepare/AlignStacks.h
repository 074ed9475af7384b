//===- AlignStacks.h - Lets loops read stacks as written --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_ALIGNSTACKS_H
#define EBB_LIB_PREPARE_ALIGNSTACKS_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Connects the stacks of an unrolled scan directly to the loop that reads
/// them.
///
/// Each trip of such a scan writes several rows, and the rows that are left
/// over are computed outside the loop. JAX joins all rows and splits them again
/// at the other end for the backward loop, so that a trip of that loop reads
/// parts of two slices. Afterwards it reads one slice, and carries the rest of
/// it to its next trip. Invalidates `contexts`.
void alignStacks(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_ALIGNSTACKS_H
