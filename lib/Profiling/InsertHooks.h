//===- InsertHooks.h - Puts hooks around the work ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PROFILING_INSERTHOOKS_H
#define EBB_LIB_PROFILING_INSERTHOOKS_H

#include "Profiling/Sites.h"

namespace mlir::ebb {

/// Replaces any hooks in `module` by new ones. Emits an error if the module
/// cannot be analyzed.
LogicalResult insertHooks(ModuleOp module, StringRef entryName,
                          Granularity granularity);

} // namespace mlir::ebb

#endif // EBB_LIB_PROFILING_INSERTHOOKS_H
