//===- Fills.h - Gives each reader its own fill -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_FILLS_H
#define EBB_LIB_PREPARE_FILLS_H

#include "Analysis/CallContexts.h"

namespace mlir::ebb {

/// Rebuilds each filled buffer, such as the zeros that a scatter or a loop
/// starts from, for the one op that needs it. A shared fill would be alive from
/// its first reader to its last. Invalidates `contexts`.
void unshareFills(const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_FILLS_H
