//===- Caller.h - Makes the remote calls of one device ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_CALLER_H
#define EBB_LIB_RUNTIME_REMOTE_CALLER_H

#include "Runtime/Remote/CallRouter.h"

#include <condition_variable>
#include <set>
#include <thread>

namespace mlir::ebb::runtime {

/// Makes remote calls in the background. A call starts once all earlier calls
/// that may reach one of its devices are over. So each device runs its calls in
/// program order, whichever device makes them, and none can deadlock.
///
/// A `Caller` is not thread-safe.
class Caller {
public:
  using Ticket = int64_t;

  Caller(CallRouter &router, DeviceId device, DeviceMemory &memory)
      : router(router), device(device), memory(memory) {}
  /// All calls must have been waited for.
  ~Caller();

  const CallRouter &getRouter() const { return router; }
  /// The step that later calls belong to.
  void setStep(uint64_t newStep) { step = newStep; }

  /// `buffers` has the arguments and then the results, which are in use until
  /// `wait` returns. `waitsNext` promises that `wait` follows at once; it then
  /// makes the call itself, which saves waking a thread.
  Ticket start(const Callee &callee, void *const *buffers, bool waitsNext);

  /// Waits for a call. Once any call has failed, no other starts: `wait` then
  /// waits for all that are running, and returns the error.
  Status wait(Ticket ticket);
  /// Acts as if a call had failed for `reason`.
  void cancel(Status reason);
  /// Ends the calls and the timers that failing code has left behind by
  /// returning early, and returns the first error.
  Status endRun(ExecutionContext &context, Status outcome);

private:
  struct Pending {
    const Callee *callee;
    uint64_t step;
    std::vector<void *> buffers;
    bool isRunning = false;
  };
  using Queue = std::map<Ticket, Pending>;

  /// Returns the first call from `least` on that can start now, or the end.
  Queue::iterator findReady(Ticket least);
  /// Releases `lock` while the call runs.
  void perform(Queue::iterator call, std::unique_lock<std::mutex> &lock);
  Status run(const Pending &call);
  void work();

  CallRouter &router;
  DeviceId device;
  DeviceMemory &memory;
  uint64_t step = 0;
  /// One thread for each device called, since a device runs one call at a time.
  std::set<DeviceId> targets;
  std::vector<std::thread> threads;

  std::mutex mutex;
  std::condition_variable hasWork, hasFinished;
  Queue pending;
  Ticket nextTicket = 0;
  Status error;
  bool isStopping = false;
};

} // namespace mlir::ebb::runtime

// Compiled code calls these functions; see `Caller`. An error shows in
// `ebbHasFailed` after the wait.
extern "C" {
int64_t ebbRemoteCall(const char *function, const char *device,
                      void *const *buffers, int64_t waitsNext);
void ebbRemoteWait(int64_t ticket);
}

#endif // EBB_LIB_RUNTIME_REMOTE_CALLER_H
