//===- Peak.h - The peak memory of a module ---------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_ANALYSIS_PEAK_H
#define EBB_ANALYSIS_PEAK_H

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace mlir::ebb {

/// What `--ebb-report` says of a module. It refers to no op, so it stays valid
/// when the module changes.
struct Peak {
  struct Buffer {
    int64_t bytes;
    /// Of the op or the argument that defines it.
    Location loc;
    /// Null for scratch memory.
    Type type;
    /// For people: what made it, and why it is alive.
    std::string origin, reason;
  };

  /// The most that is on the entry's device at once.
  int64_t bytes;
  /// The part that no plan can lower: arguments, results and constants.
  int64_t residentBytes;
  /// Of the op at which the peak falls.
  Location loc;
  /// All that is alive there, largest first.
  std::vector<Buffer> buffers;
};

/// These mean what the passes' options of the same names do.
struct PeakOptions {
  std::string target;
  std::string entry;
};

/// Emits an error on failure. Does not change `module`.
FailureOr<Peak> findPeak(ModuleOp module, const PeakOptions &options = {});

} // namespace mlir::ebb

#endif // EBB_ANALYSIS_PEAK_H
