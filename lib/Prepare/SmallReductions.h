//===- SmallReductions.h - Lets XLA combine small all-reduces ---*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_SMALLREDUCTIONS_H
#define EBB_LIB_PREPARE_SMALLREDUCTIONS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Moves each small all-reduce that partitioning has added past the barriers
/// that only hand its result on. Its operand is no larger than its result, so
/// this costs no memory, and XLA can then send several in one collective.
void delaySmallReductions(ModuleOp module);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_SMALLREDUCTIONS_H
