//===- State.h - What the driver's double shares ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TEST_CUDADOUBLE_STATE_H
#define EBB_TEST_CUDADOUBLE_STATE_H

#include "Double.h"

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>

namespace cuda_double {

struct State {
  ~State();

  /// Guards all of this, and all streams and events.
  std::mutex mutex;
  std::condition_variable changed;

  std::map<std::string, int64_t> counts;
  int64_t numCalls = 0, callToFail = 0;
  std::map<std::string, int> functionsToFail;
  bool isBroken = false, isHeld = false;
  std::vector<std::string> problems;

  struct Entry {
    std::unique_ptr<Object> object;
    const char *kind;
  };
  std::map<const void *, Entry> objects;
  int numRetains = 0;
  /// How many hosts are blocked, and how much work all streams have left.
  int numWaiting = 0, numPending = 0;
  /// How many of those hosts wait for all streams.
  int numDraining = 0;
};

State &getState();

/// Whether the calling thread is a stream's.
extern thread_local bool isOnStream;

/// `EBB_DOUBLE_ENTER` for the driver.
CUresult enterDriver(const char *function, bool needsContext);
#define EBB_DRIVER_ENTER(NEEDS_CONTEXT)                                        \
  if (CUresult code = enterDriver(__func__, NEEDS_CONTEXT);                    \
      code != CUDA_SUCCESS)                                                    \
  return code

/// `start` runs without a lag, and `end` only once something waits for it.
bool enqueueSlow(CUstream stream, std::function<void()> start,
                 std::function<void()> end);

/// Waits until every stream is idle.
void drainAll();

/// Returns null for an address that is not the device's.
char *translate(const void *device, size_t bytes);

} // namespace cuda_double

#endif // EBB_TEST_CUDADOUBLE_STATE_H
