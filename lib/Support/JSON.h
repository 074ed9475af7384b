//===- JSON.h - Guards around llvm::json ------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SUPPORT_JSON_H
#define EBB_LIB_SUPPORT_JSON_H

#include "llvm/Support/JSON.h"
#include "llvm/Support/Regex.h"

namespace mlir::ebb {

/// Names the mistake in text that is not JSON, if it is one that people make.
inline std::string explainBrokenJSON(llvm::StringRef text) {
  if (text.trim().empty())
    return "; the file is empty";
  std::string code;
  bool inString = false;
  for (size_t index = 0; index < text.size(); ++index) {
    inString ^= text[index] == '"';
    if (inString)
      index += text[index] == '\\';
    else
      code += text[index];
  }
  for (auto [pattern, hint] :
       {std::pair("```", "; remove the Markdown fence"),
        {"//|/\\*|#", "; JSON has no comments"},
        {",[[:space:]]*[]}]", "; JSON allows no comma before ] or }"},
        {"NaN|Infinity", "; JSON has no NaN or Infinity"}})
    if (llvm::Regex(pattern).match(code))
      return hint;
  return "";
}

/// Parses a file's text. An error starts with `LINE:COLUMN`.
inline llvm::Expected<llvm::json::Value> parseJSON(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  // LLVM's parser recurses without a limit.
  constexpr int kMaxDepth = 64;
  int depth = 0;
  bool inString = false;
  for (size_t index = 0; index < text.size(); ++index) {
    char next = text[index];
    inString ^= next == '"';
    if (inString)
      index += next == '\\';
    else
      depth += (next == '[' || next == '{') - (next == ']' || next == '}');
    if (depth > kMaxDepth) {
      llvm::StringRef before = text.take_front(index);
      return llvm::createStringError("%zu:%zu: nested more than %d deep",
                                     before.count('\n') + 1,
                                     index - before.rfind('\n'), kMaxDepth);
    }
  }
  llvm::Expected<llvm::json::Value> root = llvm::json::parse(text);
  if (root)
    return root;
  return llvm::createStringError(
      llvm::Regex(R"(^\[([0-9]+:[0-9]+), byte=[0-9]+\]:)")
          .sub("\\1: broken JSON:", llvm::toString(root.takeError())) +
      explainBrokenJSON(text));
}

/// Names and paths come from the input, and need not be UTF-8 as JSON must.
inline std::string toUTF8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

} // namespace mlir::ebb

#endif // EBB_LIB_SUPPORT_JSON_H
