//===- ThreadPool.cpp - Threads that share out a range --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/ThreadPool.h"

#include "Runtime/ExecutionContext.h"
#include "ebb/Formats/KernelInterface.h"

#include <algorithm>

using namespace mlir::ebb::runtime;

static ThreadPool *getCurrentPool() {
  ExecutionContext *context = ExecutionContext::getCurrent();
  return context ? context->getThreadPool() : nullptr;
}

ThreadPool::ThreadPool(unsigned numThreads) {
  for (unsigned count = 1; count < numThreads; ++count)
    workers.emplace_back([this] {
      std::unique_lock lock(mutex);
      while (!isStopping) {
        drain(lock);
        hasWork.wait(lock, [&] { return isStopping || next < end; });
      }
    });
}

ThreadPool::~ThreadPool() {
  {
    std::lock_guard lock(mutex);
    isStopping = true;
  }
  hasWork.notify_all();
  for (std::thread &worker : workers)
    worker.join();
}

int64_t ThreadPool::getCurrentNumThreads() {
  ThreadPool *pool = getCurrentPool();
  return pool ? static_cast<int64_t>(pool->workers.size()) + 1 : 1;
}

void ThreadPool::drain(std::unique_lock<std::mutex> &lock) {
  while (next < end) {
    int64_t first = next, last = next = std::min(next + step, end);
    ++numRunning;
    lock.unlock();
    (*task)(first, last);
    lock.lock();
    if (--numRunning == 0 && next == end)
      isDone.notify_one();
  }
}

void ThreadPool::runOnCurrent(int64_t count, const RangeTask &task) {
  // Several ranges each, so that a thread that is held up delays little.
  constexpr int64_t kRangesPerThread = 4;
  int64_t numThreads = getCurrentNumThreads();
  if (numThreads == 1 || count <= 1)
    return task(0, count);
  ThreadPool &pool = *getCurrentPool();
  std::unique_lock lock(pool.mutex);
  pool.task = &task;
  pool.next = 0;
  pool.end = count;
  pool.step = (count - 1) / (numThreads * kRangesPerThread) + 1;
  pool.hasWork.notify_all();
  pool.drain(lock);
  pool.isDone.wait(lock, [&] { return pool.numRunning == 0; });
}

void ebbLaunch(void (*kernel)(const void *, int64_t, int64_t),
               const void *parameters, int64_t numItems) {
  ThreadPool::forEachRange(numItems, [&](int64_t begin, int64_t end) {
    kernel(parameters, begin, end);
  });
}
