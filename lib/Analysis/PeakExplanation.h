//===- PeakExplanation.h - What is in memory at the peak --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_PEAKEXPLANATION_H
#define EBB_LIB_ANALYSIS_PEAKEXPLANATION_H

#include "Analysis/PeakMemory.h"

namespace mlir::ebb {

/// A buffer, or a workspace, that takes device memory at the peak.
struct LiveBuffer {
  int64_t size;
  Location loc;
  /// Null for a workspace.
  Type type;
  std::string origin;
  /// Why it is alive.
  std::string reason;
  /// Whether it is there from start to end, so that no plan can free it.
  bool isResident;
};

struct PeakExplanation {
  /// The op at which the peak falls, last, after the ops through which the
  /// entry runs it.
  SmallVector<Operation *> path;
  /// Largest first.
  std::vector<LiveBuffer> buffers;
};

PeakExplanation explainPeak(const PeakMemory &memory);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_PEAKEXPLANATION_H
