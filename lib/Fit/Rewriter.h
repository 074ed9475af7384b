//===- Rewriter.h - Writes a module that follows a plan ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_REWRITER_H
#define EBB_LIB_FIT_REWRITER_H

#include "Fit/Planner.h"

namespace mlir::ebb {

/// Returns a copy of the module that `memory` describes, in which each planned
/// computation runs the steps of its plan, held in place by barriers. With
/// `cloneFusedOps`, an op that is fused into instructions of several stages is
/// written for each, so that XLA cannot decide to store it instead.
OwningOpRef<ModuleOp> applyPlan(const PeakMemory &memory,
                                const ModulePlan &plan, bool cloneFusedOps);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_REWRITER_H
