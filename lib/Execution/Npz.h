//===- Npz.h - NumPy's archives of arrays -----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_EXECUTION_NPZ_H
#define EBB_LIB_EXECUTION_NPZ_H

#include "Execution/RawArrays.h"

namespace mlir::ebb {

/// An array for an archive to fill.
struct NpzTarget {
  RawArray array;
  /// What messages call it, as in "argument 1" or "argument 1 (weights)". A
  /// member is named by what is in the parentheses.
  std::string description;
};

/// Whether `paths` is one .npz file, which stands for all arrays.
bool isNpz(llvm::ArrayRef<std::string> paths);

/// Fails if `paths`, which `flag` has given, has a .npz file among others.
llvm::Error checkNpzStandsAlone(llvm::ArrayRef<std::string> paths,
                                llvm::StringRef flag);

/// Fills each of `targets` from one member of the archive at `path`, which must
/// have no others. The member `arr_N` fills number N, and a named member the
/// target of that name. Targets without a name take named members in order.
llvm::Error readNpz(llvm::StringRef path, llvm::ArrayRef<NpzTarget> targets);

/// Returns the archive that `numpy.savez(file, *arrays)` stands for.
llvm::Expected<std::string> packNpz(llvm::ArrayRef<RawArray> arrays);

} // namespace mlir::ebb

#endif // EBB_LIB_EXECUTION_NPZ_H
