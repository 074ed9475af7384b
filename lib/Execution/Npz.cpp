//===- Npz.cpp - NumPy's archives of arrays -------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// An archive is a zip file with a member NAME.npy for each array.

#include "Execution/Npz.h"

#include "Execution/Npy.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/WithColor.h"

#include <zip.h>

using namespace llvm;
using namespace mlir::ebb;

/// The library's handles, with the functions that free them.
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using File = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

bool mlir::ebb::isNpz(ArrayRef<std::string> paths) {
  return paths.size() == 1 && hasNpzName(paths.front());
}

Error mlir::ebb::checkNpzStandsAlone(ArrayRef<std::string> paths,
                                     StringRef flag) {
  if (paths.size() > 1 && any_of(paths, hasNpzName))
    return createStringError(
        flag + " takes one .npz file, or a .npy file for each array");
  return Error::success();
}

//===----------------------------------------------------------------------===//
// Reading
//===----------------------------------------------------------------------===//

/// Returns an empty name for a target without one.
static StringRef getName(const NpzTarget &target) {
  StringRef name = StringRef(target.description).split(" (").second;
  name.consume_back(")");
  return name;
}

namespace {
struct Member {
  /// Without ".npy".
  std::string name;
  zip_uint64_t index = 0;
};

class NpzReader {
public:
  NpzReader(StringRef path, ArrayRef<NpzTarget> targets)
      : path(path.str()), targets(targets), sources(targets.size()) {}

  Error run();

private:
  Error refuse(const Twine &reason) const {
    return createStringError("'" + path + "' " + reason);
  }
  Error listMembers();
  Error matchMembers();
  void warnIfOrderDecides(ArrayRef<size_t> indices) const;
  Error read(const Member &member, RawArray array);

  std::string path;
  ArrayRef<NpzTarget> targets;
  Archive archive = {nullptr, zip_discard};
  std::vector<Member> members;
  /// Parallel to the targets.
  std::vector<const Member *> sources;
};
} // namespace

/// A name may hold anything, which must not reach a terminal.
static std::string quote(const Member &member) {
  std::string text = "'";
  raw_string_ostream os(text);
  printEscapedString(member.name, os);
  return text + "'";
}

Error NpzReader::listMembers() {
  sys::fs::file_status status;
  if (std::error_code error = sys::fs::status(path, status))
    return createStringError("cannot read '" + path + "': " + error.message());
  if (!sys::fs::is_regular_file(status))
    return refuse("is not a regular file, which a .npz archive must be");
  int code = 0;
  archive.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (code == ZIP_ER_OPEN)
    return createStringError("cannot read '" + path +
                             "': " + errnoAsErrorCode().message());
  if (!archive)
    return refuse("is cut off, or is not a .npz archive");
  auto count = static_cast<size_t>(zip_get_num_entries(archive.get(), 0));
  if (count != targets.size())
    return refuse(formatv("has {0} array{1}, not {2}", count,
                          count == 1 ? "" : "s", targets.size()));
  for (zip_uint64_t index = 0; index < count; ++index) {
    StringRef name = zip_get_name(archive.get(), index, ZIP_FL_ENC_RAW);
    name.consume_back(".npy");
    members.push_back({name.str(), index});
  }
  return Error::success();
}

void NpzReader::warnIfOrderDecides(ArrayRef<size_t> indices) const {
  StringSet<> types;
  for (size_t index : indices) {
    RawArray array = targets[index].array;
    if (types
            .insert(array.type.str() + "x" +
                    join(map_range(array.shape, itostr), "x"))
            .second)
      continue;
    WithColor::warning() << "the module has no names to match those in '"
                         << path << "', so its arrays are taken in order: "
                         << quote(*sources[index]) << " is "
                         << targets[index].description << "\n";
    return;
  }
}

Error NpzReader::matchMembers() {
  StringMap<size_t> indices;
  for (auto [index, target] : enumerate(targets))
    indices["arr_" + utostr(index)] = index;
  for (auto [index, target] : enumerate(targets))
    if (!getName(target).empty())
      indices.try_emplace(getName(target), index);

  SmallVector<const Member *> unmatched;
  for (const Member &member : members) {
    auto found = indices.find(member.name);
    if (found == indices.end() && StringRef(member.name).starts_with("arr_"))
      return refuse(
          formatv("has the array {0}, but the last one must be 'arr_{1}'",
                  quote(member), targets.size() - 1));
    if (found == indices.end())
      unmatched.push_back(&member);
    else if (const Member *other =
                 std::exchange(sources[found->second], &member))
      return refuse("has both " + quote(*other) + " and " + quote(member) +
                    " for " + targets[found->second].description);
  }

  SmallVector<size_t> inOrder;
  for (auto [index, target, source] : enumerate(targets, sources)) {
    if (source)
      continue;
    source = unmatched[inOrder.size()];
    if (!getName(target).empty())
      return refuse("has no array for " + target.description +
                    ", and its array " + quote(*source) + " matches no name");
    inOrder.push_back(index);
  }
  warnIfOrderDecides(inOrder);
  return Error::success();
}

Error NpzReader::read(const Member &member, RawArray array) {
  std::string name = quote(member) + " in '" + path + "'", contents;
  File file(zip_fopen_index(archive.get(), member.index, 0), zip_fclose);
  if (!file)
    return createStringError(name +
                             " cannot be read: " + zip_strerror(archive.get()));
  // The start of a member that is too large still says what is wrong with it.
  // The read that finds the end compares the checksum.
  std::vector<char> piece(1 << 20);
  while (contents.size() <= getMaxNpyBytes(array)) {
    zip_int64_t count = zip_fread(file.get(), piece.data(), piece.size());
    if (count < 0)
      return createStringError(name +
                               " is damaged: " + zip_file_strerror(file.get()));
    if (count == 0)
      break;
    contents.append(piece.data(), count);
  }
  return parseNpy(contents, name, array);
}

Error NpzReader::run() {
  if (Error error = listMembers())
    return error;
  if (Error error = matchMembers())
    return error;
  for (auto [target, source] : zip_equal(targets, sources))
    if (Error error = read(*source, target.array))
      return createStringError(target.description + ": " +
                               toString(std::move(error)));
  return Error::success();
}

Error mlir::ebb::readNpz(StringRef path, ArrayRef<NpzTarget> targets) {
  return NpzReader(path, targets).run();
}

//===----------------------------------------------------------------------===//
// Writing
//===----------------------------------------------------------------------===//

/// The library reads `contents` when the archive is closed.
static bool addMember(zip_t *archive, size_t index, StringRef contents) {
  // One date for all, so that equal results give equal files.
  constexpr zip_uint16_t kFirstOfJanuary1980 = 1 << 5 | 1;
  std::string name = "arr_" + utostr(index) + ".npy";
  Source source(zip_source_buffer(archive, contents.data(), contents.size(), 0),
                zip_source_free);
  if (!source || zip_file_add(archive, name.c_str(), source.get(), 0) < 0)
    return false;
  std::ignore = source.release();
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kFirstOfJanuary1980, 0) == 0;
}

Expected<std::string> mlir::ebb::packNpz(ArrayRef<RawArray> arrays) {
  // The library writes nothing for an archive that is only its last record.
  if (arrays.empty())
    return "PK\5\6" + std::string(18, '\0');
  auto refuse = [] {
    return createStringError("cannot pack the arrays into a .npz archive");
  };
  // It is built in memory, so that a file is replaced whole or not at all.
  Source memory(zip_source_buffer_create(nullptr, 0, 0, nullptr),
                zip_source_free);
  Archive archive(
      memory ? zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr)
             : nullptr,
      zip_discard);
  if (!archive)
    return refuse();
  zip_source_keep(memory.get());
  std::vector<std::string> members(arrays.size());
  for (auto [index, array, contents] : enumerate(arrays, members)) {
    raw_string_ostream os(contents);
    writeNpy(os, array);
    if (!addMember(archive.get(), index, contents))
      return refuse();
  }
  if (zip_close(archive.get()) != 0)
    return refuse();
  std::ignore = archive.release();
  members.clear();

  zip_stat_t stat;
  if (zip_source_stat(memory.get(), &stat) != 0 ||
      zip_source_open(memory.get()) != 0)
    return refuse();
  std::string bytes(stat.size, '\0');
  if (zip_source_read(memory.get(), bytes.data(), bytes.size()) !=
      static_cast<zip_int64_t>(bytes.size()))
    return refuse();
  return bytes;
}
