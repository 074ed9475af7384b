//===- BackendTest.cpp - The two RNN back ends ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bench.h"
#include "Double.h"
#include "Expect.h"
#include "Runtime/Cuda/CudaStream.h"
#include "Runtime/Rnn/Autotuner.h"

#include <cmath>
#include <random>

using namespace mlir::ebb::runtime;
using cuda_double::countCalls;
using Problems = std::vector<std::string>;
using Cell = RnnShape::Cell;
using Layout = RnnShape::Layout;

static RnnProblem getSmall(int64_t elementBytes = 4, int64_t hidden = 2) {
  return RnnProblem::getFull({Cell::Gru, Layout::StepMajor, elementBytes,
                              /*inputs=*/1, hidden, /*layers=*/1,
                              /*directions=*/1, /*steps=*/2, /*batch=*/2});
}

static NamedArrays draw(const RnnShape &shape, unsigned seed = 0) {
  std::mt19937 random(seed);
  NamedArrays arrays;
  auto add = [&](const char *name, int64_t count) {
    for (; count > 0; --count)
      arrays[name].push_back(static_cast<double>(random()) / 0x1p32 - 0.5);
  };
  add("x", shape.steps * shape.batch * shape.inputs);
  add("dy", shape.steps * shape.batch * shape.getOutputs());
  add("w", shape.getNumWeights());
  for (const char *name : {"hx", "dhy", "cx", "dcy"})
    if (shape.cell == Cell::Lstm ||
        std::string(name).find('c') == std::string::npos)
      add(name, shape.getStateElements());
  return arrays;
}

//===----------------------------------------------------------------------===//
// The CPU
//===----------------------------------------------------------------------===//

/// The sum of each output times its gradient, whose gradients the pass gives.
static double getLoss(Bench &bench, RnnProblem problem, unsigned algorithm,
                      const NamedArrays &inputs) {
  problem.shape.isTraining = false;
  NamedArrays outputs;
  EXPECT_EQ(getMessage(bench.run(problem, algorithm, inputs, outputs)), "");
  double loss = 0;
  for (const auto &[name, values] : outputs)
    for (size_t index = 0; index < values.size(); ++index)
      if (double weight = inputs.at("d" + name)[index]; !std::isnan(weight))
        loss += values[index] * weight;
  return loss;
}

// The recorded vectors have at most two layers, and fewer steps than a block.
TEST(CpuRnn, GradientsAgreeWithDifferencesInDeepNetworksWithNaNPadding) {
  constexpr double kStep = 1e-7;
  Bench bench;
  ASSERT_OK(bench.open("cpu"));
  for (unsigned seed = 0; seed < 12; ++seed) {
    RnnProblem problem = {{static_cast<Cell>(seed % 4), Layout::BatchMajor, 8,
                           /*inputs=*/5, /*hidden=*/3, /*layers=*/4,
                           /*directions=*/2, /*steps=*/37, /*batch=*/3},
                          {20, 0, 35}};
    NamedArrays inputs = draw(problem.shape, seed), outputs;
    for (const char *name : {"x", "dy"})
      inputs[name].back() = inputs[name][inputs[name].size() / 2] = NAN;
    unsigned algorithm = seed / 4;
    ASSERT_OK(bench.run(problem, algorithm, inputs, outputs));

    for (const auto &[name, direction] : draw(problem.shape, seed + 100)) {
      if (name[0] == 'd')
        continue;
      NamedArrays above = inputs, below = inputs;
      double slope = 0;
      for (size_t index = 0; index < direction.size(); ++index) {
        above[name][index] += kStep * direction[index];
        below[name][index] -= kStep * direction[index];
        slope += outputs["d" + name][index] * direction[index];
      }
      double rise = getLoss(bench, problem, algorithm, above) -
                    getLoss(bench, problem, algorithm, below);
      EXPECT_NEAR(rise / (2 * kStep), slope, 1e-6) << name << ", seed " << seed;
    }
  }
}

TEST(CpuRnn, TheBoundsCoverTheDefaultAlgorithm) {
  Bench bench;
  ASSERT_OK(bench.open("cpu"));
  for (int trial = 0; trial < 3000; ++trial) {
    std::mt19937 random(trial);
    auto pick = [&](unsigned bits) {
      return int64_t(1) << (random() % (bits + 1));
    };
    RnnShape shape = {static_cast<Cell>(trial % 4),
                      Layout::StepMajor,
                      2 * pick(2),
                      pick(14),
                      pick(14),
                      pick(4),
                      pick(1),
                      pick(12),
                      pick(10),
                      trial % 3 > 0};
    RnnProblem problem = RnnProblem::getFull(shape);
    RnnScratchSizes sizes;
    ASSERT_OK(bench.backend->getScratchSizes(problem, 0, sizes).status);
    ASSERT_LE(sizes.workspace, shape.getWorkspaceBound()) << problem.describe();
    ASSERT_LE(sizes.reserve, shape.getReserveBound()) << problem.describe();
  }
}

// Two layers of an LSTM on an H100, in MB rounded to the nearest.
TEST(RnnBounds, CoverWhatCudnnAskedForLargeNetworks) {
  const int64_t recorded[][6] = {
      {2, 128, 8, 256, 19, 6},     {4, 128, 8, 256, 22, 12},
      {8, 128, 8, 256, 27, 23},    {2, 512, 64, 128, 60, 92},
      {4, 512, 64, 128, 102, 185}, {8, 512, 64, 128, 188, 369},
      {2, 2048, 64, 64, 221, 185}, {4, 2048, 64, 64, 426, 369},
      {8, 2048, 64, 64, 835, 738}};
  for (auto [bytes, hidden, batch, steps, workspace, reserve] : recorded) {
    RnnShape shape = {
        Cell::Lstm, Layout::StepMajor, bytes, hidden, hidden, 2, 1, steps,
        batch};
    EXPECT_GE(shape.getWorkspaceBound(), workspace * 1'000'000 + 500'000);
    EXPECT_EQ((shape.getReserveBound() + 500'000) / 1'000'000, reserve);
  }
  RnnShape jax = {Cell::Lstm, Layout::BatchMajor, 4, 512, 512, 1, 1, 256, 64};
  EXPECT_GE(jax.getWorkspaceBound(), 219546368);
  EXPECT_GE(jax.getReserveBound(), 167772416);
}

//===----------------------------------------------------------------------===//
// Either device
//===----------------------------------------------------------------------===//

namespace {
struct OnDevice : testing::TestWithParam<const char *> {
  void SetUp() override {
    cuda_double::reset();
    ASSERT_OK(bench->open(GetParam()));
  }
  void TearDown() override {
    bench.reset();
    EXPECT_EQ(cuda_double::takeProblems(), Problems());
  }

  std::unique_ptr<Bench> bench = std::make_unique<Bench>();
  RnnProblem problem = getSmall();
  NamedArrays inputs = draw(problem.shape), outputs;
  RnnProfileResult profile;
};
using EachRnn = OnDevice;
using CudnnRnn = OnDevice;
} // namespace

INSTANTIATE_TEST_SUITE_P(On, EachRnn, testing::Values("cpu", "cuda"));
INSTANTIATE_TEST_SUITE_P(On, CudnnRnn, testing::Values("cuda"));

TEST_P(EachRnn, AReserveServesOneBackwardPass) {
  ASSERT_OK(bench->run(problem, 0, inputs, outputs));
  EXPECT_CONTAINS(getMessage(bench->backward()), "a reserve of its own");
  EXPECT_CONTAINS(getMessage(bench->backward(&profile)), "of its own");
}

TEST_P(EachRnn, InferenceTakesNoReserve) {
  problem.shape.isTraining = false;
  bench->reserves.limit = 0;
  ASSERT_OK(bench->run(problem, 0, inputs, outputs));
  EXPECT_EQ(bench->reserve.memory, nullptr);
}

TEST_P(EachRnn, AProfileHasTheAlgorithmAndTheTime) {
  ASSERT_OK(bench->load(problem, inputs));
  for (bool isForward : {true, false}) {
    profile = {};
    ASSERT_OK(isForward ? bench->forward(2, &profile)
                        : bench->backward(&profile));
    EXPECT_TRUE(profile.isValid);
    EXPECT_EQ(profile.algorithm, 2U);
    EXPECT_GE(profile.nanoseconds, 0);
  }
}

TEST_P(EachRnn, ARequestOverTheLimitRulesAnAlgorithmOut) {
  ASSERT_OK(bench->run(problem, 0, inputs, outputs));
  bench->workspaces.limit = bench->workspaces.mostBytes;
  EXPECT_CONTAINS(getMessage(bench->forward(1)), "needs a workspace of");
  ASSERT_OK(bench->forward(1, &profile));
  EXPECT_FALSE(profile.isValid);
  ASSERT_OK(bench->forward(0));
  bench->reserves.limit = bench->reserves.mostBytes - 1;
  EXPECT_CONTAINS(getMessage(bench->forward(0)), "needs a reserve of");
}

TEST_P(EachRnn, BadLengthsFailEvenWhenProfiling) {
  problem.lengths = {2, 3};
  EXPECT_EQ(getMessage(bench->run(problem, 0, inputs, outputs, &profile)),
            "sequence 1 has the length 3, which is not from 0 to 2");
  problem.lengths = {1, 2};
  problem.shape.layout = Layout::Packed;
  EXPECT_CONTAINS(getMessage(bench->run(problem, 0, inputs, outputs)),
                  "must descend");
}

TEST_P(EachRnn, TuningLeavesAPassUnderWayAlone) {
  ASSERT_OK(bench->run(problem, 0, inputs, outputs));
  ASSERT_OK(bench->forward(0));
  RnnChoice choice;
  ASSERT_OK(tuneRnn(*bench->backend, problem, {INT64_MAX, INT64_MAX},
                    bench->workspaces, "", choice));
  for (const RnnChoice::Row &row : choice.rows)
    EXPECT_TRUE(row.isTimed) << choice.getTable();
  ASSERT_OK(bench->backward());
  std::vector<double> dw;
  ASSERT_OK(bench->read("dw", dw));
  EXPECT_EQ(dw, outputs["dw"]);
}

//===----------------------------------------------------------------------===//
// cuDNN
//===----------------------------------------------------------------------===//

TEST_P(CudnnRnn, AsksForSizesEachTimeAndNeitherTimesNorWaits) {
  ASSERT_OK(bench->load(problem, inputs));
  cuda_double::reset();
  cuda_double::holdStreams(true);
  for (int pass = 0; pass < 2; ++pass) {
    ASSERT_OK(bench->forward(0));
    ASSERT_OK(bench->backward());
  }
  EXPECT_EQ(countCalls("cudnnGetRNNTempSpaceSizes"), 4);
  EXPECT_EQ(countCalls("cuEventRecord"), 0);
  EXPECT_EQ(countCalls("cuStreamSynchronize"), 0);
  ASSERT_OK(bench->stream->synchronize());
}

TEST_P(CudnnRnn, ARefusalFromAnyCallLeavesTheStreamUsable) {
  RnnProblem uneven = problem;
  uneven.lengths = {2, 1};
  const std::tuple<RnnProblem, unsigned, const char *> refusals[] = {
      {getSmall(8), 1, "cudnnSetRNNDescriptor_v8"},
      {getSmall(4, 193), 3, "cudnnGetRNNTempSpaceSizes"},
      {uneven, 2, "cudnnRNNForward"},
      {getSmall(4, 129), 3, "cudnnRNNBackwardData_v8"}};
  for (const auto &[refused, algorithm, function] : refusals) {
    inputs = draw(refused.shape);
    ASSERT_OK(bench->run(refused, algorithm, inputs, outputs, &profile));
    EXPECT_FALSE(profile.isValid);
    EXPECT_CONTAINS(profile.refusal, function);
    EXPECT_CONTAINS(getMessage(bench->run(refused, algorithm, inputs, outputs)),
                    "cannot use the algorithm persist-");
    ASSERT_OK(bench->run(refused, 0, inputs, outputs));
  }
}

TEST_P(CudnnRnn, BuildsTheDynamicAlgorithmOnceAndOnlyToRunIt) {
  RnnScratchSizes sizes;
  ASSERT_OK(bench->backend->getScratchSizes(problem, 2, sizes).status);
  EXPECT_EQ(countCalls("cudnnBuildRNNDynamic"), 0);
  ASSERT_OK(bench->run(problem, 2, inputs, outputs));
  ASSERT_OK(bench->run(problem, 2, inputs, outputs));
  EXPECT_EQ(countCalls("cudnnBuildRNNDynamic"), 1);
}

TEST_P(CudnnRnn, TheDoubleCatchesAReserveThatIsReusedOrOverwritten) {
  ASSERT_OK(bench->load(problem, inputs));
  ASSERT_OK(bench->forward(0));
  RnnReserve kept = bench->reserve;
  for (int pass = 0; pass < 3; ++pass) {
    if (pass == 2) {
      ASSERT_OK(bench->backend->fillWithZeros(
          static_cast<char *>(kept.memory) + 99, 9));
    }
    bench->reserve = kept;
    ASSERT_OK(bench->backward());
  }
  ASSERT_OK(bench->stream->synchronize());
  bench.reset();
  Problems problems = cuda_double::takeProblems();
  ASSERT_EQ(problems.size(), 3U);
  EXPECT_CONTAINS(problems[0], "twice");
  EXPECT_CONTAINS(problems[1], "is not as a forward pass");
}

TEST_P(CudnnRnn, TheDoubleCatchesCallsOutOfOrderOrShortOfMemory) {
  using namespace cuda;
  cudnnHandle_t handle = nullptr;
  ASSERT_OK(CudaStream::from(*bench->stream)->getDnnHandle(handle));
  void *m = nullptr, *reserve = nullptr;
  ASSERT_OK(bench->workspaces.allocate(1 << 16, m));
  ASSERT_OK(bench->reserves.allocate(1 << 16, reserve));
  {
    Owned<cudnnDropoutDescriptor_t, cudnnDestroyDropoutDescriptor> dropout;
    Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor> rnn;
    Owned<cudnnRNNDataDescriptor_t, cudnnDestroyRNNDataDescriptor> data;
    TensorDescriptor state;
    const int ones[] = {1, 1, 1};
    float zero = 0;
    ASSERT_OK(dropout.create(cudnnCreateDropoutDescriptor));
    ASSERT_OK(cudnnSetDropoutDescriptor(dropout, handle, 0, nullptr, 0, 0));
    ASSERT_OK(rnn.create(cudnnCreateRNNDescriptor));
    ASSERT_OK(cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_PERSIST_DYNAMIC,
                                       CUDNN_RNN_TANH, CUDNN_RNN_DOUBLE_BIAS,
                                       CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                                       CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT,
                                       CUDNN_FMA_MATH, 1, 1, 1, 1, dropout, 0));
    ASSERT_OK(data.create(cudnnCreateRNNDataDescriptor));
    ASSERT_OK(cudnnSetRNNDataDescriptor(
        data, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, 1, 1,
        1, ones, &zero));
    ASSERT_OK(state.create(cudnnCreateTensorDescriptor));
    ASSERT_OK(
        cudnnSetTensorNdDescriptor(state, CUDNN_DATA_FLOAT, 3, ones, ones));
    size_t work = 0, kept = 0;
    ASSERT_OK(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_TRAINING,
                                        data, &work, &kept));
    // The values do not matter, so one buffer is all the arrays.
    auto forward = [&](size_t workspaceBytes) {
      return cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_TRAINING, nullptr,
                             data, m, data, m, state, m, m, state, nullptr,
                             nullptr, 16, m, workspaceBytes, m, kept, reserve)
          .code;
    };
    auto backwardWeights = [&](cudnnWgradMode_t mode) {
      return cudnnRNNBackwardWeights_v8(handle, rnn, mode, nullptr, data, m,
                                        state, m, data, m, 16, m, work, m, kept,
                                        reserve)
          .code;
    };
    EXPECT_EQ(forward(work - 1), CUDNN_STATUS_BAD_PARAM);
    EXPECT_EQ(forward(work), 0);
    ASSERT_OK(cudnnBuildRNNDynamic(handle, rnn, 1));
    EXPECT_EQ(backwardWeights(CUDNN_WGRAD_MODE_SET),
              CUDNN_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(backwardWeights(CUDNN_WGRAD_MODE_ADD), 0);
    ASSERT_OK(bench->stream->synchronize());
  }
  bench.reset();
  Problems problems = cuda_double::takeProblems();
  ASSERT_EQ(problems.size(), 3U);
  EXPECT_CONTAINS(problems[0], "short");
  EXPECT_CONTAINS(problems[1], "without cudnnBuildRNNDynamic");
  EXPECT_CONTAINS(problems[2], "before BackwardData");
}

/// Tunes and then trains, with call number `failing` made to fail.
static Status runWithFailure(int64_t failing, NamedArrays &outputs,
                             int64_t &numCalls) {
  RnnProblem problem = getSmall();
  Bench bench;
  cuda_double::reset();
  Status status = bench.open("cuda");
  cuda_double::reset();
  cuda_double::failCall(failing);
  RnnChoice choice;
  if (!status.failed())
    status = tuneRnn(*bench.backend, problem, {INT64_MAX, INT64_MAX},
                     bench.workspaces, "", choice);
  if (!status.failed())
    status = bench.run(problem, choice.algorithm, draw(problem.shape), outputs);
  numCalls = countCalls();
  return status;
}

TEST(CudnnRnnFailures, EachCallMayFailWithoutALeakOrAWrongResult) {
  NamedArrays expected, outputs;
  int64_t numCalls = 0, ignored = 0, numReported = 0;
  ASSERT_OK(runWithFailure(0, expected, numCalls));
  for (int64_t call = 1; call <= numCalls; ++call) {
    Status status = runWithFailure(call, outputs, ignored);
    numReported += status.failed();
    // What only frees something, or builds one algorithm, stops nothing.
    EXPECT_TRUE(status.failed() || outputs == expected) << "call " << call;
    ASSERT_EQ(cuda_double::takeProblems(), Problems()) << "call " << call;
  }
  EXPECT_GT(numReported, numCalls * 9 / 10);
}
