//===- RemoteCalls.h - Calls that stay on their device ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_REMOTECALLS_H
#define EBB_LIB_PREPARE_REMOTECALLS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Turns the remote calls on `device` within `root` into plain calls.
void makeCallsPlain(Operation *root, StringRef device);

/// Applies `makeCallsPlain` for the device of the entry. A `home` that is not
/// empty overrides that device.
LogicalResult makeOwnCallsPlain(ModuleOp module, StringRef entryName,
                                StringRef home = {});

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_REMOTECALLS_H
