//===- Diagnostics.h - Prints diagnostics for people ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_COMMON_DIAGNOSTICS_H
#define EBB_TOOLS_COMMON_DIAGNOSTICS_H

#include "Input.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::ebb {

/// Prints a remark without a location as it is, since that is how the passes
/// give their summaries and reports. Fails for any other diagnostic.
LogicalResult printMessage(Diagnostic &diagnostic,
                           const MlirOptMainConfig &config);

/// Prints a context's diagnostics as `mlir-opt` does, while it lives. But it
/// shows only part of a long source line, since one of JAX's can run to
/// megabytes, and it suggests a name for an unknown op. Summaries go through
/// `printMessage`.
class DiagnosticPrinter {
public:
  DiagnosticPrinter(const Input &input, MLIRContext &context,
                    const MlirOptMainConfig &config);

  /// Holds the text of the input.
  llvm::SourceMgr sources;

private:
  SourceMgrDiagnosticHandler printer;
  /// Being the later handler, it sees each diagnostic first.
  ScopedDiagnosticHandler editor;
};

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_DIAGNOSTICS_H
