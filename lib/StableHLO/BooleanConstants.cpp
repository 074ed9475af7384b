//===- BooleanConstants.cpp - i1 tensors in hex ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/StableHLO/BooleanConstants.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace mlir;

namespace {

/// A `dense<"0x...">` of i1 in a text.
struct HexConstant {
  /// Where its digits start.
  size_t offset = 0;
  StringRef digits;
  SmallVector<uint64_t> shape;
  uint64_t count = 1;
};

} // namespace

static constexpr StringLiteral kOpening = "dense<\"0x";
static constexpr StringLiteral kQuote = "\"0x";

/// Reads the `"> : tensor<4x8xi1` that follows the digits.
static bool readBooleanType(StringRef rest, HexConstant &constant) {
  for (StringRef token : {"\"", ">", ":"}) {
    if (!rest.consume_front(token))
      return false;
    rest = rest.ltrim();
  }
  if (!rest.consume_front("tensor<") && !rest.consume_front("vector<"))
    return false;
  uint64_t size = 0;
  while (!rest.consumeInteger(10, size) && rest.consume_front("x")) {
    constant.shape.push_back(size);
    constant.count = llvm::SaturatingMultiply(constant.count, size);
  }
  return rest.starts_with("i1>") || rest.starts_with("i1,");
}

/// The opening cannot occur inside a string, where its quote would be escaped.
static SmallVector<HexConstant, 0> findConstants(StringRef text) {
  SmallVector<HexConstant, 0> constants;
  for (size_t at = 0; (at = text.find(kOpening, at)) != StringRef::npos;) {
    HexConstant constant;
    constant.offset = at + kOpening.size();
    constant.digits = text.substr(constant.offset).take_while(llvm::isHexDigit);
    at = constant.offset + constant.digits.size();
    if (constant.digits.size() % 2 == 0 &&
        readBooleanType(text.substr(at), constant) && constant.count > 1)
      constants.push_back(std::move(constant));
  }
  return constants;
}

void mlir::ebb::packBooleanConstants(std::string &text) {
  for (const HexConstant &constant : findConstants(text)) {
    if (constant.digits.size() / 2 != constant.count)
      continue;
    std::string bytes = llvm::fromHex(constant.digits);
    SmallVector<uint8_t> bits(llvm::divideCeil(constant.count, 8));
    for (size_t i = 0; i < bytes.size(); ++i)
      bits[i / 8] |= (bytes[i] != 0) << i % 8;
    std::string packed = llvm::toHex(bits) + '"';
    packed.resize(constant.digits.size() + 1, ' ');
    llvm::copy(packed, &text[constant.offset]);
  }
}

/// Prints the elements from `next` on as a nested list of this shape.
static void printList(ArrayRef<uint64_t> shape, function_ref<bool()> next,
                      raw_ostream &os) {
  if (shape.empty()) {
    os << (next() ? "true" : "false");
    return;
  }
  os << '[';
  for (uint64_t i = 0; i < shape.front(); ++i)
    printList(shape.drop_front(), next, os << (i ? ", " : ""));
  os << ']';
}

void mlir::ebb::unpackBooleanConstants(StringRef text, raw_ostream &os) {
  size_t written = 0;
  for (const HexConstant &constant : findConstants(text)) {
    if (constant.digits.size() / 2 != llvm::divideCeil(constant.count, 8))
      continue;
    StringRef before = text.slice(written, constant.offset - kQuote.size());
    os << before;
    written = constant.offset + constant.digits.size() + 1;

    std::string bits = llvm::fromHex(constant.digits);
    size_t index = 0;
    auto next = [&] {
      size_t i = index++;
      return (static_cast<uint8_t>(bits[i / 8]) >> i % 8 & 1) != 0;
    };
    if (!before.ends_with("= stablehlo.constant dense<")) {
      printList(constant.shape, next, os);
      continue;
    }
    os << kQuote;
    while (index < constant.count)
      os << (next() ? "01" : "00");
    os << '"';
  }
  os << text.substr(written);
}
