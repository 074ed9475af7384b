//===- Device.h - Something that runs work ----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_DEVICE_H
#define EBB_LIB_RUNTIME_DEVICE_H

#include "Runtime/Stream.h"

namespace mlir::ebb::runtime {

/// A CPU or a GPU. A device must outlive its streams and events.
class Device {
public:
  virtual ~Device() = default;

  /// As in "cpu:0".
  virtual std::string getName() const = 0;
  /// In cycles per second, or 0 if it is not known.
  virtual double getClockRate() const = 0;

  virtual std::unique_ptr<Stream> createStream() = 0;
  virtual std::unique_ptr<Event> createEvent() = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_DEVICE_H
