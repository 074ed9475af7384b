//===- RegionCost.h - What a loop over chunks costs -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_REGIONCOST_H
#define EBB_LIB_FIT_SPLIT_REGIONCOST_H

#include "Fit/Split/ChunkedRegion.h"

namespace mlir::ebb {

/// Estimates that compare the ways to cut one sink, before any is written.
struct RegionCost {
  explicit RegionCost(const ChunkedRegion &region);

  /// Whether the loop keeps more large values from existing than it stores.
  bool savesMemory() const { return savedBytes > storedBytes; }
  bool isBetterThan(const RegionCost &other) const {
    return std::pair(storesTooMuch, getPrice()) <
           std::pair(other.storesTooMuch, other.getPrice());
  }

  /// The largest buffer that is cut, and along which dimension.
  ChunkedRegion::Cut largest = {};
  int64_t largestBytes = 0;
  /// How many chunks make the loop a small part of the room. A plan takes about
  /// a quarter as many. There may be fewer parts.
  double numChunks = 2;
  /// Whether even one part is too large.
  bool needsInnerLoop = false;

private:
  /// The time that is lost for each byte that the loop takes care of.
  double getPrice() const;

  /// Whether the large values that stay whole take most of the room.
  bool storesTooMuch = false;
  double savedBytes = 0, storedBytes = 0;
  /// What the sinks read. A sink that is left out needs another loop.
  double sunkBytes = 0;
  /// The time that is lost once, and in each trip whatever its size: launches,
  /// and reading what is whole.
  double seconds = 0, secondsPerTrip = 0;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_REGIONCOST_H
