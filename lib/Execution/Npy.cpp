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

using namespace mlir;
using namespace mlir::ebb;
using llvm::createStringError;

static constexpr StringLiteral kMagic = "\x93NUMPY";
static constexpr size_t kMaxHeaderBytes = 1 << 20;

/// Returns NumPy's name for the elements, without the byte order.
static std::string getTypeCode(ArrayView array) {
  Type type = array.type.getElementType();
  size_t size = array.getPartBytes();
  if (isa<ComplexType>(type))
    return "c" + llvm::utostr(2 * size);
  const char *kind = type.isBF16()              ? "V"
                     : isa<FloatType>(type)     ? "f"
                     : type.isInteger(1)        ? "b"
                     : type.isUnsignedInteger() ? "u"
                                                : "i";
  return kind + llvm::utostr(size);
}

static std::string formatShape(ArrayRef<int64_t> shape) {
  return "(" + llvm::join(llvm::map_range(shape, llvm::itostr), ", ") +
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
  size_t length = file[0] == 1
                      ? llvm::support::endian::read16le(&file.data()[2])
                      : llvm::support::endian::read32le(&file.data()[2]);
  if (length > file.size() - start)
    return std::nullopt;
  std::string text = file.substr(start, length).str();
  file = file.drop_front(start + length);
  llvm::erase_if(text, llvm::isSpace);
  llvm::replace(text, '"', '\'');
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
  if (header.type.empty() || !llvm::all_of(header.type, llvm::isPrint) ||
      (!header.isFortran && !order.starts_with("False")))
    return std::nullopt;
  return header;
}

static void copyFromFortranOrder(StringRef data, ArrayView array) {
  ArrayRef<int64_t> shape = array.type.getShape();
  size_t size = data.size() / array.type.getNumElements();
  for (size_t source = 0; source * size < data.size(); ++source) {
    size_t target = 0, rest = source;
    for (int64_t extent : shape) {
      target = target * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&array.bytes[target * size], &data.data()[source * size], size);
  }
}

llvm::Error ebb::readNpy(StringRef path, ArrayView array) {
  std::string contents;
  formats::Status status = formats::readFile(
      path.str(), 2 * array.bytes.size() + kMaxHeaderBytes, contents);
  if (status.failed())
    return createStringError(status.getMessage());
  auto refuse = [&](const Twine &reason) {
    return createStringError("'" + path + "' " + reason);
  };
  StringRef data = contents;
  if (!data.consume_front(kMagic))
    return refuse("is not a .npy file");
  std::optional<Header> header = parseHeader(data);
  if (!header)
    return refuse("has a damaged header, or is not an array of numbers");
  std::string code = getTypeCode(array);
  if (StringRef(header->type).ltrim("<>|=") != code)
    return refuse("has elements of type '" + header->type + "', not '" + code +
                  "'");
  if (header->shape != array.type.getShape())
    return refuse("has the shape " + formatShape(header->shape) + ", not " +
                  formatShape(array.type.getShape()));
  if (data.size() != array.bytes.size())
    return refuse("has " + Twine(data.size()) + " bytes of elements, not " +
                  Twine(array.bytes.size()));

  if (header->isFortran && !data.empty())
    copyFromFortranOrder(data, array);
  else
    llvm::copy(data, array.bytes.begin());
  size_t size = array.getPartBytes();
  if (header->type.front() == '>')
    for (char *part = array.bytes.begin(); part != array.bytes.end();
         part += size)
      std::reverse(part, part + size);
  if (array.getPartType().isInteger(1))
    for (char &byte : array.bytes)
      byte = byte != 0 ? 1 : 0;
  return llvm::Error::success();
}

void ebb::writeNpy(raw_ostream &os, ArrayView array) {
  constexpr size_t kPrefixBytes = kMagic.size() + 6, kAlignment = 64;
  std::string header = "{'descr': '<" + getTypeCode(array) +
                       "', 'fortran_order': False, 'shape': " +
                       formatShape(array.type.getShape()) + ", }";
  header.resize(llvm::alignTo(kPrefixBytes + header.size() + 1, kAlignment) -
                    kPrefixBytes,
                ' ');
  header.back() = '\n';
  os << kMagic << '\2' << '\0';
  llvm::support::endian::write<uint32_t>(os, header.size(),
                                         llvm::endianness::little);
  os << header;
  os.write(array.bytes.data(), array.bytes.size());
}
