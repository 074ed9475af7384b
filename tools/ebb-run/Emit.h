//===- Emit.h - Writes a program to run elsewhere ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_EBB_RUN_EMIT_H
#define EBB_TOOLS_EBB_RUN_EMIT_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Prints an error unless `folder` has a name, and a program written to it
/// would leave the file of the module as it is.
LogicalResult checkFolder(StringRef folder, StringRef modulePath);

/// Compiles `module` for `device`, or for the entry's own if that is empty, and
/// writes it to `folder` with a launcher. Prints an error on failure. Nothing
/// is written before all is compiled.
LogicalResult emitProgram(ModuleOp module, StringRef entry, StringRef device,
                          StringRef folder);

} // namespace mlir::ebb

#endif // EBB_TOOLS_EBB_RUN_EMIT_H
