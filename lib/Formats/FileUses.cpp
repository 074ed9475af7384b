//===- FileUses.cpp - Keeps outputs from overwriting inputs ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/FileUses.h"

#include "Formats/Files.h"

#include <map>
#include <sys/stat.h>
#include <tuple>

using namespace mlir::ebb::formats;

/// The device and inode of a file. One that does not exist yet has those of its
/// folder, and its name.
using FileId = std::tuple<dev_t, ino_t, std::string>;

/// Returns nothing for a pipe or a device, and where no file can be.
static std::optional<FileId> identify(const std::string &path) {
  struct stat info = {};
  if (stat(path.c_str(), &info) == 0)
    return S_ISREG(info.st_mode)
               ? std::optional(FileId(info.st_dev, info.st_ino, ""))
               : std::nullopt;
  std::filesystem::path target = followLinks(path);
  if (stat(getFolder(target).c_str(), &info) != 0)
    return std::nullopt;
  return FileId(info.st_dev, info.st_ino, target.filename());
}

void FileUses::addInput(const std::string &role, const std::string &path) {
  if (!path.empty())
    inputs.push_back({role, path == "-" ? "/dev/stdin" : path, ""});
}

void FileUses::addOutput(const std::string &role, const std::string &path,
                         const std::string &replaceable) {
  if (!path.empty())
    outputs.push_back({role, path == "-" ? "/dev/stdout" : path, replaceable});
}

Status FileUses::check() const {
  auto isAppended = [](const Use &use) {
    return isDescriptor(followLinks(use.path));
  };
  std::map<FileId, const Use *> written;
  for (const Use &output : outputs) {
    std::optional<FileId> id = identify(output.path);
    if (!id)
      continue;
    const Use *first = written.try_emplace(*id, &output).first->second;
    if (first != &output && !(isAppended(*first) && isAppended(output)))
      return Status::error(first->role + " and " + output.role +
                           " name the same file, '" + output.path + "'");
  }
  for (const Use &input : inputs) {
    std::optional<FileId> id = identify(input.path);
    auto found = id ? written.find(*id) : written.end();
    if (found != written.end() && found->second->replaceable != input.role)
      return Status::error(found->second->role + " would overwrite '" +
                           input.path + "', which is read as " + input.role);
  }
  return {};
}
