//===- Profiling.h - The profiling flags of ebb-run -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_EBB_RUN_PROFILING_H
#define EBB_TOOLS_EBB_RUN_PROFILING_H

#include "Profiling/Sites.h"
#include "Runtime/ProfileOutput.h"
#include "llvm/Support/CommandLine.h"

namespace mlir::ebb {

struct ProfilingOptions {
  runtime::ProfileOutput output;
  /// Nothing for a plain run.
  std::optional<Granularity> granularity;
};

class ProfilingFlags {
public:
  explicit ProfilingFlags(llvm::cl::OptionCategory &category);

  /// Prints an error if the flags make no sense, or name a file that plainly
  /// cannot be written.
  FailureOr<ProfilingOptions> get() const;

private:
  llvm::cl::opt<std::string> profile, trace;
  llvm::cl::opt<bool> computationsOnly;
  llvm::cl::opt<unsigned> rows, spans;
};

} // namespace mlir::ebb

#endif // EBB_TOOLS_EBB_RUN_PROFILING_H
