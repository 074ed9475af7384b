//===- Output.h - Writes the output whole, or not at all --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_COMMON_OUTPUT_H
#define EBB_TOOLS_COMMON_OUTPUT_H

#include "mlir/Support/LLVM.h"

namespace mlir::ebb {

/// Prints an error and fails if `path` plainly cannot be written, so that the
/// user hears of it before the passes run. Changes nothing.
LogicalResult checkOutput(StringRef path);

/// Has `write` write to `path`, or to standard output for `-`. A regular file
/// is replaced only once the new one is complete, and keeps its permissions.
LogicalResult writeOutput(StringRef path,
                          function_ref<void(raw_ostream &)> write);

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_OUTPUT_H
