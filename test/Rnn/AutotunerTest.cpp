//===- AutotunerTest.cpp - The autotuner and its cache --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Rnn/Autotuner.h"

#include "Expect.h"
#include "Formats/Files.h"

#include <csignal>
#include <filesystem>
#include <set>
#include <sys/wait.h>
#include <thread>
#include <utility>

using namespace mlir::ebb::formats;
using namespace mlir::ebb::runtime;

namespace {
struct FakeEvent final : Event {
  bool isReached() const override { return true; }
  void wait() const override {}
  int64_t getNanoseconds() const override { return time; }

  int64_t time = 0;
};

/// Its time passes only when a back end says so.
struct FakeStream final : Stream {
  using Stream::Stream;

  void enqueue(std::function<void()> task) override { task(); }
  void record(Event &event) override {
    static_cast<FakeEvent &>(event).time = now;
  }
  void waitFor(const Event &event) override {}
  Status synchronize() override { return {}; }

  int64_t now = 0;
};

struct FakeDevice final : Device {
  std::string getName() const override { return "fake:0"; }
  double getClockRate() const override { return 0; }
  std::unique_ptr<Stream> createStream() override {
    return std::make_unique<FakeStream>(*this);
  }
  std::unique_ptr<Event> createEvent() override {
    return std::make_unique<FakeEvent>();
  }
};

struct FakeBackend final : RnnBackend {
  struct Algorithm {
    /// A backward time of 0 stands for a refusal.
    int64_t forward, backward, workspace, warmUp;
  };

  explicit FakeBackend(FakeStream &clock) : RnnBackend(clock), clock(clock) {}

  std::vector<std::string> getAlgorithms() const override {
    return {"plain", "fast-forward", "fast", "no-backward"};
  }
  bool takesUnevenLengths(unsigned) const override { return true; }
  std::string getDeviceModel() const override { return model; }
  std::string getLibraryVersion() const override { return version; }
  Status fillWithZeros(void *, int64_t) override { return {}; }
  Status copyToHost(void *, const void *, int64_t) override { return {}; }

  RnnOutcome prepare(Pass &pass) override {
    pass.sizes = {script[pass.algorithm].workspace,
                  pass.problem.shape.isTraining ? 16 : 0};
    return {};
  }
  RnnOutcome runForward(const Pass &pass, const RnnInputs &,
                        const RnnOutputs &) override {
    Algorithm &algorithm = script[pass.algorithm];
    clock.now += algorithm.forward + std::exchange(algorithm.warmUp, 0);
    ran.insert(pass.algorithm);
    return {};
  }
  RnnOutcome runBackward(const Pass &pass, const RnnInputs &,
                         const RnnGradients &) override {
    clock.now += script[pass.algorithm].backward;
    return script[pass.algorithm].backward ? RnnOutcome()
                                           : RnnOutcome::refuse("too wide");
  }

  FakeStream &clock;
  Algorithm script[4] = {{8'000'000, 9'000'000, 100, 0},
                         {600'000, 1'600'000, 200, 0},
                         {900'000, 1'000'000, 400, 300'000'000},
                         {100'000, 0, 100, 0}};
  std::string model = "Fake GPU", version = "fake 1";
  std::set<unsigned> ran;
};

struct RnnTuning : testing::Test {
  void SetUp() override { ASSERT_TRUE(mkdtemp(folder.data())); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string getPath() const { return folder + "/cache.json"; }
  std::string readText() const {
    std::string text;
    EXPECT_EQ(getMessage(readFile(getPath(), 1 << 20, text)), "");
    return text;
  }
  /// Returns the name of the choice, or the error.
  std::string tune(int64_t workspace, const std::string &path = "") {
    backend.ran.clear();
    SlotAllocator allocator(memory.data(), memory.size());
    Status status =
        tuneRnn(backend, problem, {workspace, 16}, allocator, path, choice);
    return status.failed() ? status.getMessage()
                           : choice.rows[choice.algorithm].key.algorithm;
  }

  std::string folder = testing::TempDir() + "ebb-rnn-XXXXXX";
  FakeDevice device;
  FakeStream stream{device};
  FakeBackend backend{stream};
  RnnProblem problem = RnnProblem::getFull(
      {RnnShape::Cell::Lstm, RnnShape::Layout::StepMajor, 4, 1, 2, 1, 1, 3, 4});
  std::vector<char> memory = std::vector<char>(4096);
  RnnChoice choice;
};
} // namespace

TEST_F(RnnTuning, ADeviceWithoutABackEndSaysSo) {
  std::unique_ptr<RnnBackend> none;
  EXPECT_EQ(getMessage(RnnBackend::create(stream, none)),
            "the device 'fake:0' has no RNN back end");
}

TEST_F(RnnTuning, PicksByBothPassesAfterWarmingUp) {
  EXPECT_EQ(tune(400), "fast");
  EXPECT_CONTAINS(choice.getTable(),
                  "0.900        1.000          400           16  chosen");
  EXPECT_CONTAINS(choice.getTable(), "-  too wide");
  problem.shape.isTraining = false;
  EXPECT_EQ(tune(400), "no-backward");
}

TEST_F(RnnTuning, RunsAndPicksOnlyWhatFits) {
  EXPECT_EQ(tune(399), "fast-forward");
  EXPECT_EQ(backend.ran, (std::set<unsigned>{0, 1, 3}));
  EXPECT_EQ(tune(100), "plain");
  EXPECT_CONTAINS(tune(99), "plain needs a workspace of 100 bytes");
}

TEST_F(RnnTuning, WithoutRoomToTimeItPicksTheDefault) {
  memory.resize(64);
  EXPECT_EQ(tune(400), "plain");
  EXPECT_TRUE(backend.ran.empty());
}

TEST_F(RnnTuning, TheCacheServesAnyLimit) {
  EXPECT_EQ(tune(200, getPath()), "fast-forward");
  EXPECT_EQ(tune(400, getPath()), "fast");
  EXPECT_EQ(backend.ran, std::set<unsigned>{2});
  EXPECT_EQ(tune(100, getPath()), "plain");
  EXPECT_TRUE(backend.ran.empty());
}

TEST_F(RnnTuning, TheCacheIsByDeviceVersionAndShape) {
  const std::function<void()> changes[] = {
      [] {}, [&] { backend.model = "Other GPU"; },
      [&] { backend.version = "fake 2"; }, [&] { problem.shape.hidden = 3; },
      [&] { problem.lengths[0] = 1; }};
  for (const auto &change : changes) {
    change();
    for (size_t numRun : {4, 0}) {
      EXPECT_EQ(tune(400, getPath()), "fast");
      EXPECT_EQ(backend.ran.size(), numRun);
    }
  }
}

TEST_F(RnnTuning, WritesAndReadsVersion1) {
  std::string sample;
  ASSERT_OK(readFile(EBB_INPUTS_DIR "/version-1.cache.json", 1 << 20, sample));
  tune(400, getPath());
  EXPECT_EQ(readText(), sample);
  EXPECT_EQ(tune(400, EBB_INPUTS_DIR "/version-1.cache.json"), "fast");
  EXPECT_TRUE(backend.ran.empty());
}

TEST_F(RnnTuning, ADamagedCacheStartsAnew) {
  tune(400, getPath());
  std::string whole = readText(), mistyped = whole;
  mistyped.replace(whole.find("100"), 3, "-10");
  for (const std::string &text :
       {whole.substr(0, 9), whole.substr(0, 200), mistyped}) {
    ASSERT_OK(writeFile(getPath(), text));
    EXPECT_EQ(tune(400, getPath()), "fast");
    EXPECT_CONTAINS(getMessage(choice.cacheStatus), "it is damaged");
    EXPECT_EQ(readText(), whole);
  }
}

TEST_F(RnnTuning, AnotherFileOrVersionIsLeftAlone) {
  for (const std::string &text :
       {std::string("my notes"),
        std::string(99999, '[') + std::string(99999, ']'),
        std::string(R"({"format": "ebb-rnn-cache", "version": 2})")}) {
    ASSERT_OK(writeFile(getPath(), text));
    EXPECT_EQ(tune(400, getPath()), "fast");
    EXPECT_CONTAINS(getMessage(choice.cacheStatus), "cannot use");
    EXPECT_EQ(readText(), text);
  }
}

/// Starts a process that adds `count` trials, one at a time.
static pid_t startWriter(const std::string &path, const std::string &name,
                         int count) {
  pid_t child = fork();
  if (child != 0)
    return child;
  for (int index = 0; index < count; ++index)
    if (addToRnnCache(path, {{{name, "", std::to_string(index), ""}, {}}})
            .failed())
      _exit(1);
  _exit(0);
}

TEST_F(RnnTuning, TwoWritersLoseNothing) {
  for (pid_t child :
       {startWriter(getPath(), "a", 25), startWriter(getPath(), "b", 25)}) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  RnnTrials trials;
  ASSERT_OK(readRnnCache(getPath(), trials));
  EXPECT_EQ(trials.size(), 50U);
}

TEST_F(RnnTuning, AKilledWriterLeavesASoundFileAndNoLock) {
  RnnTrials trials;
  for (int round = 0; round < 12; ++round) {
    pid_t child = startWriter(getPath(), std::to_string(round), INT32_MAX);
    ASSERT_GT(child, 0);
    std::this_thread::sleep_for(std::chrono::microseconds(700 * round));
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    size_t before = trials.size();
    ASSERT_OK(readRnnCache(getPath(), trials));
    ASSERT_OK(addToRnnCache(getPath(),
                            {{{"own", "", std::to_string(round), ""}, {}}}));
    EXPECT_GE(trials.size(), before + (round > 0));
  }
}
