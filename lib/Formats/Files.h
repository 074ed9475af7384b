//===- Files.h - Reads and writes whole files -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_FILES_H
#define EBB_LIB_FORMATS_FILES_H

#include "Formats/Status.h"

#include <string_view>

namespace mlir::ebb::formats {

/// Fails if there are more than `maxBytes`, so that an endless file is no hang.
Status readFile(const std::string &path, size_t maxBytes, std::string &text);

/// Replaces a regular file whole or not at all. Appends to a pipe, a device or
/// an open descriptor, such as `/dev/stdout`.
Status writeFile(const std::string &path, std::string_view text);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_FILES_H
