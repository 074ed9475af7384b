//===- Recomputation.h - The work that a module repeats ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_RECOMPUTATION_H
#define EBB_LIB_ANALYSIS_RECOMPUTATION_H

#include "Analysis/PeakMemory.h"

#include <set>

namespace mlir::ebb {

/// The instructions of one source line that are marked as clones.
struct RecomputedLine {
  /// Empty for the instructions that have no source line.
  std::string sourceLine;
  size_t numInstructions = 0;
  /// The names of their root ops.
  std::set<StringRef> ops;
  /// Their time over all the trips of the loops around them, and all branches.
  double nanoseconds = 0;
};

/// Returns the lines, the costliest first.
std::vector<RecomputedLine> findRecomputation(const PeakMemory &memory);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_RECOMPUTATION_H
