//===- FitDevices.h - Fits each device into its budget ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_FITDEVICES_H
#define EBB_LIB_FIT_FITDEVICES_H

#include "Fit/FitSession.h"

namespace mlir::ebb {

struct DeviceBudgets {
  /// Accepts a list such as "1GiB,cpu:1=2GiB", whose items name a device or
  /// else apply to all the others.
  static llvm::Expected<DeviceBudgets> parse(StringRef text);

  std::map<std::string, Budget, std::less<>> byName;
  /// If unset, the other devices have no limit.
  std::optional<Budget> others;
};

/// Fits each function that a device runs as a problem of its own, and returns
/// a result for each that has a budget, in the order of `findTasks`. Leaves
/// `module` as it was after an error, and after a miss unless
/// `options.bestEffort`.
FailureOr<std::vector<FitResult>> fitDevices(ModuleOp module,
                                             const FitOptions &options,
                                             const DeviceBudgets &budgets);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_FITDEVICES_H
