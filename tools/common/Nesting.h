//===- Nesting.h - Limits on how deeply text nests --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_COMMON_NESTING_H
#define EBB_TOOLS_COMMON_NESTING_H

#include "mlir/Support/LLVM.h"

#include <optional>
#include <string>

namespace mlir::ebb {

/// MLIR's parser and printer recurse without a limit, so a text's brackets and
/// aliases are counted first. Offsets count bytes.
struct Nesting {
  struct Problem {
    size_t offset;
    std::string message;
  };

  /// Where the text goes past a limit.
  std::optional<Problem> problem;
  /// The innermost bracket that is still open at the end.
  std::optional<size_t> unclosed;
  /// The first character that is not ASCII, outside strings and comments.
  std::optional<size_t> nonASCII;
  /// Whether the text has any ops, alias definitions and locations.
  bool hasOps = false, hasAliases = false, hasLocations = false;
};

Nesting checkNesting(StringRef text);

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_NESTING_H
