//===- Caller.h - Makes the remote calls of one device ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_REMOTE_CALLER_H
#define EBB_LIB_RUNTIME_REMOTE_CALLER_H

#include "Runtime/Remote/Switchboard.h"

#include <condition_variable>
#include <set>
#include <thread>

namespace mlir::ebb::runtime {

/// Makes calls in the background. A call starts once all earlier ones that may
/// come to one of its devices are over. So each device runs its calls in the
/// written order, whichever device makes them, and none can wait in a circle.
///
/// One thread at a time uses it.
class Caller {
public:
  using Ticket = int64_t;

  Caller(Switchboard &board, DeviceId device, DeviceMemory &memory)
      : board(board), device(device), memory(memory) {}
  /// All calls must have been waited for.
  ~Caller();

  const Switchboard &getSwitchboard() const { return board; }
  /// The step that later calls belong to.
  void setStep(uint64_t newStep) { step = newStep; }

  /// `buffers` has the arguments and then the results, and those are in use
  /// until the wait. With `waitsNext`, that comes at once and makes the call
  /// itself, which saves waking a thread.
  Ticket start(const Callee &callee, void *const *buffers, bool waitsNext);

  /// Once a call has failed, no other starts. This then waits for those that
  /// are under way, and hands over the error.
  Status wait(Ticket ticket);
  /// Acts as if a call had failed for `reason`.
  void cancel(Status reason);
  /// Code that fails returns early. This ends the calls and the timers that it
  /// has left behind, and returns the first error.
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

  Switchboard &board;
  DeviceId device;
  DeviceMemory &memory;
  uint64_t step = 0;
  /// There is a thread for each, which is as many calls as can run at once.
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

// What compiled code calls; see `Caller`. An error shows in `ebbHasFailed`
// after the wait.
extern "C" {
int64_t ebbRemoteCall(const char *function, const char *device,
                      void *const *buffers, int64_t waitsNext);
void ebbRemoteWait(int64_t ticket);
}

#endif // EBB_LIB_RUNTIME_REMOTE_CALLER_H
