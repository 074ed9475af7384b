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

/// These two are `formats::checkWritable` and `formats::writeFile`, but print
/// the error.
LogicalResult checkOutput(StringRef path);

LogicalResult writeOutput(StringRef path,
                          function_ref<void(raw_ostream &)> write);

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_OUTPUT_H
