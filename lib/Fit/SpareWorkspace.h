//===- SpareWorkspace.h - Workspace for faster algorithms -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPAREWORKSPACE_H
#define EBB_LIB_FIT_SPAREWORKSPACE_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Undoes `growWorkspaces`. Returns whether any workspace had grown.
FailureOr<bool> shrinkWorkspaces(ModuleOp module, StringRef entryName);

struct GrownWorkspaces {
  size_t numOps = 0;
  int64_t peak = 0;
};

/// Lets the workspace of each `TunableOpInterface` op grow up to 4 times, which
/// the faster algorithms need, while the peak on ebb's machine stays within
/// `budget`.
FailureOr<GrownWorkspaces> growWorkspaces(ModuleOp module, StringRef entryName,
                                          int64_t budget);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPAREWORKSPACE_H
