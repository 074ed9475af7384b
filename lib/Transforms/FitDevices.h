//===- FitDevices.h - Fits each device into its budget ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_FITDEVICES_H
#define EBB_LIB_TRANSFORMS_FITDEVICES_H

#include "Transforms/Fit.h"

namespace mlir::ebb {

struct DeviceBudgets {
  /// Accepts a list such as "1GiB,cpu:1=2GiB", whose items name a device or
  /// else apply to all the others.
  static llvm::Expected<DeviceBudgets> parse(StringRef text);

  std::map<std::string, Budget, std::less<>> byName;
  /// Without it, the other devices have no limit.
  std::optional<Budget> others;
};

/// Fits each function that a device runs as a problem of its own, with the
/// device's budget in place of that in `options`. Returns what it did to each,
/// the entry first. On failure, emits an error and leaves `module` as it was.
FailureOr<std::vector<FitSummary>> fitDevices(ModuleOp module,
                                              const FitOptions &options,
                                              const DeviceBudgets &budgets);

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_FITDEVICES_H
