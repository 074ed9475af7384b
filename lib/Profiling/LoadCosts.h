//===- LoadCosts.h - Reads a profile for a fit ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PROFILING_LOADCOSTS_H
#define EBB_LIB_PROFILING_LOADCOSTS_H

#include "Profiling/MeasuredCosts.h"

namespace mlir::ebb {

/// Reads the profile at `path`, and tells `os` how much of `module` it covers.
/// Emits an error if it cannot be read, or has under half of the instructions.
FailureOr<MeasuredCosts> loadCosts(const std::string &path, ModuleOp module,
                                   StringRef entryName, const Machine &machine,
                                   raw_ostream &os);

} // namespace mlir::ebb

#endif // EBB_LIB_PROFILING_LOADCOSTS_H
