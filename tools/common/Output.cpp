//===- Output.cpp - Writes the output whole, or not at all ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Output.h"

#include "Formats/Files.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;
using namespace mlir::ebb::formats;
namespace fs = llvm::sys::fs;
using Path = std::filesystem::path;
using Writer = function_ref<void(raw_ostream &)>;

static LogicalResult report(StringRef path, std::error_code error) {
  if (error)
    llvm::WithColor::error()
        << "cannot write '" << path << "': " << error.message() << '\n';
  return failure(static_cast<bool>(error));
}

LogicalResult mlir::ebb::checkOutput(StringRef path) {
  if (path == "-")
    return success();
  if (fs::is_directory(path))
    return report(path, std::make_error_code(std::errc::is_a_directory));
  std::error_code error = fs::access(path, fs::AccessMode::Write);
  if (error == std::errc::no_such_file_or_directory && !path.empty())
    error =
        fs::access(getFolder(followLinks(path.str())), fs::AccessMode::Write);
  return report(path, error);
}

static std::error_code writeTo(llvm::raw_fd_ostream &os, Writer write) {
  write(os);
  os.flush();
  // A stream aborts the program if it is destroyed with an error.
  std::error_code error = os.error();
  os.clear_error();
  return error;
}

static std::error_code writeInPlace(StringRef path, fs::OpenFlags flags,
                                    Writer write) {
  std::error_code error;
  llvm::raw_fd_ostream os(path, error, flags);
  return error ? error : writeTo(os, write);
}

static std::error_code writeAndRename(const Path &path, Writer write) {
  llvm::Expected<fs::TempFile> temporary =
      fs::TempFile::create(getFolder(path) + "/.ebb-opt-%%%%%%%%");
  if (!temporary)
    return llvm::errorToErrorCode(temporary.takeError());
  // Some file systems have no permissions, which is no reason to fail.
  if (llvm::ErrorOr<fs::perms> permissions = fs::getPermissions(path.native()))
    std::ignore = fs::setPermissions(temporary->FD, *permissions);

  llvm::raw_fd_ostream os(temporary->FD, /*shouldClose=*/false);
  if (std::error_code error = writeTo(os, write)) {
    llvm::consumeError(temporary->discard());
    return error;
  }
  return llvm::errorToErrorCode(temporary->keep(path.native()));
}

LogicalResult mlir::ebb::writeOutput(StringRef path, Writer write) {
  Path target = followLinks(path.str());
  if (path == "-" || isDescriptor(target))
    return report(path, writeInPlace(path, fs::OF_Append, write));
  // Nothing can be renamed onto a device or a pipe, or in a read-only folder.
  if (fs::exists(path) &&
      (!fs::is_regular_file(path) || !fs::can_write(getFolder(target))))
    return report(path, writeInPlace(path, fs::OF_None, write));
  return report(path, writeAndRename(target, write));
}
