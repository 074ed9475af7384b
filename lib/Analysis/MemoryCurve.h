//===- MemoryCurve.h - Memory over the run of a program ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_MEMORYCURVE_H
#define EBB_LIB_ANALYSIS_MEMORYCURVE_H

#include "Analysis/PeakMemory.h"
#include "Analysis/Place.h"

namespace mlir::ebb {

/// The run of the entry, cut into equal times. A call shows its callee; a loop
/// or a branch stays at its peak throughout. It refers to no op, so it outlasts
/// the module.
struct MemoryCurve {
  /// The moment of a slice at which the most bytes are alive on the device.
  struct Slice {
    int64_t bytes = 0;
    /// The temporaries among them, each with its index in `makers`.
    std::vector<std::pair<size_t, int64_t>> temporaries;
    /// The op that is running. Its location is null if there is none.
    Origin running;

    /// These two are of the whole slice: the most bytes on the host, and the
    /// share of the time in which the device waits for copies.
    int64_t hostBytes = 0;
    double waiting = 0;
  };

  std::vector<Slice> slices;
  std::vector<Origin> makers;
  int64_t residentBytes = 0;

  const Slice &getPeak() const {
    return *llvm::max_element(slices, [](const Slice &lhs, const Slice &rhs) {
      return lhs.bytes < rhs.bytes;
    });
  }
};

std::shared_ptr<const MemoryCurve> traceMemory(const PeakMemory &memory);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_MEMORYCURVE_H
