//===- Autotuner.h - Picks the fastest algorithm that fits ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_RNN_AUTOTUNER_H
#define EBB_LIB_RUNTIME_RNN_AUTOTUNER_H

#include "Formats/RnnCache.h"
#include "Runtime/Rnn/Backend.h"

namespace mlir::ebb::runtime {

struct RnnChoice {
  struct Row {
    formats::RnnTrialKey key;
    formats::RnnTrial trial;
    bool fits = false, isTimed = false, isCached = false;
  };

  /// Formats the rows as a table.
  std::string getTable() const;

  unsigned algorithm = 0;
  /// One for each algorithm.
  std::vector<Row> rows;
  /// The cache's error, if any. It does not fail the tuning.
  Status cacheStatus;
};

/// Chooses the fastest algorithm whose scratch is within `limits`, by the time
/// of a forward and a backward pass together, after one of each to warm up.
///
/// The passes run on zeros in memory from `allocator`, and touch nothing else.
/// An algorithm that needs more memory is not timed, and is chosen only if no
/// algorithm was timed. Trials are read from and added to `cachePath`, unless
/// it is empty.
Status tuneRnn(RnnBackend &backend, const RnnProblem &problem,
               RnnScratchSizes limits, ScratchAllocator &allocator,
               const std::string &cachePath, RnnChoice &choice);

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_RNN_AUTOTUNER_H
