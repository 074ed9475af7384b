//===- Allocator.h - Device memory, and how much was taken ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_ALLOCATOR_H
#define EBB_LIB_RUNTIME_ALLOCATOR_H

#include "Formats/Status.h"

#include <cstdint>
#include <functional>
#include <memory>

namespace mlir::ebb::runtime {

class Device;

/// Hands out a device's memory. It outlives what it hands out, and one
/// thread at a time uses it.
class Allocator {
public:
  using Memory = std::unique_ptr<char, std::function<void(char *)>>;

  /// Gives zeroed memory that is aligned for any buffer. It lies between two
  /// pages that cannot be touched, so a stray access cannot go unnoticed.
  formats::Status allocate(int64_t bytes, Memory &memory);
  /// Likewise on any device. A GPU's memory is neither zeroed nor guarded.
  formats::Status allocate(Device &device, int64_t bytes, Memory &memory);

  /// The most bytes that were handed out at once.
  int64_t getHighWaterMark() const { return highWaterMark; }

private:
  int64_t bytesInUse = 0, highWaterMark = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_ALLOCATOR_H
