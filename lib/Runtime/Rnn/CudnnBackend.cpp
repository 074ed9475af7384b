//===- CudnnBackend.cpp - Recurrent networks on cuDNN ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/CudaStream.h"
#include "Runtime/Rnn/Backends.h"

using namespace mlir::ebb::runtime;
using namespace mlir::ebb::runtime::cuda;

static cudnnDataType_t getDataType(const RnnShape &shape) {
  return shape.elementBytes == 2   ? CUDNN_DATA_HALF
         : shape.elementBytes == 4 ? CUDNN_DATA_FLOAT
                                   : CUDNN_DATA_DOUBLE;
}

static cudnnMathType_t getMathType(const RnnShape &shape) {
  if (shape.elementBytes == 2)
    return CUDNN_TENSOR_OP_MATH;
  return shape.elementBytes == 4 && !shape.allowsTf32 ? CUDNN_FMA_MATH
                                                      : CUDNN_DEFAULT_MATH;
}

static cudnnForwardMode_t getForwardMode(const RnnShape &shape) {
  return shape.isTraining ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE;
}

static size_t getWeightBytes(const RnnShape &shape) {
  return shape.getNumWeights() * shape.elementBytes;
}

static bool isPadded(const RnnProblem &problem) {
  return problem.shape.layout == RnnShape::Layout::BatchMajor ||
         (problem.shape.layout == RnnShape::Layout::StepMajor &&
          !problem.isFull());
}

static RnnOutcome refuse(const Result &result) {
  return RnnOutcome::refuse(std::string("not supported by ") + result.function +
                            " (status " + std::to_string(result.code) + ")");
}

namespace {
/// cuDNN's view of a shape and an algorithm.
struct Network {
  Owned<cudnnDropoutDescriptor_t, cudnnDestroyDropoutDescriptor> dropout;
  Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor> rnn;
  TensorDescriptor state;
  size_t weightBytes = 0;
  bool isDescribed = false, isBuilt = false, hasOurLayout = false;
};

class CudnnBackend final : public RnnBackend {
public:
  explicit CudnnBackend(CudaStream &stream)
      : RnnBackend(stream), stream(stream) {}
  /// Queued work may use what a descriptor owns, such as a compiled kernel.
  ~CudnnBackend() override { (void)stream.synchronize(); }

  std::vector<std::string> getAlgorithms() const override {
    return {"standard", "persist-static", "persist-dynamic",
            "persist-static-small-h"};
  }
  bool takesUnevenLengths(unsigned algorithm) const override {
    return algorithm == CUDNN_RNN_ALGO_STANDARD;
  }
  std::string getDeviceModel() const override {
    return stream.getDevice().getModel();
  }
  std::string getLibraryVersion() const override {
    auto *getVersion = cudnnGetVersion.find();
    return "cuDNN " + std::to_string(getVersion ? getVersion() : 0);
  }

  Status fillWithZeros(void *memory, int64_t bytes) override {
    stream.fillWithZeros(memory, bytes);
    return stream.getStatus();
  }
  Status copyToHost(void *to, const void *from, int64_t bytes) override {
    stream.copyToHost(to, from, bytes);
    return stream.synchronize();
  }

private:
  using DataDescriptor =
      Owned<cudnnRNNDataDescriptor_t, cudnnDestroyRNNDataDescriptor>;

  RnnOutcome prepare(Pass &pass) override;
  RnnOutcome runForward(const Pass &pass, const RnnInputs &inputs,
                        const RnnOutputs &outputs) override;
  RnnOutcome runBackward(const Pass &pass, const RnnInputs &inputs,
                         const RnnGradients &gradients) override;

  /// Runs `work`, which returns a `Result`. A refusal is no error of the
  /// stream.
  template <typename Work>
  RnnOutcome submit(const Work &work);
  Result describeNetwork(const Pass &pass);
  Result describeData(const RnnProblem &problem, int64_t width,
                      DataDescriptor &data);
  Result querySizes(Pass &pass);
  RnnOutcome build(const RnnShape &shape);
  Result compareLayout(const RnnShape &shape, const void *weights);
  RnnOutcome checkLayout(const RnnShape &shape, const void *weights);

  CudaStream &stream;
  cudnnHandle_t handle = nullptr;
  std::map<std::tuple<RnnShape, unsigned, bool>, Network> networks;
  /// The descriptors of the pass that was prepared last.
  Network *network = nullptr;
  DataDescriptor x, y;
};
} // namespace

template <typename Work>
RnnOutcome CudnnBackend::submit(const Work &work) {
  Result result;
  bool succeeded = stream.submit([&]() -> Status {
    EBB_TRY(stream.getDnnHandle(handle));
    result = work();
    return result.isUnsupported() ? Status() : Status(result);
  });
  if (!succeeded)
    return stream.getStatus();
  return result.failed() ? refuse(result) : RnnOutcome();
}

Result CudnnBackend::describeNetwork(const Pass &pass) {
  const RnnShape &shape = pass.problem.shape;
  bool padded = isPadded(pass.problem);
  network = &networks[{shape, pass.algorithm, padded}];
  if (network->isDescribed)
    return {};
  EBB_TRY(network->dropout.create(cudnnCreateDropoutDescriptor));
  EBB_TRY(cudnnSetDropoutDescriptor(network->dropout, handle, /*dropout=*/0,
                                    nullptr, 0, /*seed=*/0));
  cudnnDataType_t type = getDataType(shape);
  EBB_TRY(network->rnn.create(cudnnCreateRNNDescriptor));
  EBB_TRY(cudnnSetRNNDescriptor_v8(
      network->rnn, static_cast<cudnnRNNAlgo_t>(pass.algorithm),
      static_cast<cudnnRNNMode_t>(shape.cell), CUDNN_RNN_DOUBLE_BIAS,
      shape.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
      CUDNN_LINEAR_INPUT, type,
      type == CUDNN_DATA_HALF ? CUDNN_DATA_FLOAT : type, getMathType(shape),
      shape.inputs, shape.hidden, /*projSize=*/shape.hidden, shape.layers,
      network->dropout, padded ? CUDNN_RNN_PADDED_IO_ENABLED : 0));

  auto batch = static_cast<int>(shape.batch),
       hidden = static_cast<int>(shape.hidden);
  const int dims[] = {static_cast<int>(shape.getNumPseudoLayers()), batch,
                      hidden};
  const int strides[] = {batch * hidden, hidden, 1};
  EBB_TRY(network->state.create(cudnnCreateTensorDescriptor));
  EBB_TRY(cudnnSetTensorNdDescriptor(network->state, type, 3, dims, strides));
  EBB_TRY(
      cudnnGetRNNWeightSpaceSize(handle, network->rnn, &network->weightBytes));
  network->isDescribed = true;
  return {};
}

Result CudnnBackend::describeData(const RnnProblem &problem, int64_t width,
                                  DataDescriptor &data) {
  // Zero bits are a zero of every element type.
  static double padding = 0;
  const RnnShape &shape = problem.shape;
  EBB_TRY(data.create(cudnnCreateRNNDataDescriptor));
  return cudnnSetRNNDataDescriptor(
      data, getDataType(shape), static_cast<cudnnRNNDataLayout_t>(shape.layout),
      shape.steps, shape.batch, width, problem.lengths.data(), &padding);
}

/// The sizes depend on the lengths too, so they are never kept.
Result CudnnBackend::querySizes(Pass &pass) {
  size_t workspace = 0, reserve = 0;
  EBB_TRY(cudnnGetRNNTempSpaceSizes(handle, network->rnn,
                                    getForwardMode(pass.problem.shape), x,
                                    &workspace, &reserve));
  pass.sizes = {static_cast<int64_t>(workspace), static_cast<int64_t>(reserve)};
  return {};
}

/// Compiles the dynamic algorithm's kernel. Without that step, its calls report
/// success and give wrong results.
RnnOutcome CudnnBackend::build(const RnnShape &shape) {
  // Building needs a compiler, which the other algorithms do not. So a failure
  // is a refusal, and no error of the stream.
  Result built;
  RnnOutcome outcome = submit([&] {
    built = cudnnBuildRNNDynamic(handle, network->rnn, shape.batch);
    return Result();
  });
  network->isBuilt = !outcome.failed() && !built.failed();
  return built.failed() ? refuse(built) : outcome;
}

RnnOutcome CudnnBackend::prepare(Pass &pass) {
  constexpr int64_t kMaxSteps = 65535;
  const RnnShape &shape = pass.problem.shape;
  if (shape.steps > kMaxSteps || shape.getStateElements() > INT32_MAX)
    return RnnOutcome::refuse("cuDNN takes at most 65535 steps, and a state of "
                              "under 2^31 elements");
  RnnOutcome outcome = submit([&] {
    EBB_TRY(describeNetwork(pass));
    EBB_TRY(describeData(pass.problem, shape.inputs, x));
    EBB_TRY(describeData(pass.problem, shape.getOutputs(), y));
    return querySizes(pass);
  });
  if (outcome.failed() || !pass.willRun || network->isBuilt ||
      pass.algorithm != CUDNN_RNN_ALGO_PERSIST_DYNAMIC)
    return outcome;
  outcome = build(shape);
  return outcome.failed() ? outcome : submit([&] { return querySizes(pass); });
}

Result CudnnBackend::compareLayout(const RnnShape &shape, const void *weights) {
  TensorDescriptor matrixShape, biasShape;
  EBB_TRY(matrixShape.create(cudnnCreateTensorDescriptor));
  EBB_TRY(biasShape.create(cudnnCreateTensorDescriptor));
  auto locate = [&](int64_t offset) {
    return static_cast<const char *>(weights) + offset * shape.elementBytes;
  };
  int64_t gates = shape.getNumGates();
  for (int64_t layer = 0; layer < shape.getNumPseudoLayers(); ++layer) {
    int64_t offset = shape.getMatrixOffset(layer);
    for (int64_t id = 0; id < 2 * gates; ++id) {
      void *matrix = nullptr, *bias = nullptr;
      EBB_TRY(cudnnGetRNNWeightParams(handle, network->rnn, layer,
                                      network->weightBytes, weights, id,
                                      matrixShape, &matrix, biasShape, &bias));
      if (matrix != locate(offset) ||
          bias != locate(shape.getBiasOffset(layer) + id * shape.hidden))
        return {};
      offset +=
          shape.hidden * (id < gates ? shape.getInputsOf(layer) : shape.hidden);
    }
  }
  network->hasOurLayout = true;
  return {};
}

/// cuDNN does not promise where each weight lies.
RnnOutcome CudnnBackend::checkLayout(const RnnShape &shape,
                                     const void *weights) {
  RnnOutcome outcome;
  if (!network->hasOurLayout && network->weightBytes == getWeightBytes(shape))
    outcome = submit([&] { return compareLayout(shape, weights); });
  if (outcome.failed() || network->hasOurLayout)
    return outcome;
  return RnnOutcome::refuse("this cuDNN lays the weights out in another way");
}

// Only the lengths in the descriptors count, so those on the device are null.

RnnOutcome CudnnBackend::runForward(const Pass &pass, const RnnInputs &inputs,
                                    const RnnOutputs &outputs) {
  const RnnShape &shape = pass.problem.shape;
  EBB_TRY(checkLayout(shape, inputs.weights));
  bool hasC = shape.cell == RnnShape::Cell::Lstm;
  return submit([&] {
    return cudnnRNNForward(
        handle, network->rnn, getForwardMode(shape), nullptr, x, inputs.x, y,
        outputs.y, network->state, inputs.hx, outputs.hy, network->state,
        hasC ? inputs.cx : nullptr, hasC ? outputs.cy : nullptr,
        network->weightBytes, inputs.weights, pass.sizes.workspace,
        pass.workspace, pass.sizes.reserve, pass.reserve);
  });
}

RnnOutcome CudnnBackend::runBackward(const Pass &pass, const RnnInputs &inputs,
                                     const RnnGradients &gradients) {
  EBB_TRY(checkLayout(pass.problem.shape, inputs.weights));
  bool hasC = pass.problem.shape.cell == RnnShape::Cell::Lstm;
  // The first call rewrites the reserve for the second.
  return submit([&] {
    EBB_TRY(cudnnRNNBackwardData_v8(
        handle, network->rnn, nullptr, y, gradients.y, gradients.dy, x,
        gradients.dx, network->state, inputs.hx, gradients.dhy, gradients.dhx,
        network->state, hasC ? inputs.cx : nullptr,
        hasC ? gradients.dcy : nullptr, hasC ? gradients.dcx : nullptr,
        network->weightBytes, inputs.weights, pass.sizes.workspace,
        pass.workspace, pass.sizes.reserve, pass.reserve));
    return cudnnRNNBackwardWeights_v8(
        handle, network->rnn, CUDNN_WGRAD_MODE_ADD, nullptr, x, inputs.x,
        network->state, inputs.hx, y, gradients.y, network->weightBytes,
        gradients.dw, pass.sizes.workspace, pass.workspace, pass.sizes.reserve,
        pass.reserve);
  });
}

std::unique_ptr<RnnBackend>
mlir::ebb::runtime::createCudnnRnnBackend(CudaStream &stream) {
  return std::make_unique<CudnnBackend>(stream);
}
