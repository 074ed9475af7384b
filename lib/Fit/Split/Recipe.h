//===- Recipe.h - What to split ---------------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_SPLIT_RECIPE_H
#define EBB_LIB_FIT_SPLIT_RECIPE_H

#include <cstdint>
#include <tuple>

namespace mlir::ebb {

/// Decides which ops of a module go into which loops over chunks.
struct Recipe {
  /// A computed value that is larger than this should never exist whole.
  int64_t maxValueBytes = 0;
  /// About how much memory there is for all temporaries.
  int64_t roomBytes = 0;
  /// Whether a loop takes in every op that it can, and not only those that it
  /// must. Along the batch, that is gradient accumulation.
  bool isWide = false;

  auto getKey() const { return std::tie(maxValueBytes, roomBytes, isWide); }
  bool operator<(const Recipe &other) const {
    return getKey() < other.getKey();
  }
  bool operator==(const Recipe &other) const {
    return getKey() == other.getKey();
  }
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_SPLIT_RECIPE_H
