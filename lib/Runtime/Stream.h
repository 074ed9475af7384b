//===- Stream.h - Work that runs in order on a device -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_STREAM_H
#define EBB_LIB_RUNTIME_STREAM_H

#include "Formats/Status.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace mlir::ebb::runtime {

class Device;
using formats::Status;

/// A point in a stream's work. It can be recorded again, and then stands for
/// the new point.
class Event {
public:
  virtual ~Event() = default;

  /// Whether the stream has reached the event. Never blocks.
  virtual bool isReached() const = 0;
  /// Blocks the host until the event is reached.
  virtual void wait() const = 0;
  /// When the event was reached, on a clock that a device's events share.
  virtual int64_t getNanoseconds() const = 0;
};

/// A queue of work, which may run after the call that adds it has returned.
/// One host thread at a time uses a stream and its sub-streams.
class Stream {
public:
  explicit Stream(Device &device) : device(device) {}
  virtual ~Stream() = default;

  Device &getDevice() const { return device; }

  /// Runs `task` on the host, in its turn.
  virtual void enqueue(std::function<void()> task) = 0;
  /// Copies between any two of the device's memory and the host's.
  virtual void copy(void *to, const void *from, size_t bytes);
  virtual void record(Event &event) = 0;
  /// Holds later work back until `event`, as recorded now, is reached.
  virtual void waitFor(const Event &event) = 0;
  /// Blocks the host until all work is done, and returns the first error.
  virtual Status synchronize() = 0;

  /// Returns a counter that changes whenever the stream gets work or is waited
  /// on. While it is unchanged, one event can stand for several. Returns
  /// nothing if the host does the work itself, unseen by the stream.
  virtual std::optional<uint64_t> countWork() const { return std::nullopt; }
  /// Name the work between the two calls, for profilers such as Nsight.
  virtual void beginRange(const std::string &name) {}
  virtual void endRange() {}

  /// Returns a sub-stream, whose work follows what this stream has so far and
  /// runs beside what it gets next.
  Stream &fork();
  /// Makes later work wait for `subStream`, and takes that back for reuse.
  void join(Stream &subStream);

  /// How often `fork` has been called.
  uint64_t getNumForks() const { return numForks; }
  /// Makes later work wait for the sub-streams that were forked after the first
  /// `count` and are not yet joined, and for theirs. They stay in use.
  void waitForForksAfter(uint64_t count);

private:
  struct SubStream {
    /// Orders the two streams, at the fork and at the join.
    std::unique_ptr<Event> event;
    std::unique_ptr<Stream> stream;
    /// Counts from 1. It is 0 while the sub-stream is free.
    uint64_t forkNumber = 0;
  };

  void waitForSubStream(SubStream &sub);

  Device &device;
  std::vector<SubStream> subStreams;
  uint64_t numForks = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_STREAM_H
