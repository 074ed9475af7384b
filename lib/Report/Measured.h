//===- Measured.h - A compiler's figures for a module -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_MEASURED_H
#define EBB_LIB_REPORT_MEASURED_H

#include "llvm/Support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace mlir::ebb {

/// What a front end knows beyond the module; docs/memory.md has the file.
struct Measured {
  struct Argument {
    /// Its path as the user knows it, and its name in the module.
    std::string path, name;
    /// As in `NamedArgument`.
    std::string root;
    int64_t bytes = 0;
  };

  std::string title;
  int64_t peakBytes = 0, resultBytes = 0, constantBytes = 0;
  std::vector<Argument> arguments;
  std::optional<int64_t> budgetBytes, peakBytesBefore;
  /// In the front end's own words, to show in place of ebb's.
  std::optional<std::vector<std::string>> advice;
};

llvm::Expected<Measured> readMeasured(const std::string &path);

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_MEASURED_H
