//===- Backend.h - What remote calls need of a device -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_BACKEND_H
#define EBB_LIB_RUNTIME_REMOTE_BACKEND_H

#include "Runtime/ExecutionContext.h"

namespace mlir::ebb::runtime {

struct Callee;

/// A function that is compiled for a device.
class Function {
public:
  virtual ~Function() = default;

  /// Takes the device's memory over from the function that had it, and gives
  /// the addresses of the arguments and then of the results.
  virtual Status load(std::vector<void *> &buffers) = 0;
  /// Runs the loaded function, and waits for it.
  virtual Status run(ExecutionContext &context) = 0;
};

/// A device's memory, as the host reaches it. The copies block, and any thread
/// may make them. The defaults are those of the host's own memory.
class DeviceMemory {
public:
  virtual ~DeviceMemory() = default;

  virtual bool isOnHost() const { return true; }
  virtual Status copyToDevice(void *to, const void *from, size_t bytes);
  virtual Status copyToHost(void *to, const void *from, size_t bytes);

  /// Reads or fills `piece`, a host copy of the `size` bytes at `offset`.
  using Visitor =
      std::function<Status(char *piece, size_t offset, size_t size)>;
  /// `read` and `write` visit a buffer in pieces that depend only on `bytes`.
  /// They go on after an error, so that a peer is not left waiting.
  Status read(void *buffer, size_t bytes, const Visitor &take);
  /// A null `buffer` throws the data away.
  Status write(void *buffer, size_t bytes, const Visitor &fill);
};

/// A device and a compiler for it, which the runtime's user supplies.
class Backend {
public:
  virtual ~Backend() = default;

  virtual Device &getDevice() = 0;
  virtual DeviceMemory &getMemory() = 0;
  /// The most bytes that were allocated on the device at once.
  virtual int64_t getPeakBytes() const = 0;
  virtual Status instantiate(const Callee &callee,
                             std::unique_ptr<Function> &function) = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_BACKEND_H
