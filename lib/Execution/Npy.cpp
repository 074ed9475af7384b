//===- Npy.cpp - Reads and writes NumPy's array files ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// A file is a magic string, a version, the length of the header, and a header
// such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }. The
// elements follow.

#include "Execution/Npy.h"

#include "Formats/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/EndianStream.h"

using namespace llvm;
using namespace mlir::ebb;

static constexpr StringLiteral kMagic = "\x93NUMPY";
static constexpr size_t kMaxHeaderBytes = 1 << 20;

static std::string formatShape(ArrayRef<int64_t> shape) {
  return "(" + join(map_range(shape, itostr), ", ") +
         (shape.size() == 1 ? ",)" : ")");
}

namespace {
struct Header {
  std::string type;
  bool isFortran = false;
  SmallVector<int64_t> shape;
};
} // namespace

/// Takes the header off the front of `file`.
static std::optional<Header> parseHeader(StringRef &file) {
  if (file.size() < 6 || file[0] < 1 || file[0] > 3)
    return std::nullopt;
  size_t start = file[0] == 1 ? 4 : 6;
  size_t length = file[0] == 1 ? support::endian::read16le(&file.data()[2])
                               : support::endian::read32le(&file.data()[2]);
  if (length > file.size() - start)
    return std::nullopt;
  std::string text = file.substr(start, length).str();
  file = file.drop_front(start + length);
  erase_if(text, isSpace);
  replace(text, '"', '\'');
  auto getField = [&](StringRef key) {
    return StringRef(text).split(key).second;
  };

  Header header;
  StringRef order = getField("'fortran_order':"), shape = getField("'shape':(");
  header.type = getField("'descr':'").split('\'').first;
  header.isFortran = order.starts_with("True");
  while (!shape.consume_front(")")) {
    if (shape.consumeInteger(10, header.shape.emplace_back()))
      return std::nullopt;
    shape.consume_front(",");
  }
  if (header.type.empty() || !all_of(header.type, isPrint) ||
      (!header.isFortran && !order.starts_with("False")))
    return std::nullopt;
  return header;
}

static void copyFromFortranOrder(StringRef data, RawArray array) {
  ArrayRef<int64_t> shape = array.shape;
  size_t size = array.type.bytes;
  for (size_t source = 0; source * size < data.size(); ++source) {
    size_t target = 0, rest = source;
    for (int64_t extent : shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&array.bytes[target * size], &data.data()[source * size], size);
  }
}

size_t mlir::ebb::getMaxNpyBytes(RawArray array) {
  return 2 * array.bytes.size() + kMaxHeaderBytes;
}

Error mlir::ebb::readNpy(StringRef path, RawArray array) {
  std::string contents;
  size_t maxBytes = getMaxNpyBytes(array);
  formats::Status status = formats::readFile(path.str(), maxBytes, contents);
  // The start of a file that is too large still says what is wrong with it.
  if (status.failed() && contents.size() <= maxBytes)
    return createStringError(status.getMessage());
  if (StringRef(contents).starts_with("PK"))
    return createStringError(
        "'" + path +
        "' is not a .npy file; the name of an archive must end in .npz");
  return parseNpy(contents, "'" + path + "'", array);
}

Error mlir::ebb::parseNpy(StringRef contents, const Twine &name,
                          RawArray array) {
  bool isTooLarge = contents.size() > getMaxNpyBytes(array);
  auto refuse = [&](const Twine &reason) {
    return createStringError(name + " " + reason);
  };
  StringRef data = contents;
  if (!data.consume_front(kMagic))
    return refuse("is not a .npy file");
  std::optional<Header> header = parseHeader(data);
  if (!header)
    return refuse("has a damaged header, or is not an array of numbers");
  std::string code = array.type.str();
  if (StringRef(header->type).ltrim("<>|=") != code)
    return refuse("has elements of type '" + header->type + "', not '" + code +
                  "'");
  if (ArrayRef(header->shape) != array.shape)
    return refuse("has the shape " + formatShape(header->shape) + ", not " +
                  formatShape(array.shape));
  if (isTooLarge || data.size() != array.bytes.size())
    return refuse(Twine(isTooLarge ? "has at least " : "has ") +
                  Twine(data.size()) + " bytes of elements, not " +
                  Twine(array.bytes.size()));

  if (header->isFortran && !data.empty())
    copyFromFortranOrder(data, array);
  else
    copy(data, array.bytes.begin());
  size_t size = array.type.getPartBytes();
  if (header->type.front() == '>')
    for (char *part = array.bytes.begin(); part != array.bytes.end();
         part += size)
      std::reverse(part, part + size);
  if (array.type.kind == TypeCode::Boolean)
    for (char &byte : array.bytes)
      byte = byte != 0 ? 1 : 0;
  return Error::success();
}

void mlir::ebb::writeNpy(raw_ostream &os, RawArray array) {
  constexpr size_t kPrefixBytes = kMagic.size() + 6, kAlignment = 64;
  std::string header =
      "{'descr': '<" + array.type.str() +
      "', 'fortran_order': False, 'shape': " + formatShape(array.shape) + ", }";
  header.resize(alignTo(kPrefixBytes + header.size() + 1, kAlignment) -
                    kPrefixBytes,
                ' ');
  header.back() = '\n';
  os << kMagic << '\2' << '\0';
  support::endian::write<uint32_t>(os, header.size(), endianness::little);
  os << header;
  os.write(array.bytes.data(), array.bytes.size());
}
