//===- CpuDevice.h - The host as a device -----------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_CPUDEVICE_H
#define EBB_LIB_RUNTIME_CPUDEVICE_H

#include "Runtime/Device.h"

namespace mlir::ebb::runtime {

/// The host, whose streams run each task at once on the calling thread.
class CpuDevice final : public Device {
public:
  explicit CpuDevice(unsigned ordinal = 0) : ordinal(ordinal) {}

  std::string getName() const override;
  double getClockRate() const override;
  std::unique_ptr<Stream> createStream() override;
  std::unique_ptr<Event> createEvent() override;

private:
  unsigned ordinal;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_CPUDEVICE_H
