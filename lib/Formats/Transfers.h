//===- Transfers.h - Data that went from device to device -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_TRANSFERS_H
#define EBB_LIB_FORMATS_TRANSFERS_H

#include <cstdint>
#include <string>
#include <vector>

namespace mlir::ebb::formats {

/// One tensor, or other piece of data, as its receiver saw it arrive.
struct Transfer {
  uint64_t step = 0;
  /// In nanoseconds, from any origin.
  int64_t start = 0, end = 0;
  std::string tensor, source, destination;
  int64_t bytes = 0;
  std::string method, details;
};

/// The sum of the transfers from one device to another.
struct Link {
  std::string source, destination;
  int64_t count = 0, bytes = 0, nanoseconds = 0;

  double getBytesPerSecond() const;
};

/// Keeps `links` in the order of their names.
void addToLinks(std::vector<Link> &links, const Transfer &transfer);

/// Returns a JSON list.
std::string printLinks(const std::vector<Link> &links);

/// Goes up only when an older reader would misread a file.
inline constexpr int kTransfersVersion = 1;

/// Returns the log of the steps from 1 to `numSteps`, by step and by receiver.
std::string printTransfers(std::vector<Transfer> transfers, uint64_t numSteps,
                           uint64_t numDropped);

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_TRANSFERS_H
