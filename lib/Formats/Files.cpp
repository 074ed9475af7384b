//===- Files.cpp - Reads and writes whole files ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/Files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <random>
#include <unistd.h>

using namespace mlir::ebb;
using namespace mlir::ebb::formats;
namespace fs = std::filesystem;

static std::error_code getErrno() { return {errno, std::generic_category()}; }

static Status describe(const char *verb, const std::string &path,
                       std::error_code error) {
  if (!error)
    return {};
  return Status::error(std::string("cannot ") + verb + " '" + path +
                       "': " + error.message());
}

bool formats::isDescriptor(const fs::path &path) {
  return path.native().rfind("/proc/", 0) == 0 ||
         path.native().rfind("/dev/fd/", 0) == 0;
}

fs::path formats::followLinks(fs::path path) {
  constexpr int kMaxLinks = 40;
  for (int i = 0; i < kMaxLinks && !isDescriptor(path); ++i) {
    std::error_code notLink;
    fs::path target = fs::read_symlink(path, notLink);
    if (notLink)
      break;
    path = path.parent_path() / target;
  }
  return path;
}

std::string formats::getFolder(const fs::path &path) {
  return path.has_parent_path() ? path.parent_path().native() : ".";
}

Status formats::readFile(const std::string &path, size_t maxBytes,
                         std::string &text) {
  std::FILE *file = std::fopen(path.c_str(), "rb");
  if (!file)
    return describe("read", path, getErrno());
  text.clear();
  std::error_code error;
  std::array<char, 16384> chunk;
  while (!error && !std::feof(file)) {
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
    if (std::ferror(file))
      error = getErrno();
    else if (text.size() > maxBytes)
      error = std::make_error_code(std::errc::file_too_large);
  }
  std::fclose(file);
  return describe("read", path, error);
}

static std::error_code write(std::FILE *file, std::string_view text) {
  bool isWritten =
      std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
      std::fflush(file) == 0;
  return isWritten ? std::error_code() : getErrno();
}

static std::error_code write(const fs::path &path, const char *mode,
                             std::string_view text) {
  std::FILE *file = std::fopen(path.c_str(), mode);
  if (!file)
    return getErrno();
  std::error_code error = write(file, text);
  if (std::fclose(file) != 0 && !error)
    error = getErrno();
  return error;
}

static std::error_code replace(const fs::path &path, std::string_view text) {
  fs::path temporary =
      path.parent_path() / (".ebb-" + std::to_string(std::random_device()()));
  std::error_code error = write(temporary, "wbx", text), ignored;
  // Some file systems have no permissions, which is no reason to fail.
  if (fs::file_status old = fs::status(path, ignored); fs::exists(old))
    fs::permissions(temporary, old.permissions(), ignored);
  if (!error)
    fs::rename(temporary, path, error);
  if (error)
    fs::remove(temporary, ignored);
  return error;
}

Status formats::checkWritable(const std::string &path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    return describe("write", path,
                    std::make_error_code(std::errc::is_a_directory));
  if (access(path.c_str(), W_OK) == 0 ||
      (errno == ENOENT && !path.empty() &&
       access(getFolder(followLinks(path)).c_str(), W_OK) == 0))
    return {};
  return describe("write", path, getErrno());
}

Status formats::writeFile(const std::string &path, std::string_view text) {
  // A rename would replace a read-only file too.
  EBB_TRY(checkWritable(path));
  std::error_code ignored;
  fs::path target = followLinks(path);
  if (isDescriptor(target) || fs::is_other(path, ignored))
    return describe("write", path, write(path, "ab", text));
  if (access(getFolder(target).c_str(), W_OK) != 0)
    return describe("write", path, write(path, "wb", text));
  return describe("write", path, replace(target, text));
}

Status formats::writeFileOrStdout(const std::string &path,
                                  std::string_view text) {
  return path == "-" ? describe("write", path, write(stdout, text))
                     : writeFile(path, text);
}
