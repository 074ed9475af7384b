//===- Prepare.h - Makes a module ready to be planned -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_PREPARE_H
#define EBB_LIB_PREPARE_PREPARE_H

#include "Target/Machine.h"

namespace mlir::ebb {

/// Returns the copy of `module` that a fit plans, or null after an error. It
/// computes the same, but hides nothing that a plan could drop, and no plan of
/// it can upset a decision. `recomputes` says whether a plan may repeat ops.
OwningOpRef<ModuleOp> prepare(ModuleOp module, StringRef entryName,
                              const Machine &machine, bool recomputes);

/// Makes a prepared module ready again, after some of its ops were replaced.
LogicalResult prepareAgain(ModuleOp module, StringRef entryName);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_PREPARE_H
