//===- Arguments.h - Mends spaces on a command line -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_COMMON_ARGUMENTS_H
#define EBB_TOOLS_COMMON_ARGUMENTS_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/StringSaver.h"

namespace mlir::ebb {

/// Returns the arguments with each budget joined to its unit. The shell cuts
/// `--budget 40 GiB` in two, and MLIR does so with `--ebb-fit="budget=40 GiB"`.
/// A pass's file whose path has a space gets the quotes that MLIR wants.
/// `strings` holds the arguments that have changed.
SmallVector<char *> mendSpaces(ArrayRef<char *> arguments,
                               llvm::StringSaver &strings);

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_ARGUMENTS_H
