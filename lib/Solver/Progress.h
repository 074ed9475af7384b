//===- Progress.h - Shows a long search on a terminal -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_PROGRESS_H
#define EBB_LIB_SOLVER_PROGRESS_H

#include "llvm/Support/raw_ostream.h"

#include <chrono>

namespace mlir::ebb::solver {

/// Keeps one line up to date, from `delay` after it was made. It writes nothing
/// to a stream that is not a terminal.
class Progress {
public:
  Progress(llvm::StringRef name, llvm::raw_ostream &os,
           std::chrono::seconds delay = std::chrono::seconds(2))
      : name(name), os(os), isShown(os.is_displayed()),
        nextUpdate(start + delay) {}
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress() { clear(); }

  void startSearch() { ++numSearches; }
  /// Says how much of the present search is done.
  void update(size_t done, size_t total);
  /// Erases the line, so that other text can follow.
  void clear();

private:
  using Clock = std::chrono::steady_clock;

  llvm::StringRef name;
  llvm::raw_ostream &os;
  bool isShown;
  Clock::time_point start = Clock::now();
  Clock::time_point nextUpdate;
  size_t numSearches = 0;
  bool hasLine = false;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_PROGRESS_H
