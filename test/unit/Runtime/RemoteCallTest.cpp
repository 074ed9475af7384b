//===- RemoteCallTest.cpp - Tests of calls between devices ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/CpuDevice.h"
#include "Runtime/Remote/Cluster.h"

#include "gtest/gtest.h"

#include <array>
#include <future>
#include <list>

using namespace mlir::ebb;
using namespace mlir::ebb::runtime;

namespace {
/// Each function takes a number and returns one.
using Body = std::function<int64_t(int64_t)>;

struct FakeFunction final : Function {
  explicit FakeFunction(Body body) : body(std::move(body)) {}

  Status load(std::vector<void *> &buffers) override {
    buffers = {&argument, &result};
    return {};
  }
  Status run(ExecutionContext &context) override {
    ExecutionContext::Scope scope(context);
    result = body(argument);
    return context.finish();
  }

  Body body;
  int64_t argument = 0, result = 0;
};

/// It makes each transfer take the way that a GPU's does.
struct FarMemory final : DeviceMemory {
  bool isOnHost() const override { return false; }
};

struct FakeBackend final : Backend {
  Device &getDevice() override { return device; }
  DeviceMemory &getMemory() override { return memory; }
  int64_t getPeakBytes() const override { return 16; }
  Status instantiate(const Callee &callee,
                     std::unique_ptr<Function> &function) override {
    Body body = compile(callee);
    if (!body)
      return Status::error("no code");
    function = std::make_unique<FakeFunction>(body);
    return {};
  }

  CpuDevice device;
  FarMemory memory;
  std::function<Body(const Callee &)> compile;
};

/// Stands in for MPI, which ThreadSanitizer cannot see into.
struct Mailboxes {
  struct Letter {
    int from, to, tag;
    std::string bytes;
  };

  std::mutex mutex;
  std::condition_variable hasMail;
  std::list<Letter> letters;
};

struct FakeRanks final : Ranks {
  FakeRanks(Mailboxes &boxes, int own) : boxes(boxes), own(own) {}

  int getRank() const override { return own; }
  int getSize() const override { return 3; }
  int getLocalRank() const override { return own; }
  void send(int rank, int tag, std::string_view bytes) override {
    std::lock_guard lock(boxes.mutex);
    boxes.letters.push_back({own, rank, tag, std::string(bytes)});
    boxes.hasMail.notify_all();
  }
  void receive(int rank, int tag, char *data, size_t size) override {
    std::string bytes = await(rank, tag);
    ASSERT_EQ(bytes.size(), size);
    bytes.copy(data, size);
  }
  std::string await(int rank, int tag) override {
    std::unique_lock lock(boxes.mutex);
    for (;; boxes.hasMail.wait(lock))
      for (auto one = boxes.letters.begin(); one != boxes.letters.end(); ++one)
        if (one->to == own && one->tag == tag &&
            (rank == kAnyRank || one->from == rank)) {
          std::string bytes = std::move(one->bytes);
          boxes.letters.erase(one);
          return bytes;
        }
  }

  Mailboxes &boxes;
  int own;
};

/// The tensors of one call.
struct Slots {
  explicit Slots(int64_t argument = 0) : argument(argument) {}
  Slots(const Slots &) = delete;

  int64_t argument, result = -1;
  std::array<void *, 2> buffers = {&argument, &result};
};

/// Three devices, which are ranks if the parameter says so. `f` and `outer` are
/// on cpu:1, `g` is on cpu:2, and `outer` may call `g`.
class RemoteCall : public testing::TestWithParam<bool> {
protected:
  void SetUp() override {
    for (int rank = 1; GetParam() && rank < 3; ++rank)
      followers.emplace_back([this, rank] {
        FakeRanks own(boxes, rank);
        makeCluster(&own)->follow();
      });
    cluster = makeCluster(GetParam() ? &ranks : nullptr);
    caller.emplace(cluster->getRouter(), 0, memory);
    caller->setStep(1);
  }
  void TearDown() override {
    caller.reset();
    cluster.reset();
    for (std::thread &follower : followers)
      follower.join();
    EXPECT_TRUE(boxes.letters.empty());
  }

  std::unique_ptr<Cluster> makeCluster(Ranks *own) {
    std::vector<Callee::Tensor> tensors = {{"in", "i64", 8}, {"out", "i64", 8}};
    Directory directory = {{{"cpu:0", 0}, {"cpu:1", 1}, {"cpu:2", 2}},
                           {{"f", 1, {1}, tensors, 1},
                            {"g", 2, {2}, tensors, 1},
                            {"outer", 1, {1, 2}, tensors, 1}}};
    ClusterOptions options;
    options.logsTransfers = true;
    options.maxTransfers = 1000;
    options.workers.profiler = {/*enabled=*/true, /*poolSize=*/4,
                                /*maxSpans=*/1000};
    options.workers.open = [this](DeviceId, std::unique_ptr<Backend> &opened) {
      auto backend = std::make_unique<FakeBackend>();
      backend->compile = [this](const Callee &callee) {
        ++numCompiled;
        return bodies.at(callee.function);
      };
      opened = std::move(backend);
      return Status();
    };
    return std::make_unique<Cluster>(directory, options, own);
  }

  const Callee &get(std::string_view name) {
    return *cluster->getRouter().find(name, name == "g" ? "cpu:2" : "cpu:1");
  }
  Caller::Ticket start(std::string_view name, Slots &slots) {
    return caller->start(get(name), slots.buffers.data(), /*waitsNext=*/false);
  }
  /// Returns the error, if any.
  std::string wait(Caller::Ticket ticket) {
    Status status = caller->wait(ticket);
    return status.failed() ? status.getMessage() : "";
  }
  formats::JobRecord finish() {
    formats::JobRecord record;
    EXPECT_FALSE(cluster->finish(record).failed());
    return record;
  }

  std::map<std::string, Body> bodies = {{"f", [](int64_t x) { return x + 1; }},
                                        {"g", [](int64_t x) { return 2 * x; }},
                                        {"outer", callG}};
  static int64_t callG(int64_t x) {
    Slots slots(x);
    ebbRemoteWait(ebbRemoteCall("g", "cpu:2", slots.buffers.data(), 0));
    return slots.result;
  }

  std::atomic<int> numCompiled = 0;
  Mailboxes boxes;
  FakeRanks ranks{boxes, 0};
  std::vector<std::thread> followers;
  std::unique_ptr<Cluster> cluster;
  DeviceMemory memory;
  std::optional<Caller> caller;
};
} // namespace

INSTANTIATE_TEST_SUITE_P(, RemoteCall, testing::Bool(), [](const auto &info) {
  return info.param ? "Ranks" : "OneProcess";
});

static std::vector<formats::CallSpan>
findSpans(const formats::JobRecord &record, const char *name) {
  std::vector<formats::CallSpan> spans;
  for (const formats::CallSpan &span : record.spans)
    if (span.name == name)
      spans.push_back(span);
  return spans;
}

TEST_P(RemoteCall, DevicesRunBesideEachOtherAndTheCaller) {
  std::promise<void> callerWentOn, gHasRun;
  bodies["f"] = [&](int64_t x) {
    callerWentOn.get_future().wait();
    gHasRun.get_future().wait();
    return x + 1;
  };
  bodies["g"] = [&](int64_t x) {
    gHasRun.set_value();
    return 2 * x;
  };
  Slots first(10), second(20);
  Caller::Ticket slow = start("f", first), quick = start("g", second);
  EXPECT_EQ(wait(quick), "");
  callerWentOn.set_value();
  EXPECT_EQ(wait(slow), "");
  EXPECT_EQ(first.result, 11);
  EXPECT_EQ(second.result, 40);
}

TEST_P(RemoteCall, ADeviceKeepsTheWrittenOrderWhoeverCalls) {
  std::vector<int64_t> order, expected;
  bodies["g"] = [&](int64_t x) { return order.emplace_back(x); };
  std::list<Slots> slots;
  std::vector<Caller::Ticket> tickets;
  for (int64_t x = 0; x < 60; ++x) {
    tickets.push_back(start(x % 3 ? "g" : "outer", slots.emplace_back(x)));
    expected.push_back(x);
  }
  for (auto ticket = tickets.rbegin(); ticket != tickets.rend(); ++ticket)
    EXPECT_EQ(wait(*ticket), "");
  EXPECT_EQ(order, expected);
}

TEST_P(RemoteCall, RacingCallsInstantiateOnce) {
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int64_t x = 0; x < 8; ++x)
    threads.emplace_back([this, x] {
      Caller own(cluster->getRouter(), 0, memory);
      Slots slots(x);
      EXPECT_FALSE(
          own.wait(own.start(get("f"), slots.buffers.data(), x % 2)).failed());
      EXPECT_EQ(slots.result, x + 1);
    });
  for (std::thread &thread : threads)
    thread.join();
  formats::JobRecord record = finish();
  EXPECT_EQ(numCompiled, 1);
  EXPECT_EQ(findSpans(record, "RemoteCall: Instantiate: f on cpu:1").size(),
            1U);
  EXPECT_EQ(findSpans(record, "RemoteCall: Run: f on cpu:1").size(), 8U);
}

TEST_P(RemoteCall, AFailedInstantiationIsNotCached) {
  Body body = std::exchange(bodies["f"], nullptr);
  Slots slots(1);
  EXPECT_EQ(wait(start("f", slots)), "cannot instantiate @f on cpu:1: no code");
  bodies["f"] = body;
  EXPECT_EQ(wait(start("f", slots)), "");
  EXPECT_EQ(wait(start("f", slots)), "");
  EXPECT_EQ(slots.result, 2);
  auto spans = findSpans(finish(), "RemoteCall: Instantiate: f on cpu:1");
  ASSERT_EQ(spans.size(), 2U);
  EXPECT_EQ(spans[0].error, "no code");
  EXPECT_EQ(spans[1].error, "");
}

TEST_P(RemoteCall, AFailureEndsItsSpanAndItsCallers) {
  bodies["g"] = [](int64_t) {
    ExecutionContext::getCurrent()->fail("broken");
    return 0;
  };
  Slots first, second;
  start("outer", first);
  EXPECT_EQ(
      wait(start("f", second)),
      "in the call of @outer on cpu:1: in the call of @g on cpu:2: broken");
  EXPECT_EQ(second.result, -1);
  auto spans = findSpans(finish(), "RemoteCall: Run: g on cpu:2");
  ASSERT_EQ(spans.size(), 1U);
  EXPECT_EQ(spans[0].error, "broken");
}

TEST_P(RemoteCall, TheStepTravelsWithNestedCalls) {
  for (uint64_t step : {1, 2}) {
    caller->setStep(step);
    Slots slots(3);
    EXPECT_EQ(wait(start("outer", slots)), "");
    EXPECT_EQ(slots.result, 6);
    EXPECT_FALSE(cluster->retrieve(step).failed());
  }
  std::multiset<std::string> found;
  for (const formats::Transfer &one : finish().transfers)
    found.insert(std::to_string(one.step) + " " + one.source + one.destination);
  EXPECT_EQ(found, std::multiset<std::string>(
                       {"1 cpu:0cpu:1", "1 cpu:1cpu:2", "1 cpu:2cpu:1",
                        "1 cpu:1cpu:0", "2 cpu:0cpu:1", "2 cpu:1cpu:2",
                        "2 cpu:2cpu:1", "2 cpu:1cpu:0"}));
}
