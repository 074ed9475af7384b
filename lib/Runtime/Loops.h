//===- Loops.h - Walks the loops of a contraction ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_LOOPS_H
#define EBB_LIB_RUNTIME_LOOPS_H

#include "ebb/Formats/KernelInterface.h"

namespace mlir::ebb::runtime {

/// Positions in the three arrays, in elements.
struct Offsets {
  void advance(const EbbLoop &loop, int64_t trips) {
    lhs += trips * loop.lhs;
    rhs += trips * loop.rhs;
    result += trips * loop.result;
  }
  /// Moves to trip number `trip` of a nest of loops.
  void advance(const EbbLoop *loops, int64_t numLoops, int64_t trip) {
    for (; numLoops-- > 0; trip /= loops[numLoops].extent)
      advance(loops[numLoops], trip % loops[numLoops].extent);
  }

  int64_t lhs = 0, rhs = 0, result = 0;
};

inline int64_t countTrips(const EbbLoop *loops, int64_t numLoops) {
  int64_t trips = 1;
  for (int64_t index = 0; index < numLoops; ++index)
    trips *= loops[index].extent;
  return trips;
}

inline int64_t divideCeil(int64_t lhs, int64_t rhs) {
  return (lhs + rhs - 1) / rhs;
}

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_LOOPS_H
