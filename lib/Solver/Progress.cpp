//===- Progress.cpp - Shows a long search on a terminal -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Progress.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir::ebb::solver;

/// Returns to the first column, and erases the line.
static constexpr llvm::StringLiteral kEraseLine = "\r\033[K";

void Progress::update(size_t done, size_t total) {
  if (!isShown || Clock::now() < nextUpdate)
    return;
  nextUpdate = Clock::now() + std::chrono::milliseconds(100);
  std::chrono::duration<double> time = Clock::now() - start;
  os << llvm::formatv("{0}{1}: search {2} is {3}% done, after {4:F0} s",
                      kEraseLine, name, numSearches, 100 * done / total,
                      time.count())
            .str();
  os.flush();
  hasLine = true;
}

void Progress::clear() {
  if (std::exchange(hasLine, false))
    (os << kEraseLine).flush();
}
