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

/// Likewise from the `contents` of a file, which messages call `name`. They may
/// be cut off after `getMaxNpyBytes(array) + 1` bytes.
llvm::Error parseNpy(llvm::StringRef contents, const llvm::Twine &name,
                     RawArray array);
size_t getMaxNpyBytes(RawArray array);

void writeNpy(llvm::raw_ostream &os, RawArray array);

/// Whether `path` names an archive of such files; see Npz.h.
inline bool hasNpzName(llvm::StringRef path) {
  return path.ends_with_insensitive(".npz");
}

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_NPY_H
