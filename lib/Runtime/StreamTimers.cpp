//===- StreamTimers.cpp - Nested timers on one stream ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/StreamTimers.h"

#include "Runtime/Device.h"

#include <algorithm>

using namespace mlir::ebb::runtime;

StreamTimers::StreamTimers(Stream &stream, size_t poolSize, Reader reader)
    : stream(stream), reader(std::move(reader)),
      pool(std::max<size_t>(poolSize, 2)), numFree(pool.size()) {
  for (Slot &slot : pool)
    slot.event = stream.getDevice().createEvent();
}

StreamTimers::~StreamTimers() {
  // The stream must not come to an event that is gone.
  for (; numFree < pool.size(); ++numFree, advance(oldest))
    if (!pool[oldest].isShared)
      pool[oldest].event->wait();
}

void StreamTimers::start(uint32_t tag) {
  // With room for the stop too, reading never falls within an innermost timer.
  if (numFree < 2)
    makeRoom(2);
  running.push_back({tag, stream.getNumForks()});
  record(tag, /*isStop=*/false);
}

void StreamTimers::stop() {
  Timer timer = running.back();
  if (stream.getNumForks() != timer.numForks)
    stream.waitForForksAfter(timer.numForks);
  if (numFree == 0)
    makeRoom(1);
  record(timer.tag, /*isStop=*/true);
  running.pop_back();
}

void StreamTimers::record(uint32_t tag, bool isStop) {
  Slot &slot = pool[next];
  slot.tag = tag;
  slot.isStop = isStop;
  advance(next);
  --numFree;
  slot.isShared = lastWork && lastWork == stream.countWork();
  if (slot.isShared)
    return;
  stream.record(*slot.event);
  lastWork = stream.countWork();
}

size_t StreamTimers::countReached() const {
  // A query to a GPU's driver takes about as long as recording an event.
  constexpr size_t kStride = 64;
  size_t count = std::min(kStride, pool.size() - numFree), last = count;
  auto getSlot = [&](size_t number) -> const Slot & {
    return pool[(oldest + number - 1) % pool.size()];
  };
  while (last > 0 && getSlot(last).isShared)
    --last;
  return last == 0 || getSlot(last).event->isReached() ? count : 0;
}

void StreamTimers::makeRoom(size_t count) {
  for (size_t numReached = 0; numFree < pool.size();
       ++numFree, advance(oldest)) {
    const Slot &slot = pool[oldest];
    if (numReached == 0)
      numReached = countReached();
    if (numReached > 0) {
      --numReached;
    } else if (!slot.isShared && !slot.event->isReached()) {
      if (numFree >= count)
        return;
      slot.event->wait();
    }
    read(slot);
  }
}

void StreamTimers::read(const Slot &slot) {
  if (!slot.isShared)
    lastTime = slot.event->getNanoseconds();
  int64_t time = lastTime;
  if (!slot.isStop) {
    auto depth = static_cast<uint32_t>(open.size());
    open.push_back({slot.tag, depth, numStarted++, time, time, 0});
    return;
  }
  Reading &reading = open.back();
  reading.end = time;
  if (reading.depth > 0)
    open[reading.depth - 1].nested += time - reading.start;
  reader(reading);
  open.pop_back();
}
