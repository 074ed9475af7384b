//===- Segments.h - Cuts a window into plain ones ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_CUDA_SEGMENTS_H
#define EBB_LIB_RUNTIME_CUDA_SEGMENTS_H

#include "ebb/Formats/KernelInterface.h"

#include <vector>

namespace mlir::ebb::runtime::cuda {

/// A part of one spatial dimension that cuDNN can take: its input is not
/// dilated, and has the same padding at both ends.
struct Segment {
  struct Range {
    int64_t first = 0, count = 1, step = 1;
  };

  Range input, taps, result;
  int64_t stride = 1, dilation = 1, padding = 0;
};

struct Segments {
  std::vector<Segment> list;
  /// Whether each result is in exactly one segment. If not, the segments must
  /// be added to a zeroed result.
  bool isPartition = true;
};

/// No segment has more than `maxTaps` taps. `window` is not reversed.
Segments cutWindow(const EbbWindow &window, int64_t maxTaps);

} // namespace mlir::ebb::runtime::cuda

#endif // EBB_LIB_RUNTIME_CUDA_SEGMENTS_H
