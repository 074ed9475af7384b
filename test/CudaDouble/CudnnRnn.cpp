//===- CudnnRnn.cpp - A double of cuDNN's RNN functions -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// It refuses what cuDNN 9.19 refused on an H100. Where that reported success
// and gave wrong results, this adds a problem. The reserve has cuDNN's size;
// the workspace is smaller, but varies with the same things.

#include "Double.h"
#include "Runtime/Rnn/CpuNetwork.h"

#include <cstring>
#include <deque>
#include <mutex>
#include <numeric>

using namespace mlir::ebb::runtime;

namespace cuda_double {
namespace {
struct Dropout : Object {
  bool isSet = false;
};

struct Rnn : Object {
  /// Without what the data says.
  RnnShape shape;
  cudnnRNNAlgo_t algorithm = CUDNN_RNN_ALGO_STANDARD;
  bool takesPadding = false;
  int builtBatch = 0;
};

struct Data : Object {
  int64_t elementBytes = 0, steps = 0, width = 0;
  RnnShape::Layout layout = RnnShape::Layout::StepMajor;
  std::vector<int32_t> lengths;
};

using Bytes = std::vector<char>;

/// What a reserve stands for. The device's memory has only its number.
struct Reserve {
  RnnProblem problem;
  cudnnRNNAlgo_t algorithm;
  Bytes contents;
  /// What BackwardData was given; empty until it has run.
  Bytes weights = {}, cx = {}, dy = {}, dhy = {}, dcy = {};
};

/// What the three calls have in common. It is copied to the stream.
struct Call {
  cudnnStatus_t open(cudnnHandle_t, cudnnRNNDescriptor_t,
                     cudnnRNNDataDescriptor_t xHandle, bool isTraining);
  cudnnStatus_t check(cudnnRNNDataDescriptor_t yHandle,
                      cudnnTensorDescriptor_t stateHandle, size_t weightBytes,
                      size_t workspaceBytes, void *workspace,
                      size_t reserveBytes, void *reserve);
  /// These return host addresses, and note a miss.
  char *map(const void *device, size_t bytes);
  char *mapC(const void *device);
  cudnnStatus_t submit(const std::function<void(const Call &)> &work) const;

  CpuNetwork getNetwork() const;
  void sealReserve(Reserve contents) const;
  /// Returns null, and adds a problem, unless it is from a pass like this one.
  Reserve *openReserve() const;

  CUstream stream = nullptr;
  RnnProblem problem;
  cudnnRNNAlgo_t algorithm = CUDNN_RNN_ALGO_STANDARD;
  bool takesPadding = false, isBuilt = false, hasMiss = false;
  size_t xBytes = 0, yBytes = 0, stateBytes = 0, weightBytes = 0;
  size_t workspaceBytes = 0, reserveBytes = 0;
  char *workspace = nullptr, *reserve = nullptr;
};
} // namespace

static std::mutex reservesMutex;
static std::deque<Reserve> reserves;

static int64_t getElementBytes(cudnnDataType_t type) {
  return type == CUDNN_DATA_HALF ? 2 : type == CUDNN_DATA_FLOAT ? 4 : 8;
}

static cudnnStatus_t reject(const std::string &problem) {
  return refuse(CUDNN_STATUS_BAD_PARAM, "cuDNN's RNN: " + problem);
}

template <typename Real>
static void multiplyAs(const EbbMatrixProduct &p, const void *lhs,
                       const void *rhs, void *result) {
  for (int64_t m = 0; m < p.m.extent; ++m) {
    for (int64_t n = 0; n < p.n.extent; ++n) {
      Real &sum = static_cast<Real *>(result)[m * p.m.result + n];
      sum = p.accumulates ? sum : 0;
      for (int64_t k = 0; k < p.k.extent; ++k)
        sum += static_cast<const Real *>(lhs)[m * p.m.lhs + k * p.k.lhs] *
               static_cast<const Real *>(rhs)[n * p.n.rhs + k * p.k.rhs];
    }
  }
}

static void multiply(const EbbMatrixProduct *product, const void *lhs,
                     const void *rhs, void *result) {
  (product->elementBytes == sizeof(float)
       ? multiplyAs<float>
       : multiplyAs<double>)(*product, lhs, rhs, result);
}

/// Returns the hidden size up to which `SMALL_H` runs.
static int64_t getSmallLimit(const RnnShape &shape, bool isBackward) {
  return (isBackward ? 128 : 192) * int64_t(shape.getNumGates() == 1 ? 2 : 1);
}

cudnnStatus_t Call::open(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnHandle,
                         cudnnRNNDataDescriptor_t xHandle, bool isTraining) {
  auto *library = find<LibraryHandle>(handle);
  auto *rnn = find<Rnn>(rnnHandle);
  auto *x = find<Data>(xHandle);
  if (!library || !rnn || !x || rnn->shape.hidden == 0 ||
      x->width != rnn->shape.inputs ||
      x->elementBytes != rnn->shape.elementBytes)
    return reject("x does not agree with the network");
  stream = library->stream;
  algorithm = rnn->algorithm;
  takesPadding = rnn->takesPadding;
  problem = {rnn->shape, x->lengths};
  RnnShape &shape = problem.shape;
  shape.layout = x->layout;
  shape.steps = x->steps;
  shape.batch = x->lengths.size();
  shape.isTraining = isTraining;
  isBuilt = rnn->builtBatch == shape.batch;
  if ((algorithm == CUDNN_RNN_ALGO_PERSIST_STATIC && shape.hidden >= 2048) ||
      (algorithm == CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H &&
       shape.hidden > getSmallLimit(shape, /*isBackward=*/false)))
    return CUDNN_STATUS_NOT_SUPPORTED;

  int64_t real =
      std::accumulate(x->lengths.begin(), x->lengths.end(), int64_t(0));
  int64_t rows = shape.layout == RnnShape::Layout::Packed
                     ? real
                     : shape.steps * shape.batch;
  int64_t size = shape.elementBytes;
  xBytes = rows * shape.inputs * size;
  yBytes = rows * shape.getOutputs() * size;
  stateBytes = shape.getStateElements() * size;
  weightBytes = shape.getNumWeights() * size;
  workspaceBytes =
      (4096 * shape.getNumPseudoLayers() + weightBytes +
       real * shape.getOutputs() * size * (shape.getNumGates() + isTraining)) *
      (algorithm == CUDNN_RNN_ALGO_STANDARD ? 1 : 4);
  int64_t saved = shape.cell == RnnShape::Cell::Lstm  ? 5
                  : shape.cell == RnnShape::Cell::Gru ? 6
                                                      : 1;
  int64_t kept =
      real * shape.getOutputs() * size * ((saved + 1) * shape.layers - 1);
  reserveBytes = isTraining ? 256 + (kept + 15) / 16 * 16 : 0;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t Call::check(cudnnRNNDataDescriptor_t yHandle,
                          cudnnTensorDescriptor_t stateHandle,
                          size_t givenWeights, size_t givenWorkspace,
                          void *deviceWorkspace, size_t givenReserve,
                          void *deviceReserve) {
  const RnnShape &shape = problem.shape;
  auto *y = find<Data>(yHandle);
  if (!y || y->width != shape.getOutputs() || y->lengths != problem.lengths ||
      y->layout != shape.layout || y->elementBytes != shape.elementBytes)
    return reject("y does not agree with x");
  auto *state = find<TensorDescriptor>(stateHandle);
  int layers = shape.getNumPseudoLayers(), batch = shape.batch,
      hidden = shape.hidden;
  if (!state || state->dims != std::vector{layers, batch, hidden} ||
      state->strides != std::vector{batch * hidden, hidden, 1} ||
      getElementBytes(state->type) != shape.elementBytes)
    return reject("the state does not agree with the network");
  if (givenWeights < weightBytes || givenWorkspace < workspaceBytes ||
      givenReserve < reserveBytes)
    return reject("the weights, the workspace or the reserve are short");
  bool isPadded =
      shape.layout == RnnShape::Layout::BatchMajor ||
      (shape.layout == RnnShape::Layout::StepMajor && !problem.isFull());
  if (isPadded && !takesPadding)
    return reject("a padded layout needs CUDNN_RNN_PADDED_IO_ENABLED");
  if (algorithm != CUDNN_RNN_ALGO_STANDARD && !problem.isFull())
    return CUDNN_STATUS_NOT_SUPPORTED;
  if (algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC && !isBuilt)
    addProblem("PERSIST_DYNAMIC runs without cudnnBuildRNNDynamic");
  workspace = map(deviceWorkspace, givenWorkspace);
  reserve = reserveBytes ? map(deviceReserve, givenReserve) : nullptr;
  return CUDNN_STATUS_SUCCESS;
}

char *Call::map(const void *device, size_t bytes) {
  char *host = access(device, bytes);
  hasMiss |= !host;
  return host;
}

char *Call::mapC(const void *device) {
  return problem.shape.cell == RnnShape::Cell::Lstm ? map(device, stateBytes)
                                                    : nullptr;
}

cudnnStatus_t
Call::submit(const std::function<void(const Call &)> &work) const {
  auto run = [call = *this, work] {
    std::memset(call.workspace, 0xff, call.workspaceBytes);
    work(call);
  };
  return !hasMiss && enqueue(stream, run) ? CUDNN_STATUS_SUCCESS
                                          : CUDNN_STATUS_BAD_PARAM;
}

CpuNetwork Call::getNetwork() const { return {problem, /*span=*/2, multiply}; }

void Call::sealReserve(Reserve contents) const {
  std::lock_guard lock(reservesMutex);
  reserves.push_back(std::move(contents));
  uint64_t number = reserves.size();
  for (size_t offset = 0; offset < reserveBytes; offset += sizeof(number))
    std::memcpy(reserve + offset, &number, sizeof(number));
}

Reserve *Call::openReserve() const {
  std::lock_guard lock(reservesMutex);
  uint64_t number = 0;
  std::memcpy(&number, reserve, sizeof(number));
  bool isIntact = std::memcmp(reserve, reserve + sizeof(number),
                              reserveBytes - sizeof(number)) == 0;
  Reserve *found = isIntact && number >= 1 && number <= reserves.size()
                       ? &reserves[number - 1]
                       : nullptr;
  if (found && found->algorithm == algorithm &&
      found->problem.shape == problem.shape &&
      found->problem.lengths == problem.lengths)
    return found;
  addProblem("the reserve is not as a forward pass like this one left it");
  return nullptr;
}

static Bytes copy(const char *host, size_t bytes) {
  return host ? Bytes(host, host + bytes) : Bytes();
}

extern "C" {

cudnnStatus_t cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t *handle) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  create<Dropout>(handle, "dropout descriptor");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t handle) {
  return destroy(handle, __func__, CUDNN_STATUS_EXECUTION_FAILED);
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t handle,
                                        cudnnHandle_t library, float rate,
                                        void *, size_t, unsigned long long) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *dropout = find<Dropout>(handle);
  if (!dropout || !find<LibraryHandle>(library) || rate != 0)
    return reject("the double has no dropout");
  dropout->isSet = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t *handle) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  create<Rnn>(handle, "RNN descriptor");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t handle) {
  return destroy(handle, __func__, CUDNN_STATUS_EXECUTION_FAILED);
}

cudnnStatus_t cudnnSetRNNDescriptor_v8(
    cudnnRNNDescriptor_t handle, cudnnRNNAlgo_t algorithm, cudnnRNNMode_t cell,
    cudnnRNNBiasMode_t biases, cudnnDirectionMode_t directions,
    cudnnRNNInputMode_t inputMode, cudnnDataType_t type,
    cudnnDataType_t mathType, cudnnMathType_t, int32_t inputs, int32_t hidden,
    int32_t projection, int32_t layers, cudnnDropoutDescriptor_t dropoutHandle,
    uint32_t flags) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *rnn = find<Rnn>(handle);
  auto *dropout = find<Dropout>(dropoutHandle);
  if (!rnn || !dropout || !dropout->isSet || biases != CUDNN_RNN_DOUBLE_BIAS ||
      inputMode != CUDNN_LINEAR_INPUT || projection != hidden ||
      std::min({inputs, hidden, layers}) < 1)
    return reject("the network has a bad parameter");
  bool isStandard = algorithm == CUDNN_RNN_ALGO_STANDARD;
  bool isSupported =
      mathType == CUDNN_DATA_FLOAT
          ? type != CUDNN_DATA_DOUBLE
          : type == mathType &&
                (isStandard || (type == CUDNN_DATA_DOUBLE &&
                                algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC));
  if (!isSupported)
    return CUDNN_STATUS_NOT_SUPPORTED;
  rnn->shape.cell = cell == CUDNN_LSTM       ? RnnShape::Cell::Lstm
                    : cell == CUDNN_GRU      ? RnnShape::Cell::Gru
                    : cell == CUDNN_RNN_TANH ? RnnShape::Cell::Tanh
                                             : RnnShape::Cell::Relu;
  rnn->shape.elementBytes = getElementBytes(type);
  rnn->shape.inputs = inputs;
  rnn->shape.hidden = hidden;
  rnn->shape.layers = layers;
  rnn->shape.directions = directions == CUDNN_BIDIRECTIONAL ? 2 : 1;
  rnn->algorithm = algorithm;
  rnn->takesPadding = flags & CUDNN_RNN_PADDED_IO_ENABLED;
  rnn->builtBatch = 0;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBuildRNNDynamic(cudnnHandle_t library,
                                   cudnnRNNDescriptor_t handle, int batch) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *rnn = find<Rnn>(handle);
  if (!rnn || !find<LibraryHandle>(library) ||
      rnn->algorithm != CUDNN_RNN_ALGO_PERSIST_DYNAMIC)
    return reject("only PERSIST_DYNAMIC is built");
  rnn->builtBatch = batch;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t *handle) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  create<Data>(handle, "RNN data descriptor");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t handle) {
  return destroy(handle, __func__, CUDNN_STATUS_EXECUTION_FAILED);
}

cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t handle,
                                        cudnnDataType_t type,
                                        cudnnRNNDataLayout_t layout, int steps,
                                        int batch, int width,
                                        const int *lengths, void *padding) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *data = find<Data>(handle);
  if (!data || std::min({steps, batch, width}) < 1 || steps > 65535)
    return reject("the data has a bad size");
  // Without one, the padding of the outputs is left as it is.
  const uint64_t zero = 0;
  if (!padding || std::memcmp(padding, &zero, getElementBytes(type)) != 0)
    return reject("the double pads with zeros only");
  std::vector<int32_t> all(lengths, lengths + batch);
  auto [least, most] = std::minmax_element(all.begin(), all.end());
  bool isPacked = layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  if (*least < isPacked || *most > steps ||
      (isPacked &&
       (*most < steps || !std::is_sorted(all.rbegin(), all.rend()))))
    return reject("the lengths do not suit the layout");
  data->elementBytes = getElementBytes(type);
  data->layout = isPacked ? RnnShape::Layout::Packed
                 : layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED
                     ? RnnShape::Layout::BatchMajor
                     : RnnShape::Layout::StepMajor;
  data->steps = steps;
  data->width = width;
  data->lengths = all;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle,
                                        cudnnRNNDescriptor_t rnn,
                                        cudnnForwardMode_t mode,
                                        cudnnRNNDataDescriptor_t x,
                                        size_t *workspace, size_t *reserve) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  Call call;
  cudnnStatus_t status =
      call.open(handle, rnn, x, mode == CUDNN_FWD_MODE_TRAINING);
  *workspace = call.workspaceBytes;
  *reserve = call.reserveBytes;
  return status;
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t library,
                                         cudnnRNNDescriptor_t handle,
                                         size_t *bytes) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *rnn = find<Rnn>(handle);
  if (!rnn || !find<LibraryHandle>(library))
    return CUDNN_STATUS_BAD_PARAM;
  *bytes = rnn->shape.getNumWeights() * rnn->shape.elementBytes;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t
cudnnGetRNNWeightParams(cudnnHandle_t library, cudnnRNNDescriptor_t handle,
                        int32_t layer, size_t, const void *weights, int32_t id,
                        cudnnTensorDescriptor_t matrixShape, void **matrix,
                        cudnnTensorDescriptor_t biasShape, void **bias) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *rnn = find<Rnn>(handle);
  if (!rnn || !find<LibraryHandle>(library) ||
      !find<TensorDescriptor>(matrixShape) ||
      !find<TensorDescriptor>(biasShape) ||
      layer >= rnn->shape.getNumPseudoLayers() ||
      id >= 2 * rnn->shape.getNumGates())
    return reject("there is no such matrix");
  const RnnShape &shape = rnn->shape;
  int64_t ofInput = std::min<int64_t>(id, shape.getNumGates());
  int64_t columns =
      ofInput * shape.getInputsOf(layer) + (id - ofInput) * shape.hidden;
  char *start = static_cast<char *>(const_cast<void *>(weights));
  *matrix = start + (shape.getMatrixOffset(layer) + columns * shape.hidden) *
                        shape.elementBytes;
  *bias = start +
          (shape.getBiasOffset(layer) + id * shape.hidden) * shape.elementBytes;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn,
                              cudnnForwardMode_t mode, const int32_t *,
                              cudnnRNNDataDescriptor_t xShape, const void *x,
                              cudnnRNNDataDescriptor_t yShape, void *y,
                              cudnnTensorDescriptor_t hShape, const void *hx,
                              void *hy, cudnnTensorDescriptor_t, const void *cx,
                              void *cy, size_t weightBytes, const void *weights,
                              size_t workspaceBytes, void *workspace,
                              size_t reserveBytes, void *reserve) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  Call c;
  cudnnStatus_t status =
      c.open(handle, rnn, xShape, mode == CUDNN_FWD_MODE_TRAINING);
  if (status == CUDNN_STATUS_SUCCESS)
    status = c.check(yShape, hShape, weightBytes, workspaceBytes, workspace,
                     reserveBytes, reserve);
  if (status != CUDNN_STATUS_SUCCESS)
    return status;
  RnnInputs inputs = {c.map(x, c.xBytes), c.map(weights, c.weightBytes),
                      c.map(hx, c.stateBytes), c.mapC(cx)};
  RnnOutputs outputs = {c.map(y, c.yBytes), c.map(hy, c.stateBytes),
                        c.mapC(cy)};
  return c.submit([=](const Call &call) {
    CpuNetwork network = call.getNetwork();
    RnnScratchSizes sizes = network.getScratchSizes();
    Bytes scratch(sizes.workspace), contents(sizes.reserve);
    network.forward(inputs, outputs, scratch.data(), contents.data());
    if (call.reserve)
      call.sealReserve({call.problem, call.algorithm, std::move(contents)});
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, const int32_t *,
    cudnnRNNDataDescriptor_t yShape, const void *y, const void *dy,
    cudnnRNNDataDescriptor_t xShape, void *dx, cudnnTensorDescriptor_t hShape,
    const void *hx, const void *dhy, void *dhx, cudnnTensorDescriptor_t,
    const void *cx, const void *dcy, void *dcx, size_t weightBytes,
    const void *weights, size_t workspaceBytes, void *workspace,
    size_t reserveBytes, void *reserve) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  Call c;
  cudnnStatus_t status = c.open(handle, rnn, xShape, /*isTraining=*/true);
  if (status == CUDNN_STATUS_SUCCESS)
    status = c.check(yShape, hShape, weightBytes, workspaceBytes, workspace,
                     reserveBytes, reserve);
  if (status != CUDNN_STATUS_SUCCESS)
    return status;
  if (c.algorithm == CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H &&
      c.problem.shape.hidden >
          getSmallLimit(c.problem.shape, /*isBackward=*/true))
    return CUDNN_STATUS_NOT_SUPPORTED;
  char *w = c.map(weights, c.weightBytes), *h = c.map(hx, c.stateBytes);
  char *oldC = c.mapC(cx), *output = c.map(y, c.yBytes);
  char *dOutput = c.map(dy, c.yBytes), *dInput = c.map(dx, c.xBytes);
  char *dNewH = c.map(dhy, c.stateBytes), *dOldH = c.map(dhx, c.stateBytes);
  char *dNewC = c.mapC(dcy), *dOldC = c.mapC(dcx);
  return c.submit([=](const Call &call) {
    Reserve *kept = call.openReserve();
    if (!kept)
      return;
    if (!kept->weights.empty())
      return addProblem("BackwardData runs twice on one reserve");
    kept->weights = copy(w, call.weightBytes);
    kept->cx = copy(oldC, call.stateBytes);
    kept->dy = copy(dOutput, call.yBytes);
    kept->dhy = copy(dNewH, call.stateBytes);
    kept->dcy = copy(dNewC, call.stateBytes);
    CpuNetwork network = call.getNetwork();
    Bytes scratch(network.getScratchSizes().workspace);
    Bytes x(call.xBytes), dw(call.weightBytes);
    network.backward(
        {x.data(), w, h, oldC},
        {output, dOutput, dNewH, dNewC, dInput, dw.data(), dOldH, dOldC},
        scratch.data(), kept->contents.data());
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, cudnnWgradMode_t mode,
    const int32_t *, cudnnRNNDataDescriptor_t xShape, const void *x,
    cudnnTensorDescriptor_t hShape, const void *hx,
    cudnnRNNDataDescriptor_t yShape, const void *y, size_t weightBytes,
    void *dw, size_t workspaceBytes, void *workspace, size_t reserveBytes,
    void *reserve) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  Call c;
  cudnnStatus_t status = c.open(handle, rnn, xShape, /*isTraining=*/true);
  if (status == CUDNN_STATUS_SUCCESS)
    status = c.check(yShape, hShape, weightBytes, workspaceBytes, workspace,
                     reserveBytes, reserve);
  if (status != CUDNN_STATUS_SUCCESS)
    return status;
  if (mode == CUDNN_WGRAD_MODE_SET)
    return CUDNN_STATUS_NOT_SUPPORTED;
  char *input = c.map(x, c.xBytes), *h = c.map(hx, c.stateBytes);
  char *output = c.map(y, c.yBytes), *sums = c.map(dw, c.weightBytes);
  return c.submit([=](const Call &call) {
    Reserve *kept = call.openReserve();
    if (!kept)
      return;
    if (kept->weights.empty())
      return addProblem("BackwardWeights runs before BackwardData");
    CpuNetwork network = call.getNetwork();
    Bytes scratch(network.getScratchSizes().workspace);
    Bytes dx(call.xBytes), dState(call.stateBytes);
    network.backward({input, kept->weights.data(), h, kept->cx.data()},
                     {output, kept->dy.data(), kept->dhy.data(),
                      kept->dcy.data(), dx.data(), sums, dState.data(),
                      dState.data()},
                     scratch.data(), kept->contents.data());
  });
}

} // extern "C"
} // namespace cuda_double
