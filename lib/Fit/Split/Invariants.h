//===- Invariants.h - Large values that loops read --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_INVARIANTS_H
#define EBB_LIB_FIT_SPLIT_INVARIANTS_H

#include "Analysis/CallContexts.h"
#include "Fit/Split/Recipe.h"
#include "Target/Machine.h"

namespace mlir::ebb {

/// Computes each large value that a loop or a branch reads from outside within
/// that op, where it can be split. JAX hoists such values, as a causal mask or
/// a matrix of distances, out of a scan. Invalidates `contexts`.
void sinkInvariants(const CallContexts &contexts, const Machine &machine,
                    const Recipe &recipe);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_INVARIANTS_H
