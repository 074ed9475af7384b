//===- Streams.cpp - The double's streams and events ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "State.h"

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

namespace cuda_double {

using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

/// Unless the host blocks, work starts this late. So a host that forgets to
/// wait finds that nothing has happened.
static constexpr std::chrono::milliseconds kLag(20);

namespace {
/// One recording of an event.
struct Point {
  bool isReached = false;
  Clock::time_point time;
  /// Whether the host or a stream has had to stop for it.
  bool isAwaited = false;
};

struct Event : Object {
  std::shared_ptr<Point> point;
};

struct Work {
  std::function<void()> run;
  std::shared_ptr<Point> awaited, reached;
  Clock::time_point due = Clock::now() + kLag;
  bool runsOnDemand = false;
};

struct Stream : Object {
  ~Stream() override;
  void add(Work work);
  bool isInDemand() const;
  void serve();

  std::deque<Work> queue;
  bool isClosing = false;
  /// How many hosts wait for this stream.
  int numWaiting = 0;
  std::thread thread{[this] { serve(); }};
};
} // namespace

/// Blocks the host, and lets the streams catch up meanwhile.
template <typename Condition>
static CUresult block(const Condition &condition) {
  State &state = getState();
  Lock lock(state.mutex);
  if (!condition()) {
    ++state.numWaiting;
    state.changed.notify_all();
    state.changed.wait(lock, condition);
    --state.numWaiting;
  }
  return state.isBroken ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

/// `block`, which counts as a demand in `numHosts`.
template <typename Condition>
static CUresult demand(int &numHosts, const Condition &condition) {
  bool isCounted = false;
  return block([&] {
    bool isOver = condition();
    numHosts += static_cast<int>(!isOver) - static_cast<int>(isCounted);
    isCounted = !isOver;
    return isOver;
  });
}

bool Stream::isInDemand() const {
  return numWaiting > 0 || getState().numDraining > 0 ||
         std::any_of(queue.begin(), queue.end(), [](const Work &work) {
           return work.reached && work.reached->isAwaited;
         });
}

Stream::~Stream() {
  demand(numWaiting, [&] { return isClosing = queue.empty(); });
  getState().changed.notify_all();
  thread.join();
}

void Stream::add(Work work) {
  Lock lock(getState().mutex);
  ++getState().numPending;
  queue.push_back(std::move(work));
  if (queue.size() == 1)
    getState().changed.notify_all();
}

void Stream::serve() {
  isOnStream = true;
  State &state = getState();
  Lock lock(state.mutex);
  while (!isClosing) {
    Work *work = queue.empty() ? nullptr : &queue.front();
    if (work && work->awaited && !std::exchange(work->awaited->isAwaited, true))
      state.changed.notify_all();
    if (!work || (work->awaited && !work->awaited->isReached) ||
        (work->runsOnDemand && !isInDemand()) ||
        (state.isHeld && state.numWaiting == 0)) {
      state.changed.wait(lock);
      continue;
    }
    if (state.numWaiting == 0 && Clock::now() < work->due) {
      state.changed.wait_until(lock, work->due);
      continue;
    }
    if (work->run && !state.isBroken) {
      lock.unlock();
      work->run();
      lock.lock();
    }
    bool isNews = work->reached || queue.size() == 1;
    if (work->reached)
      *work->reached = {true, Clock::now()};
    queue.pop_front();
    --state.numPending;
    if (isNews)
      state.changed.notify_all();
  }
}

bool enqueue(CUstream handle, std::function<void()> work) {
  auto *stream = find<Stream>(handle);
  if (stream)
    stream->add({std::move(work), nullptr, nullptr});
  return stream != nullptr;
}

bool enqueueSlow(CUstream handle, std::function<void()> start,
                 std::function<void()> end) {
  auto *stream = find<Stream>(handle);
  if (!stream)
    return false;
  stream->add({std::move(start), nullptr, nullptr, Clock::now()});
  stream->add(
      {std::move(end), nullptr, nullptr, Clock::now(), /*runsOnDemand=*/true});
  return true;
}

void drainAll() {
  demand(getState().numDraining, [] { return getState().numPending == 0; });
}

static CUresult waitUntilIdle(CUstream handle) {
  auto *stream = find<Stream>(handle);
  return stream
             ? demand(stream->numWaiting, [&] { return stream->queue.empty(); })
             : CUDA_ERROR_INVALID_HANDLE;
}

extern "C" {

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  EBB_DRIVER_ENTER(true);
  create<Stream>(stream, "stream");
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return destroy(stream, __func__, CUDA_ERROR_UNKNOWN);
}

CUresult cuStreamSynchronize(CUstream stream) {
  // A real one fails once the work has ended, in whatever way.
  CUresult waited = isOnStream ? CUDA_SUCCESS : waitUntilIdle(stream);
  EBB_DRIVER_ENTER(false);
  return waited;
}

CUresult cuStreamWaitEvent(CUstream streamHandle, CUevent handle, unsigned) {
  EBB_DRIVER_ENTER(false);
  auto *stream = find<Stream>(streamHandle);
  auto *event = find<Event>(handle);
  if (!stream || !event)
    return CUDA_ERROR_INVALID_HANDLE;
  if (!event->point)
    addProblem("a stream waits for an event that was never recorded");
  stream->add({nullptr, event->point, nullptr});
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *),
                          void *data) {
  EBB_DRIVER_ENTER(false);
  return enqueue(stream, [=] { function(data); }) ? CUDA_SUCCESS
                                                  : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventCreate(CUevent *event, unsigned) {
  EBB_DRIVER_ENTER(true);
  create<Event>(event, "event");
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
  return destroy(event, __func__, CUDA_ERROR_UNKNOWN);
}

CUresult cuEventRecord(CUevent handle, CUstream streamHandle) {
  EBB_DRIVER_ENTER(false);
  auto *stream = find<Stream>(streamHandle);
  auto *event = find<Event>(handle);
  if (!stream || !event)
    return CUDA_ERROR_INVALID_HANDLE;
  event->point = std::make_shared<Point>();
  stream->add({nullptr, nullptr, event->point});
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent handle) {
  EBB_DRIVER_ENTER(false);
  auto *event = find<Event>(handle);
  if (!event)
    return CUDA_ERROR_INVALID_HANDLE;
  Lock lock(getState().mutex);
  return !event->point || event->point->isReached ? CUDA_SUCCESS
                                                  : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent handle) {
  EBB_DRIVER_ENTER(false);
  auto *event = find<Event>(handle);
  if (!event)
    return CUDA_ERROR_INVALID_HANDLE;
  return block([&] {
    if (event->point)
      event->point->isAwaited = true;
    return !event->point || event->point->isReached;
  });
}

CUresult cuEventElapsedTime_v2(float *milliseconds, CUevent startHandle,
                               CUevent endHandle) {
  EBB_DRIVER_ENTER(false);
  auto *start = find<Event>(startHandle), *end = find<Event>(endHandle);
  if (!start || !end || !start->point || !end->point)
    return refuse(CUDA_ERROR_INVALID_HANDLE, "an unrecorded event is read");
  Lock lock(getState().mutex);
  if (!start->point->isReached || !end->point->isReached) {
    lock.unlock();
    return refuse(CUDA_ERROR_NOT_READY, "a pending event is read");
  }
  *milliseconds = std::chrono::duration<float, std::milli>(end->point->time -
                                                           start->point->time)
                      .count();
  return CUDA_SUCCESS;
}

} // extern "C"
} // namespace cuda_double
