//===- CpuDevice.cpp - The host as a device -------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CpuDevice.h"

#include <chrono>
#include <cstdlib>
#include <fstream>

using namespace mlir::ebb::runtime;

namespace {
struct CpuEvent final : Event {
  bool isReached() const override { return true; }
  void wait() const override {}
  int64_t getNanoseconds() const override {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
  }

  std::chrono::steady_clock::time_point time;
};

struct CpuStream final : Stream {
  using Stream::Stream;

  void enqueue(std::function<void()> task) override { task(); }
  void record(Event &event) override {
    static_cast<CpuEvent &>(event).time = std::chrono::steady_clock::now();
  }
  void waitFor(const Event &event) override { event.wait(); }
  Status synchronize() override { return {}; }
};
} // namespace

std::string CpuDevice::getName() const {
  return "cpu:" + std::to_string(ordinal);
}

double CpuDevice::getClockRate() const {
  double kilohertz = 0;
  if (std::ifstream("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq") >>
      kilohertz)
    return kilohertz * 1e3;
  // A virtual machine has no frequency driver.
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (line.rfind("cpu MHz", 0) == 0)
      return std::strtod(&line[line.find(':') + 1], nullptr) * 1e6;
  return 0;
}

std::unique_ptr<Stream> CpuDevice::createStream() {
  return std::make_unique<CpuStream>(*this);
}

std::unique_ptr<Event> CpuDevice::createEvent() {
  return std::make_unique<CpuEvent>();
}
