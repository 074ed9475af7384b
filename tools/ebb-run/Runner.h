//===- Runner.h - Runs a module as the flags say ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_EBB_RUN_RUNNER_H
#define EBB_TOOLS_EBB_RUN_RUNNER_H

#include "Formats/Status.h"
#include "Profiling.h"
#include "mlir/Support/LLVM.h"

#include <string>
#include <vector>

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::ebb {

/// See the flags of the same names.
struct RunOptions {
  std::string module, entry, device, compare, summary, transfers;
  std::optional<std::string> emit;
  std::vector<std::string> inputs, outputs;
  uint64_t seed = 0, steps = 1;
  unsigned numThreads = 0;
  double tolerance = 0;
  bool timeSteps = false;
  ProfilingOptions profiling;
};

/// Prints `problem` as an error of ebb-run, and returns failure.
LogicalResult refuse(const Twine &problem);
/// Likewise for the message of `status`, if it is a failure.
LogicalResult report(const formats::Status &status);

/// On failure it has printed an error, and no output file is damaged.
LogicalResult run(RunOptions options, DialectRegistry &registry);

} // namespace mlir::ebb

#endif // EBB_TOOLS_EBB_RUN_RUNNER_H
