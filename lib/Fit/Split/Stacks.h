//===- Stacks.h - Large values that scans stack -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_STACKS_H
#define EBB_LIB_FIT_SPLIT_STACKS_H

#include "Fit/FitResult.h"
#include "Fit/Split/Recipe.h"

namespace mlir::ebb {

/// Rewrites each gradient of a scan that stacks a value which `recipe` calls
/// too large, so that the backward loop computes that value again. It is then
/// within one block, where it can be split.
LogicalResult dropLargeStacks(ModuleOp module, StringRef entryName,
                              const Machine &machine, const Recipe &recipe,
                              Changes &changes);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_STACKS_H
