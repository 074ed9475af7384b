//===- ThreadPool.h - Threads that share out a range ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_THREADPOOL_H
#define EBB_LIB_RUNTIME_THREADPOOL_H

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace mlir::ebb::runtime {

/// A pool that takes work from one thread at a time, and allocates nothing
/// after its construction.
class ThreadPool {
public:
  /// `numThreads` counts the caller, which works too.
  explicit ThreadPool(unsigned numThreads);
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;
  ~ThreadPool();

  /// Returns the size of the current execution's pool, or 1 without one.
  static int64_t getCurrentNumThreads();

  /// Calls `task(begin, end)` for ranges that together cover 0 to `count`, on
  /// the current execution's pool if there is one, and waits for them all.
  template <typename Task>
  static void forEachRange(int64_t count, const Task &task) {
    // A `std::function` holds a reference without allocating.
    runOnCurrent(count, std::cref(task));
  }

private:
  using RangeTask = std::function<void(int64_t, int64_t)>;

  static void runOnCurrent(int64_t count, const RangeTask &task);
  /// Runs ranges until none is left to start. `lock` is held in between.
  void drain(std::unique_lock<std::mutex> &lock);

  std::mutex mutex;
  std::condition_variable hasWork, isDone;
  const RangeTask *task = nullptr;
  int64_t next = 0, end = 0, step = 1, numRunning = 0;
  bool isStopping = false;
  std::vector<std::thread> workers;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_THREADPOOL_H
