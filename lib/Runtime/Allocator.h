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

/// Allocates device memory, and tracks the peak. The allocator must outlive its
/// allocations, and is not thread-safe.
class Allocator {
public:
  using Memory = std::unique_ptr<char, std::function<void(char *)>>;

  /// Allocates zeroed host memory that is aligned for any buffer. A guard page
  /// on each side catches stray accesses.
  formats::Status allocate(int64_t bytes, Memory &memory);
  /// Allocates on any device. A GPU's memory is neither zeroed nor guarded.
  formats::Status allocate(Device &device, int64_t bytes, Memory &memory);

  /// The most bytes that were handed out at once.
  int64_t getHighWaterMark() const { return highWaterMark; }

private:
  int64_t bytesInUse = 0, highWaterMark = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_ALLOCATOR_H
