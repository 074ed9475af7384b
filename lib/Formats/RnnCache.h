//===- RnnCache.h - Timings of RNN algorithms, kept in a file ---*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_RNNCACHE_H
#define EBB_LIB_FORMATS_RNNCACHE_H

#include "Formats/Status.h"

#include <cstdint>
#include <map>
#include <tuple>

namespace mlir::ebb::formats {

constexpr int64_t kRnnCacheVersion = 1;

/// The result of trying one algorithm. The cache stores trials rather than
/// choices, so that it is valid for any budget.
struct RnnTrial {
  /// Why the library rejects the algorithm; empty if it does not.
  std::string refusal;
  int64_t workspaceBytes = 0, reserveBytes = 0;
  int64_t forwardNanoseconds = 0, backwardNanoseconds = 0;

  int64_t getNanoseconds() const {
    return forwardNanoseconds + backwardNanoseconds;
  }
};

struct RnnTrialKey {
  std::string device, library, shape, algorithm;

  bool operator<(const RnnTrialKey &other) const {
    return std::tie(device, library, shape, algorithm) <
           std::tie(other.device, other.library, other.shape, other.algorithm);
  }
};

using RnnTrials = std::map<RnnTrialKey, RnnTrial>;

/// A file that does not exist has no trials.
Status readRnnCache(const std::string &path, RnnTrials &trials);

/// Adds to what the file has, under a lock, and replaces it whole. A damaged
/// cache starts anew, but any other file or version is left alone.
Status addToRnnCache(const std::string &path, const RnnTrials &trials);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_RNNCACHE_H
