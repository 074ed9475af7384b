//===- AsyncDevice.h - Streams that run behind the host ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TEST_UNIT_RUNTIME_ASYNCDEVICE_H
#define EBB_TEST_UNIT_RUNTIME_ASYNCDEVICE_H

#include "Runtime/Device.h"

#include <algorithm>
#include <deque>

namespace mlir::ebb::runtime::test {

/// The laziest device that the interfaces allow: a stream does nothing until
/// the host blocks on it or another stream needs one of its events. Each stream
/// has a simulated clock, so tests are exact and depend on no scheduler.
class AsyncDevice final : public Device {
public:
  class AsyncStream;

  /// One recording of an event.
  struct Point {
    AsyncStream *stream;
    std::optional<int64_t> time;
  };

  class AsyncStream final : public Stream {
  public:
    using Stream::Stream;

    void enqueue(std::function<void()> task) override {
      queue.push_back(std::move(task));
    }
    void record(Event &event) override {
      auto point = std::make_shared<Point>(Point{this, std::nullopt});
      static_cast<AsyncEvent &>(event).point = point;
      enqueue([this, point] { point->time = now; });
    }
    void waitFor(const Event &event) override {
      enqueue([this, point = static_cast<const AsyncEvent &>(event).point] {
        now = std::max(now, reach(*point));
      });
    }
    Status synchronize() override {
      while (!queue.empty())
        runNext();
      return status;
    }

    void runNext() {
      queue.front()();
      queue.pop_front();
    }

    std::deque<std::function<void()>> queue;
    int64_t now = 0;
    Status status;
  };

  /// Enqueues work that takes this long.
  static void launch(Stream &stream, int64_t nanoseconds) {
    auto &async = static_cast<AsyncStream &>(stream);
    async.enqueue([&async, nanoseconds] { async.now += nanoseconds; });
  }

  std::string getName() const override { return "async:0"; }
  double getClockRate() const override { return 2e9; }
  std::unique_ptr<Stream> createStream() override {
    ++numStreams;
    return std::make_unique<AsyncStream>(*this);
  }
  std::unique_ptr<Event> createEvent() override {
    ++numEvents;
    return std::make_unique<AsyncEvent>(*this);
  }

  size_t numStreams = 0, numEvents = 0;
  /// How often the host has blocked on an event.
  size_t numWaits = 0;

private:
  struct AsyncEvent final : Event {
    explicit AsyncEvent(AsyncDevice &device) : device(device) {}

    bool isReached() const override { return point->time.has_value(); }
    void wait() const override {
      device.numWaits += !isReached();
      reach(*point);
    }
    /// Throws if it is read too early.
    int64_t getNanoseconds() const override { return point->time.value(); }

    AsyncDevice &device;
    std::shared_ptr<Point> point;
  };

  static int64_t reach(const Point &point) {
    while (!point.time)
      point.stream->runNext();
    return *point.time;
  }
};

} // namespace mlir::ebb::runtime::test

#endif // EBB_TEST_UNIT_RUNTIME_ASYNCDEVICE_H
