//===- Input.h - Reads and decodes the input --------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_COMMON_INPUT_H
#define EBB_TOOLS_COMMON_INPUT_H

#include "mlir/Support/LLVM.h"

#include <string>

namespace mlir::ebb {

/// A module's bytes, as MLIR's parser wants them.
struct Input {
  std::string name;
  /// Bytecode, or else UTF-8.
  std::string contents;
  bool hasLocations = false;
  /// A likely cause, to be printed if the contents turn out not to parse.
  std::string hint;
};

/// Reads the file, or standard input for `-`. Prints an error, and fails, for
/// input that would crash MLIR's parser or that it would explain badly.
FailureOr<Input> readInput(StringRef path);

} // namespace mlir::ebb

#endif // EBB_TOOLS_COMMON_INPUT_H
