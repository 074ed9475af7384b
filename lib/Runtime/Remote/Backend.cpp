//===- Backend.cpp - What remote calls need of a device -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Remote/Backend.h"

#include <algorithm>
#include <cstring>

using namespace mlir::ebb::runtime;

/// Bounds the staging buffer, and stays far below the 2 GiB that MPI can count.
static constexpr size_t kPieceBytes = size_t{64} << 20;

Status DeviceMemory::copyToDevice(void *to, const void *from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return {};
}

Status DeviceMemory::copyToHost(void *to, const void *from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return {};
}

Status DeviceMemory::read(void *buffer, size_t bytes, const Visitor &take) {
  std::vector<char> staging(isOnHost() ? 0 : std::min(bytes, kPieceBytes));
  Status status;
  for (size_t offset = 0; offset < bytes; offset += kPieceBytes) {
    size_t size = std::min(bytes - offset, kPieceBytes);
    char *piece = static_cast<char *>(buffer) + offset;
    if (!isOnHost())
      status.update(copyToHost(staging.data(), piece, size));
    status.update(take(isOnHost() ? piece : staging.data(), offset, size));
  }
  return status;
}

Status DeviceMemory::write(void *buffer, size_t bytes, const Visitor &fill) {
  bool isDirect = buffer && isOnHost();
  std::vector<char> staging(isDirect ? 0 : std::min(bytes, kPieceBytes));
  Status status;
  for (size_t offset = 0; offset < bytes; offset += kPieceBytes) {
    size_t size = std::min(bytes - offset, kPieceBytes);
    char *piece = buffer ? static_cast<char *>(buffer) + offset : nullptr;
    status.update(fill(isDirect ? piece : staging.data(), offset, size));
    if (buffer && !isDirect)
      status.update(copyToDevice(piece, staging.data(), size));
  }
  return status;
}
