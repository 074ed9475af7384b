//===- SharedStacks.h - Thins stacks with many readers ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LOOPS_SHAREDSTACKS_H
#define EBB_LIB_FIT_LOOPS_SHAREDSTACKS_H

// Not every stack belongs to a pair of loops. In a gradient of a gradient,
// three loops read the stacks of the first. And JAX hoists a whole inner loop
// out of a scan, whose stack each outer trip then reads. Such a loop can stack
// less, or nothing, if each reader computes the slice that it needs.

#include "Fit/FitResult.h"

namespace mlir::ebb {

/// Does that wherever it saves a good part of the stacks.
LogicalResult thinSharedStacks(ModuleOp module, StringRef entryName,
                               const Machine &machine, Changes &changes);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LOOPS_SHAREDSTACKS_H
