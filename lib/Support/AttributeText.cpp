//===- AttributeText.cpp - Reads attributes by their text -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/AttributeText.h"

#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;

std::string ebb::printAttribute(Attribute attribute) {
  return attribute ? llvm::to_string(attribute) : "";
}

SmallVector<StringRef> ebb::splitList(StringRef text, StringRef opening) {
  text = text.split(opening).second;
  SmallVector<StringRef> items;
  size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (auto [position, character] : llvm::enumerate(text)) {
    // MLIR escapes a quote within a string as \22.
    quoted ^= character == '"';
    if (quoted)
      continue;
    depth += StringRef("<[{(").contains(character);
    depth -= StringRef(">]})").contains(character);
    if (depth >= 0 && (depth > 0 || character != ','))
      continue;
    if (StringRef item = text.slice(start, position).trim(); !item.empty())
      items.push_back(item);
    if (depth < 0)
      return items;
    start = position + 1;
  }
  return {};
}

SmallVector<int64_t, 6> ebb::getField(Attribute attribute, StringRef name) {
  std::string text = printAttribute(attribute);
  // No field's name is a part of another's in the same attribute.
  StringRef value = StringRef(text).split(name).second.ltrim(" \t\r\n=");
  SmallVector<int64_t, 6> numbers;
  for (StringRef item : value.starts_with("[") ? splitList(value, "[")
                                               : SmallVector<StringRef>{value})
    if (int64_t number = 0; !item.consumeInteger(10, number))
      numbers.push_back(number);
  return numbers;
}

std::string ebb::getEnumCase(Attribute attribute) {
  std::string text = printAttribute(attribute);
  return StringRef(text).rtrim("> ").rsplit(' ').second.str();
}

std::array<SmallVector<std::string, 4>, 3>
ebb::getConvLayouts(Attribute attribute) {
  std::string text = printAttribute(attribute);
  StringRef rest = text;
  std::array<SmallVector<std::string, 4>, 3> layouts;
  for (auto &layout : layouts) {
    for (StringRef label : splitList(rest, "["))
      layout.push_back(label.str());
    rest = rest.split(']').second;
  }
  return layouts;
}
