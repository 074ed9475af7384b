//===- CudaStreamTest.cpp - The CUDA device, against its double -----------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/CudaStream.h"

#include "Double.h"
#include "Runtime/HostCopies.h"
#include "Runtime/Profiler.h"
#include "gtest/gtest.h"

#include <cstring>
#include <thread>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;
using cuda_double::countCalls;

namespace {
struct Cuda : testing::Test {
  void SetUp() override {
    cuda_double::reset();
    ASSERT_FALSE(CudaDevice::open(0, device).failed());
    stream = std::make_unique<CudaStream>(*device);
    cuda_double::reset();
    cuda_double::holdStreams(true);
  }
  void TearDown() override {
    stream.reset();
    device.reset();
    EXPECT_EQ(cuda_double::takeProblems(), std::vector<std::string>());
  }

  std::unique_ptr<CudaDevice> device;
  std::unique_ptr<CudaStream> stream;
};
} // namespace

static std::string getMessage(const Status &status) {
  return status.failed() ? status.getMessage() : "";
}

static Profiler::SiteId addSite(Profiler &profiler, const char *name) {
  formats::Site site;
  site.name = name;
  return profiler.addSite(site);
}

TEST_F(Cuda, RefusesAGpuThatIsNotThere) {
  std::unique_ptr<CudaDevice> other;
  EXPECT_EQ(getMessage(CudaDevice::open(2, other)),
            "there is no device 'cuda:2': the CUDA driver sees 2 GPUs");
  cuda_double::failFunction("cuInit", cuda::CUDA_ERROR_STUB_LIBRARY);
  EXPECT_EQ(getMessage(CudaDevice::open(0, other)),
            "no CUDA driver is installed: libcuda.so.1 is the toolkit's stub");
}

TEST_F(Cuda, OrdersSubStreamsWithoutBlockingTheHost) {
  std::string order;
  stream->enqueue([&] { order += 'a'; });
  Stream &sub = stream->fork();
  sub.enqueue([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    order += 'b';
  });
  stream->join(sub);
  stream->enqueue([&] { order += 'c'; });
  EXPECT_EQ(order, "");
  EXPECT_FALSE(stream->synchronize().failed());
  EXPECT_EQ(order, "abc");
}

TEST_F(Cuda, RunsCopiesBesideOtherWork) {
  constexpr size_t kBytes = 4;
  Allocator::Memory onDevice, pinned;
  ASSERT_FALSE(device->allocate(2 * kBytes, onDevice).failed());
  ASSERT_FALSE(device->allocatePinned(2 * kBytes, pinned).failed());
  char *out = pinned.get(), *in = out + kBytes;
  std::memcpy(in, "abc", kBytes);
  HostCopies copies(*stream);
  stream->fillWithZeros(onDevice.get(), kBytes);
  HostCopies::Ticket leaving =
      copies.start(out, onDevice.get(), kBytes, true, nullptr);
  HostCopies::Ticket coming =
      copies.start(onDevice.get() + kBytes, in, kBytes, false, nullptr);
  EXPECT_EQ(
      countCalls("cuStreamSynchronize") + countCalls("cuEventSynchronize"), 0);

  // The copy that started second can end first, and work goes on meanwhile.
  copies.wait(coming, nullptr);
  char arrived[kBytes] = {};
  stream->copyToHost(arrived, onDevice.get() + kBytes, kBytes);
  ASSERT_FALSE(stream->synchronize().failed());
  EXPECT_STREQ(arrived, "abc");
  copies.wait(leaving, nullptr);
  ASSERT_FALSE(stream->synchronize().failed());
  EXPECT_EQ(std::string(out, kBytes), std::string(kBytes, '\0'));
}

/// The end-to-end tests of copies rest on this.
TEST_F(Cuda, DoubleShowsAMissingWait) {
  Allocator::Memory onDevice, pinned;
  ASSERT_FALSE(device->allocate(1, onDevice).failed());
  ASSERT_FALSE(device->allocatePinned(1, pinned).failed());
  *pinned = 'a';
  HostCopies copies(*stream);
  copies.start(onDevice.get(), pinned.get(), 1, false, nullptr);
  char early = 0;
  stream->copyToHost(&early, onDevice.get(), 1);
  ASSERT_FALSE(stream->synchronize().failed());
  EXPECT_NE(early, 'a');
  EXPECT_FALSE(copies.synchronize().failed());
}

TEST_F(Cuda, KeepsTheFirstErrorAndSkipsLaterWork) {
  std::string order;
  stream->enqueue([&] { order += 'a'; });
  cuda_double::failFunction("cuEventRecord");
  std::unique_ptr<Event> event = device->createEvent();
  stream->record(*event);
  stream->enqueue([&] { order += 'b'; });
  cuda_double::failFunction("cuStreamSynchronize");
  EXPECT_TRUE(event->isReached());
  for (int times = 0; times < 2; ++times)
    EXPECT_EQ(getMessage(stream->synchronize()),
              "cuEventRecord failed with CUDA_ERROR_UNKNOWN");
  EXPECT_EQ(order, "a");
}

TEST_F(Cuda, TakesOverTheErrorOfASubStream) {
  Stream &sub = stream->fork();
  cuda_double::failFunction("cuLaunchHostFunc");
  sub.enqueue([] {});
  stream->join(sub);
  EXPECT_EQ(getMessage(stream->synchronize()),
            "cuLaunchHostFunc failed with CUDA_ERROR_UNKNOWN");
}

TEST_F(Cuda, FreesTheTasksThatAFaultDrops) {
  auto token = std::make_shared<bool>(false);
  stream->enqueue([token] { *token = true; });
  cuda_double::breakContext();
  EXPECT_EQ(getMessage(stream->synchronize()),
            "cuStreamSynchronize failed with CUDA_ERROR_ILLEGAL_ADDRESS");
  stream.reset();
  EXPECT_FALSE(*token);
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(Cuda, WorksFromAnotherThread) {
  std::thread([&] {
    Allocator::Memory memory;
    EXPECT_FALSE(device->allocate(0, memory).failed());
    EXPECT_FALSE(stream->fork().synchronize().failed());
  }).join();
}

TEST_F(Cuda, KeepsOneClockWhileEventsAreReused) {
  std::unique_ptr<Event> event = device->createEvent();
  auto getHostTime = [] {
    return std::chrono::nanoseconds(
               std::chrono::steady_clock::now().time_since_epoch())
        .count();
  };
  int64_t last = 0;
  for (int round = 0; round < 3; ++round) {
    // Long enough for the device to count from this event next.
    stream->enqueue(
        [] { std::this_thread::sleep_for(std::chrono::milliseconds(70)); });
    stream->record(*event);
    EXPECT_FALSE(event->isReached());
    event->wait();
    EXPECT_GE(event->getNanoseconds() - last, 69'000'000);
    last = event->getNanoseconds();
  }
  EXPECT_NEAR(last, getHostTime(), 5e9);
}

TEST_F(Cuda, NeighboursShareAnEvent) {
  Profiler profiler(*stream);
  Profiler::SiteId outer = addSite(profiler, "outer");
  Profiler::SiteId inner = addSite(profiler, "inner");
  profiler.start(outer);
  for (int count = 0; count < 100; ++count) {
    Profiler::Scope scope(profiler, inner);
    stream->enqueue(
        [] { std::this_thread::sleep_for(std::chrono::microseconds(20)); });
  }
  profiler.stop(outer);
  EXPECT_EQ(
      countCalls("cuEventSynchronize") + countCalls("cuStreamSynchronize"), 0);
  ASSERT_FALSE(profiler.finish().failed());
  EXPECT_EQ(countCalls("cuEventRecord"), 101);
  EXPECT_LE(countCalls("cuEventQuery"), 4);
  EXPECT_EQ(countCalls("nvtxRangePushA"), 101);
  EXPECT_EQ(countCalls("nvtxRangePop"), 101);
  formats::Profile profile = profiler.getProfile();
  EXPECT_EQ(profile.entries[0].timing.self, 0);
  EXPECT_EQ(profile.entries[1].timing.count, 100);
  EXPECT_GE(profile.entries[1].timing.least, 19'000);
}

TEST_F(Cuda, TheBlockingProfilerWaitsForEachOp) {
  ProfilerOptions options;
  options.blocks = true;
  Profiler profiler(*stream, options);
  Profiler::SiteId site = addSite(profiler, "op");
  int numDone = 0;
  for (int count = 1; count <= 5; ++count) {
    profiler.start(site);
    stream->enqueue([&] { ++numDone; });
    profiler.stop(site);
    EXPECT_EQ(numDone, count);
  }
  EXPECT_FALSE(profiler.finish().failed());
  EXPECT_EQ(countCalls("cuEventRecord"), 10);
}

/// Uses each part of a device once, with a pool of events that runs out.
static Status useEverything(int &received) {
  std::unique_ptr<CudaDevice> device;
  EBB_TRY(CudaDevice::open(1, device));
  Allocator::Memory memory;
  EBB_TRY(device->allocate(4, memory));
  int sent = 0x01020304;
  CudaStream stream(*device);
  Profiler profiler(stream, {/*enabled=*/true, /*poolSize=*/2});
  for (Profiler::SiteId site :
       {addSite(profiler, "a"), addSite(profiler, "b")}) {
    Profiler::Scope scope(profiler, site);
    stream.copyToDevice(memory.get(), &sent, 4);
    CudaStream &sub = *CudaStream::from(stream.fork());
    sub.fillWithZeros(memory.get(), 1);
    sub.enqueue([] {});
    stream.join(sub);
    stream.copyToHost(&received, memory.get(), 4);
  }
  return profiler.finish();
}

TEST(CudaFailures, AnyCallCanFail) {
  int numErrors = 0;
  for (int64_t call = 1;; ++call) {
    SCOPED_TRACE(call);
    cuda_double::reset();
    cuda_double::holdStreams(true);
    cuda_double::failCall(call);
    int received = 0;
    // A failure while freeing is no error, but the result must then be right.
    if (useEverything(received).failed())
      ++numErrors;
    else
      EXPECT_EQ(received, 0x01020300);
    ASSERT_EQ(cuda_double::takeProblems(), std::vector<std::string>());
    if (countCalls() < call)
      break;
  }
  EXPECT_GT(numErrors, 60);
}
