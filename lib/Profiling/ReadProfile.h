//===- ReadProfile.h - Reads the file of ebb-run --profile ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PROFILING_READPROFILE_H
#define EBB_LIB_PROFILING_READPROFILE_H

#include "Formats/Profile.h"
#include "llvm/Support/Error.h"

namespace mlir::ebb {

llvm::Expected<formats::Profile> parseProfile(llvm::StringRef text);

/// Reads and parses the file at `path`, which any error names.
llvm::Expected<formats::Profile> readProfile(const std::string &path);

} // namespace mlir::ebb

#endif // EBB_LIB_PROFILING_READPROFILE_H
