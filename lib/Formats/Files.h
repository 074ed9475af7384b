//===- Files.h - Reads and writes whole files -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_FILES_H
#define EBB_LIB_FORMATS_FILES_H

#include "Formats/Status.h"

#include <filesystem>
#include <string_view>

namespace mlir::ebb::formats {

/// Follows symbolic links, even to a file that does not exist yet, but not past
/// a descriptor.
std::filesystem::path followLinks(std::filesystem::path path);

/// Whether `path`, whose links have been followed, stands for a file that the
/// caller has opened, as `/dev/stdout` does.
bool isDescriptor(const std::filesystem::path &path);

std::string getFolder(const std::filesystem::path &path);

/// Fails if the file has more than `maxBytes`, so that an endless one cannot
/// hang the reader.
Status readFile(const std::string &path, size_t maxBytes, std::string &text);

/// Fails if `path` plainly cannot be written, so that the user hears of it
/// before any work is done. Changes nothing.
Status checkWritable(const std::string &path);

/// Replaces a regular file whole or not at all, and keeps its permissions. One
/// in a read-only folder is written in place. Appends to a pipe, a device or an
/// open descriptor, such as `/dev/stdout`.
Status writeFile(const std::string &path, std::string_view text);

/// As `writeFile`, but `-` is standard output.
Status writeFileOrStdout(const std::string &path, std::string_view text);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_FILES_H
