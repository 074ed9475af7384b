//===- Flatten.h - The module as an optimizer leaves it ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_FLATTEN_H
#define EBB_LIB_PREPARE_FLATTEN_H

// The functions here are meant for a private copy of the user's module.

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Inlines the calls that `contexts` reaches, as far as the module stays of a
/// reasonable size, and erases the private functions that this leaves unused. A
/// call stays if inlining would lose an attribute. Invalidates `contexts`.
void inlineCalls(const CallContexts &contexts);

/// Merges the equal ops of each block, and erases the unused ones, where they
/// are repeatable. Invalidates `contexts`.
void removeRedundantOps(const CallContexts &contexts);

/// Applies edits such as those above, each with fresh contexts.
LogicalResult runInTurn(ModuleOp module, StringRef entryName,
                        ArrayRef<void (*)(const CallContexts &)> edits);

/// Inlines and partitions `module`, if Shardy has propagated its shardings.
LogicalResult partitionIfPropagated(ModuleOp module, StringRef entryName);

/// Returns a copy of `module` with its calls inlined and no redundant ops.
/// `asXLA` also partitions it, folds adds into scatters, and opens its regions.
OwningOpRef<ModuleOp> flatten(ModuleOp module, StringRef entryName,
                              bool asXLA = false);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_FLATTEN_H
