//===- MergeBranches.h - Joins a branch and its gradient --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_MERGEBRANCHES_H
#define EBB_LIB_PREPARE_MERGEBRANCHES_H

// The gradient of a `cond` is two branch ops with one selector, and all that
// the first saves is a result, which no plan can drop:
//
//   %y, %saved = case %p { forward }          %dx = case %p {
//   %dy = between %y                     =>     forward
//   %dx = case %p { backward %saved, %dy }      between
//                                               backward }
//
// Only one branch runs, so the copies of `between` add no work.

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Merges such pairs, where few ops lie between the two.
LogicalResult mergeBranches(ModuleOp module, StringRef entryName);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_MERGEBRANCHES_H
