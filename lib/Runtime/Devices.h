//===- Devices.h - Devices by name, and their memory ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_DEVICES_H
#define EBB_LIB_RUNTIME_DEVICES_H

#include "Runtime/Allocator.h"
#include "Runtime/Device.h"

#include <string_view>

namespace mlir::ebb::runtime {

/// As in "cpu:1" or "cuda", which stands for "cuda:0".
struct DeviceName {
  static Status parse(std::string_view text, DeviceName &name);
  std::string str() const {
    return (isCuda ? "cuda:" : "cpu:") + std::to_string(ordinal);
  }

  bool isCuda = false;
  unsigned ordinal = 0;
};

Status openDevice(DeviceName name, std::unique_ptr<Device> &device);

/// Both copies block, and any thread may call them.
Status copyToDevice(Device &device, void *to, const void *from, size_t bytes);
Status copyToHost(Device &device, void *to, const void *from, size_t bytes);

/// The memory of a program, and the host's view of it. On the CPU the view is
/// the memory itself. On a GPU it is a copy, whose pages take host memory only
/// once they are touched.
///
/// The values that the program keeps in host memory lie apart, and are pinned
/// for a GPU. They count for no allocator's peak, and are their own view.
class Arena {
public:
  /// `device` and `allocator` must outlive the arena. A null device is the CPU.
  Status allocate(Device *device, Allocator &allocator, int64_t bytes);
  /// Follows `allocate`.
  Status allocateOnHost(int64_t bytes);

  char *getBase(bool onHost = false) const {
    return onHost ? host.get() : memory.get();
  }
  char *getView(bool onHost = false) const {
    return copy && !onHost ? copy.get() : getBase(onHost);
  }

  /// Copy a part of either view to the device, and from the device.
  Status send(const char *part, size_t bytes) const;
  Status receive(char *part, size_t bytes) const;

private:
  bool isCopy(const char *part) const;

  Device *device = nullptr;
  int64_t copyBytes = 0;
  Allocator hostAllocator;
  Allocator::Memory memory, copy, host;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_DEVICES_H
