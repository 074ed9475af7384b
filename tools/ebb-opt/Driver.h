//===- Driver.h - From an input file to an output file ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_EBB_OPT_DRIVER_H
#define EBB_TOOLS_EBB_OPT_DRIVER_H

#include "mlir/Support/LLVM.h"

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::ebb {

class Measure;

/// Reads `inputPath`, runs the passes of the parsed command line, and writes
/// `outputPath`. On failure it has printed an error, and written nothing.
/// `measure` is as in `ToolInterface`.
LogicalResult runDriver(StringRef inputPath, StringRef outputPath,
                        DialectRegistry &registry, Measure *measure);

} // namespace mlir::ebb

#endif // EBB_TOOLS_EBB_OPT_DRIVER_H
