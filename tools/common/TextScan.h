//===- TextScan.h - Looks over MLIR text before it is parsed ----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_COMMON_TEXTSCAN_H
#define EBB_TOOLS_COMMON_TEXTSCAN_H

#include "mlir/Support/LLVM.h"

#include <optional>
#include <string>

namespace mlir::ebb {

/// What one pass over the tokens of a module finds. Offsets count bytes.
struct TextScan {
  struct Problem {
    size_t offset;
    std::string message;
  };

  /// Why the text must not be parsed: it is binary or empty, or it nests so
  /// deeply that MLIR's recursive parser and printer would overflow the stack.
  std::optional<Problem> problem;
  /// The innermost bracket that is still open at the end.
  std::optional<size_t> unclosed;
  bool hasLocations = false;
};

TextScan scanText(StringRef text);

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_TEXTSCAN_H
