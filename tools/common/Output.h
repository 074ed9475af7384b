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

/// Calls `formats::checkWritable`, and prints its error.
LogicalResult checkOutput(StringRef path);

/// Calls `formats::writeFileOrStdout` with the text of `write`, and prints its
/// error.
LogicalResult writeOutput(StringRef path,
                          function_ref<void(raw_ostream &)> write);

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_OUTPUT_H
