//===- Npy.h - Reads and writes NumPy's array files -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_NPY_H
#define EBB_LIB_EXECUTION_NPY_H

#include "Execution/RawArrays.h"

namespace mlir::ebb {

/// Fills `array` from the file at `path`, which must have its shape and element
/// type, in either byte order and in C or Fortran layout.
llvm::Error readNpy(llvm::StringRef path, RawArray array);

void writeNpy(llvm::raw_ostream &os, RawArray array);

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_NPY_H
