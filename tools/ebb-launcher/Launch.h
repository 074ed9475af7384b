//===- Launch.h - Runs an emitted program -----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_EBB_LAUNCHER_LAUNCH_H
#define EBB_TOOLS_EBB_LAUNCHER_LAUNCH_H

#include "Runtime/ProfileOutput.h"

namespace mlir::ebb {

/// See the flags of the same names.
struct LaunchOptions {
  std::string folder, device, summary;
  std::vector<std::string> inputs, outputs, expected;
  uint64_t seed = 0, steps = 1;
  unsigned numThreads = 0;
  double tolerance = 1e-5;
  bool timeSteps = false, blocks = false;
  runtime::ProfileOutput profiling;
};

runtime::Status launch(const LaunchOptions &options);

} // namespace mlir::ebb

#endif // EBB_TOOLS_EBB_LAUNCHER_LAUNCH_H
