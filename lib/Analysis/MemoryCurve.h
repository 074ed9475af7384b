//===- MemoryCurve.h - Memory over the run of a program ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_MEMORYCURVE_H
#define EBB_LIB_ANALYSIS_MEMORYCURVE_H

#include "Analysis/PeakMemory.h"

namespace mlir::ebb {

/// Cuts the run of the entry into `numSlices` equal times, and returns the most
/// bytes that are alive on the device in each. A call shows its callee; a loop
/// or a branch stays at its peak throughout.
std::vector<int64_t> sampleMemory(const PeakMemory &memory,
                                  size_t numSlices = 256);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_MEMORYCURVE_H
