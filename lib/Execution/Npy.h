//===- Npy.h - Reads and writes NumPy's array files -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_NPY_H
#define EBB_LIB_EXECUTION_NPY_H

#include "Execution/Arrays.h"

namespace mlir::ebb {

/// Fills `array` from the file at `path`, which must have its shape and element
/// type, in either byte order and in C or Fortran layout.
llvm::Error readNpy(StringRef path, ArrayView array);

/// NumPy has no bfloat16, so that is written as `ml_dtypes` does: as "V2".
void writeNpy(raw_ostream &os, ArrayView array);

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_NPY_H
