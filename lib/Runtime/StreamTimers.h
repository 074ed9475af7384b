//===- StreamTimers.h - Nested timers on one stream -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_STREAMTIMERS_H
#define EBB_LIB_RUNTIME_STREAMTIMERS_H

#include "Runtime/Stream.h"

namespace mlir::ebb::runtime {

/// A stack of timers. Starting or stopping one records an event and returns.
/// The events come from a pool of a fixed size and are read only when that runs
/// out, so the host runs ahead of the stream, and memory grows only with the
/// depth of the stack. Starts and stops with no work between them share an
/// event.
class StreamTimers {
public:
  struct Reading {
    uint32_t tag;
    /// How many timers were running when this one started.
    uint32_t depth;
    /// How many timers were started before this one.
    uint64_t number;
    /// In nanoseconds.
    int64_t start, end;
    /// The time of the timers directly within this one.
    int64_t nested;
  };
  using Reader = std::function<void(const Reading &)>;

  /// `reader` gets each timer some time after its stop, in the order of stops.
  StreamTimers(Stream &stream, size_t poolSize, Reader reader);
  StreamTimers(const StreamTimers &) = delete;
  StreamTimers &operator=(const StreamTimers &) = delete;
  ~StreamTimers();

  void start(uint32_t tag);
  /// Stops the innermost timer, once the sub-streams that were forked since its
  /// start have done their work.
  void stop();

  Stream &getStream() const { return stream; }
  bool isRunning() const { return !running.empty(); }
  uint32_t getInnermostTag() const { return running.back().tag; }

  /// Waits for all recorded events, and reads them.
  void flush() {
    makeRoom(pool.size());
    lastWork.reset();
  }

private:
  struct Slot {
    std::unique_ptr<Event> event;
    uint32_t tag = 0;
    bool isStop = false;
    /// Whether the event of the slot before it stands for this one.
    bool isShared = false;
  };
  struct Timer {
    uint32_t tag;
    uint64_t numForks;
  };

  /// Returns how many of the oldest slots are reached, as far as one query of
  /// an event can tell.
  size_t countReached() const;
  /// Frees `count` slots, and any more that take no waiting.
  void makeRoom(size_t count);
  void record(uint32_t tag, bool isStop);
  void read(const Slot &slot);
  void advance(size_t &index) const {
    index = index + 1 == pool.size() ? 0 : index + 1;
  }

  Stream &stream;
  Reader reader;
  /// A ring, since a stream reaches its events in order.
  std::vector<Slot> pool;
  size_t oldest = 0, next = 0, numFree;
  /// The stack as the host sees it, and as of the last event that was read.
  std::vector<Timer> running;
  std::vector<Reading> open;
  uint64_t numStarted = 0;
  /// The stream's count of work at the last event, while that can be shared.
  std::optional<uint64_t> lastWork;
  /// The time of the last event that was read.
  int64_t lastTime = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_STREAMTIMERS_H
