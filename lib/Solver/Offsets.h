//===- Offsets.h - Lays buffers out in one stretch of memory ----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_OFFSETS_H
#define EBB_LIB_SOLVER_OFFSETS_H

#include "Solver/Problem.h"

#include "llvm/ADT/ArrayRef.h"

#include <optional>

namespace mlir::ebb::solver {

/// No allocation asks for more.
constexpr Bytes kMaxAlignment = 64;

/// Memory that is needed from step `first` to step `last`, both included.
struct Allocation {
  Bytes size = 0;
  Bytes alignment = 1;
  size_t first = 0, last = 0;
};

/// A buffer outside the frame, such as a caller's for a result. Allocations may
/// use it before step `until`.
struct SpareBuffer {
  Bytes size = 0;
  Bytes alignment = 1;
  size_t until = 0;
};

struct Position {
  /// The spare buffer that `offset` counts from, instead of the frame.
  std::optional<unsigned> spare;
  Bytes offset = 0;
};

struct Layout {
  /// Parallel to the allocations.
  std::vector<Position> positions;
  /// Of the frame, which holds all that lies in no spare buffer.
  Bytes size = 0;
  Bytes alignment = 1;
};

/// Finds a small frame in which allocations that share a step do not overlap.
/// The search is bounded by a count, so equal inputs give equal layouts.
Layout assignOffsets(llvm::ArrayRef<Allocation> allocations,
                     llvm::ArrayRef<SpareBuffer> spares = {});

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_OFFSETS_H
