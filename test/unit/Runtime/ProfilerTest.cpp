//===- ProfilerTest.cpp - Tests of streams, timers and the profiler -------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Profiler.h"

#include "AsyncDevice.h"
#include "Runtime/CpuDevice.h"
#include "Runtime/ExecutionContext.h"
#include "ebb/Formats/RuntimeInterface.h"
#include "gtest/gtest.h"

#include <thread>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;
using test::AsyncDevice;

/// Count, total, self, least and most.
using Figures = std::vector<int64_t>;

static formats::Site makeSite(const char *name) {
  formats::Site site;
  site.name = name;
  return site;
}

/// Returns a table of sites, as a compiled program has it.
static std::string makeTable(std::initializer_list<const char *> names) {
  std::string table;
  for (const char *name : names)
    table += std::string(table.empty() ? "[" : ",") +
             R"({"id": 0, "is_computation": true, "line": "", "name": ")" +
             name + "\"}";
  return table + "]";
}

static std::string getError(const Status &status) {
  return status.failed() ? status.getMessage() : "";
}

namespace {
struct ProfilerTest : testing::Test {
  ProfilerTest() { reset({}); }

  void reset(ProfilerOptions options) {
    profiler.reset();
    device.numEvents = 0;
    profiler.emplace(stream, options);
    loop = profiler->addSite(makeSite("loop"));
    body = profiler->addSite(makeSite("body"));
    add = profiler->addSite(makeSite("add"));
  }

  void launch(int64_t nanoseconds) { AsyncDevice::launch(stream, nanoseconds); }

  void timeLaunch(Profiler::SiteId site, int64_t nanoseconds) {
    Profiler::Scope scope(*profiler, site);
    launch(nanoseconds);
  }

  Figures getFigures(const std::string &name) {
    for (const auto &[site, timing] : profiler->getProfile().entries)
      if (site.name == name)
        return {timing.count, timing.total, timing.self, timing.least,
                timing.most};
    return {};
  }

  AsyncDevice device;
  ExecutionContext context{device};
  AsyncDevice::AsyncStream &stream =
      static_cast<AsyncDevice::AsyncStream &>(context.getStream());
  std::optional<Profiler> profiler;
  Profiler::SiteId loop = 0, body = 0, add = 0;
};
} // namespace

TEST_F(ProfilerTest, AddsUpTripsAndLeavesOutNestedTime) {
  // The smaller pools have less room than the stack is deep.
  for (size_t poolSize : {0, 2, 3, 7, 1024}) {
    SCOPED_TRACE(poolSize);
    reset({true, poolSize});
    {
      Profiler::Scope inLoop(*profiler, loop);
      launch(7);
      for (int64_t trip = 1; trip <= 10; ++trip) {
        Profiler::Scope inBody(*profiler, body);
        timeLaunch(add, trip * 100);
        launch(1);
      }
    }
    ASSERT_EQ(getError(profiler->finish()), "");
    EXPECT_EQ(getFigures("add"), (Figures{10, 5500, 5500, 100, 1000}));
    EXPECT_EQ(getFigures("body"), (Figures{10, 5510, 10, 101, 1001}));
    EXPECT_EQ(getFigures("loop"), (Figures{1, 5517, 7, 5517, 5517}));
  }
}

TEST_F(ProfilerTest, AddsUpCallSitesAndGivesCycles) {
  for (Profiler::SiteId caller : {loop, body}) {
    Profiler::Scope scope(*profiler, caller);
    timeLaunch(add, 50);
  }
  ASSERT_EQ(getError(profiler->finish()), "");
  EXPECT_EQ(getFigures("add"), (Figures{2, 100, 100, 50, 50}));
  formats::Profile profile = profiler->getProfile();
  EXPECT_EQ(profile.device, "async:0");
  EXPECT_DOUBLE_EQ(profile.getCycles(profile.entries[add].timing), 200);
}

TEST_F(ProfilerTest, BlocksOnlyWhenThePoolIsFull) {
  reset({true, /*poolSize=*/8});
  for (int i = 0; i < 4; ++i)
    timeLaunch(add, 10);
  EXPECT_EQ(stream.now, 0);
  EXPECT_EQ(device.numWaits, 0U);

  // It then waits for no more than the two events that it needs.
  timeLaunch(add, 10);
  EXPECT_EQ(stream.now, 10);
  EXPECT_EQ(device.numWaits, 2U);

  // A full pool of events that have been reached is no reason to block.
  ASSERT_FALSE(stream.synchronize().failed());
  for (int i = 0; i < 4; ++i)
    timeLaunch(add, 10);
  EXPECT_EQ(device.numWaits, 2U);
  ASSERT_EQ(getError(profiler->finish()), "");
  EXPECT_EQ(getFigures("add"), (Figures{9, 90, 90, 10, 10}));
}

TEST_F(ProfilerTest, AMillionTripsTakeBoundedMemory) {
  reset({true, /*poolSize=*/64, /*maxSpans=*/100});
  profiler->start(loop);
  size_t longestQueue = 0;
  for (int trip = 0; trip < 1'000'000; ++trip) {
    timeLaunch(add, 3);
    longestQueue = std::max(longestQueue, stream.queue.size());
  }
  profiler->stop(loop);
  ASSERT_EQ(getError(profiler->finish()), "");
  EXPECT_EQ(getFigures("add"),
            (Figures{1'000'000, 3'000'000, 3'000'000, 3, 3}));
  EXPECT_EQ(device.numEvents, 64U);
  EXPECT_LT(longestQueue, 128U);

  const formats::Trace &trace = profiler->getTrace();
  ASSERT_EQ(trace.spans.size(), 100U);
  EXPECT_EQ(trace.numDropped, 1'000'001U - 100);
  // The loop stops last, and is kept all the same.
  EXPECT_EQ(trace.spans[0].site, loop);
  EXPECT_EQ(trace.spans[0].end, 3'000'000);
  EXPECT_EQ(trace.spans[99].depth, 1U);
  EXPECT_EQ(trace.spans[99].start, 98 * 3);
}

TEST_F(ProfilerTest, AStopWaitsForTheSubStreamsOfItsWork) {
  Stream &earlier = stream.fork();
  AsyncDevice::launch(earlier, 9000);
  {
    Profiler::Scope scope(*profiler, add);
    launch(10);
    Stream &child = stream.fork();
    AsyncDevice::launch(child, 100);
    AsyncDevice::launch(child.fork(), 1000);
    launch(20);
  }
  timeLaunch(body, 5);
  ASSERT_EQ(getError(profiler->finish()), "");
  EXPECT_EQ(getFigures("add")[1], 1110);
  EXPECT_EQ(getFigures("body")[1], 5);
}

TEST_F(ProfilerTest, JoinedSubStreamsAreUsedAgain) {
  for (int i = 0; i < 3; ++i) {
    Profiler::Scope scope(*profiler, add);
    Stream &left = stream.fork(), &right = stream.fork();
    AsyncDevice::launch(left, 30);
    AsyncDevice::launch(right, 40);
    stream.join(right);
    launch(1);
    stream.join(left);
  }
  ASSERT_EQ(getError(profiler->finish()), "");
  EXPECT_EQ(getFigures("add"), (Figures{3, 123, 123, 41, 41}));
  EXPECT_EQ(device.numStreams, 3U);
}

TEST_F(ProfilerTest, ReportsASecondStart) {
  profiler->start(add);
  profiler->start(body);
  profiler->start(add);
  profiler->stop(loop);
  EXPECT_EQ(getError(profiler->finish()),
            "'add' was started while it was being timed");
}

TEST_F(ProfilerTest, ReportsAStopWithoutAStart) {
  profiler->stop(add);
  EXPECT_EQ(getError(profiler->finish()),
            "'add' was stopped without having been started");
}

TEST_F(ProfilerTest, ReportsTimersThatDoNotNest) {
  profiler->start(loop);
  profiler->start(add);
  profiler->stop(loop);
  EXPECT_EQ(getError(profiler->finish()),
            "'loop' was stopped before 'add', which is within it");
}

TEST_F(ProfilerTest, ReportsAStartWithoutAStop) {
  profiler->start(add);
  EXPECT_EQ(getError(profiler->finish()),
            "the execution ended while 'add' was being timed");
}

TEST_F(ProfilerTest, ReportsASecondFinish) {
  EXPECT_EQ(getError(profiler->finish()), "");
  EXPECT_EQ(getError(profiler->finish()), "the execution was finished twice");
}

TEST_F(ProfilerTest, ReportsAFailedStream) {
  timeLaunch(add, 1);
  stream.status = Status::error("out of memory");
  EXPECT_EQ(getError(profiler->finish()), "out of memory");
}

TEST_F(ProfilerTest, LeavesNoEventOnTheStream) {
  timeLaunch(add, 1);
  profiler.reset();
  EXPECT_TRUE(stream.queue.empty());
}

TEST_F(ProfilerTest, DoesNothingWhenOff) {
  reset({/*enabled=*/false});
  profiler->start(add);
  profiler->start(add);
  profiler->stop(profiler->getSite("not a table", 7));
  EXPECT_TRUE(stream.queue.empty());
  EXPECT_EQ(device.numEvents, 0U);
  EXPECT_EQ(getError(profiler->finish()), "");
  EXPECT_TRUE(profiler->getProfile().entries.empty());
}

TEST_F(ProfilerTest, HooksFindTheirTablesAndTheirContext) {
  std::string first = makeTable({"a", "b"});
  std::string second = makeTable({"c"});
  auto run = [&] {
    ebbStartTimer(first.c_str(), 1);
    ebbStartTimer(second.c_str(), 0);
    launch(4);
    ebbStopTimer(second.c_str(), 0);
    ebbStopTimer(first.c_str(), 1);
  };
  ExecutionContext::Scope scope(context);
  run();
  context.setProfiler(&*profiler);
  run();
  {
    ExecutionContext other(device);
    ExecutionContext::Scope inner(other);
    run();
  }
  run();
  ASSERT_EQ(getError(profiler->finish()), "");
  EXPECT_EQ(getFigures("a"), Figures());
  EXPECT_EQ(getFigures("b"), (Figures{2, 8, 0, 4, 4}));
  EXPECT_EQ(getFigures("c"), (Figures{2, 8, 8, 4, 4}));
}

TEST_F(ProfilerTest, ReportsABadTable) {
  profiler->start(profiler->getSite("[]", 0));
  EXPECT_EQ(getError(profiler->finish()), "the program's table has no site 0");
  reset({});
  profiler->start(profiler->getSite("", 0));
  EXPECT_EQ(getError(profiler->finish())
                .find("cannot read the program's table of sites: "),
            0U);
}

TEST(CpuProfilerTest, ThreadsProfileTheirOwnExecutions) {
  CpuDevice device;
  std::string table = makeTable({"outer", "op"});
  auto run = [&](int64_t trips) {
    ExecutionContext context(device);
    ExecutionContext::Scope scope(context);
    Profiler profiler(context.getStream());
    context.setProfiler(&profiler);
    ebbStartTimer(table.c_str(), 0);
    for (int64_t trip = 0; trip < trips; ++trip) {
      ebbStartTimer(table.c_str(), 1);
      ebbStopTimer(table.c_str(), 1);
    }
    ebbStopTimer(table.c_str(), 0);
    ASSERT_EQ(getError(profiler.finish()), "");
    formats::Profile profile = profiler.getProfile();
    formats::Timing outer = profile.entries[0].timing;
    formats::Timing op = profile.entries[1].timing;
    EXPECT_EQ(op.count, trips);
    EXPECT_GT(outer.total, 0);
    EXPECT_EQ(outer.self + op.self, outer.total);
  };
  std::thread other(run, 20'000);
  run(30'000);
  other.join();
}
