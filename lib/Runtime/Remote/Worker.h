//===- Worker.h - A device that runs calls in this process ------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_WORKER_H
#define EBB_LIB_RUNTIME_REMOTE_WORKER_H

#include "Runtime/Profiler.h"
#include "Runtime/Remote/Caller.h"
#include "Runtime/ThreadPool.h"

namespace mlir::ebb::runtime {

struct WorkerOptions {
  /// Called when the device is first needed, and again if that failed.
  std::function<Status(DeviceId, std::unique_ptr<Backend> &)> open;
  ProfilerOptions profiler = {/*enabled=*/false};
  unsigned numThreads = 1;
};

/// Finishes `profiler`, and stores its profile and trace in `device`. The
/// trace's times are converted to those of `readClock`.
Status takeProfile(Profiler &profiler, Stream &stream,
                   formats::JobRecord::Device &device);

/// A device of this process. It serves one request at a time, on the requesting
/// thread, and keeps each function that it has instantiated.
class Worker final : public Endpoint {
public:
  Worker(CallRouter &router, DeviceId device, WorkerOptions options)
      : router(router), device(device), options(std::move(options)) {}

  Status instantiate(const Callee &callee, uint64_t step) override;
  Status run(const Call &call) override;

  /// Moves tensors to or from the callee's own buffers.
  using Exchange =
      std::function<Status(DeviceMemory &, const std::vector<void *> &)>;
  /// Stops at the first error, so either exchange may not be called.
  Status run(const Callee &callee, uint64_t step, const Exchange &copyIn,
             const Exchange &copyOut);

  /// Ends the profile, and describes the device.
  Status finish(formats::JobRecord::Device &record);

private:
  /// An open device.
  struct State {
    State(Worker &worker, std::unique_ptr<Backend> backend);

    std::unique_ptr<Backend> backend;
    std::map<const Callee *, std::unique_ptr<Function>> functions;
    ThreadPool pool;
    ExecutionContext context;
    Profiler profiler;
    Caller caller;
  };

  /// Opens the device and compiles `callee`, unless that is done. The caller
  /// holds `mutex`.
  Status compileOnce(const Callee &callee, uint64_t step);

  CallRouter &router;
  DeviceId device;
  WorkerOptions options;

  std::mutex mutex;
  std::optional<State> state;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_REMOTE_WORKER_H
