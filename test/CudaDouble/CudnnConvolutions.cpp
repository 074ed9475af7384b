//===- CudnnConvolutions.cpp - cuDNN's forward convolution ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Double.h"

#include <array>

namespace cuda_double {

/// Small, but enough to show a workspace that is not passed.
static constexpr size_t kWorkspaceBytes = 16;

namespace {
using Position = std::array<int64_t, 4>;

struct FilterDescriptor : TensorDescriptor {};

struct Window : Object {
  std::array<int, 2> paddings = {}, strides = {}, dilations = {};
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

/// A tensor of rank 4, where the host finds it.
struct Tensor {
  Tensor(const TensorDescriptor *descriptor, const void *device) {
    if (!descriptor || descriptor->dims.size() != 4)
      return;
    isDouble = descriptor->type == CUDNN_DATA_DOUBLE;
    int64_t span = 1;
    for (size_t dim = 0; dim < 4; ++dim) {
      dims[dim] = descriptor->dims[dim];
      strides[dim] = descriptor->strides[dim];
      span += (dims[dim] - 1) * strides[dim];
    }
    data = access(device, span * (isDouble ? 8 : 4));
  }

  int64_t locate(const Position &at) const {
    return at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2] +
           at[3] * strides[3];
  }
  double read(const void *base, int64_t offset) const {
    return isDouble ? static_cast<const double *>(base)[offset]
                    : static_cast<const float *>(base)[offset];
  }
  double read(const Position &at) const { return read(data, locate(at)); }

  /// Sets each element to `scale * compute(position) + kept * element`.
  template <typename Compute>
  cudnnStatus_t update(cudnnHandle_t handle, const void *alpha,
                       const void *beta, const Compute &compute) const;

  Position dims = {}, strides = {};
  bool isDouble = false;
  char *data = nullptr;
};
} // namespace

template <typename Compute>
cudnnStatus_t Tensor::update(cudnnHandle_t handle, const void *alpha,
                             const void *beta, const Compute &compute) const {
  auto run = [*this, compute, scale = read(alpha, 0), kept = read(beta, 0)] {
    for (int64_t count = dims[0] * dims[1] * dims[2] * dims[3]; count-- > 0;) {
      Position at = {};
      for (int64_t dim = 4, rest = count; dim-- > 0; rest /= dims[dim])
        at[dim] = rest % dims[dim];
      double value = scale * compute(at) + (kept == 0 ? 0 : kept * read(at));
      if (isDouble)
        reinterpret_cast<double *>(data)[locate(at)] = value;
      else
        reinterpret_cast<float *>(data)[locate(at)] = static_cast<float>(value);
    }
  };
  auto *library = find<LibraryHandle>(handle);
  return library && enqueue(library->stream, run) ? CUDNN_STATUS_SUCCESS
                                                  : CUDNN_STATUS_BAD_PARAM;
}

static bool agree(const Tensor &x, const Tensor &w, const Tensor &y,
                  const Window &window) {
  for (size_t dim : {0, 1}) {
    int64_t room = x.dims[dim + 2] + 2L * window.paddings[dim] -
                   ((w.dims[dim + 2] - 1) * window.dilations[dim] + 1);
    if (room < 0 || y.dims[dim + 2] != room / window.strides[dim] + 1)
      return false;
  }
  bool isDouble = window.type == CUDNN_DATA_DOUBLE;
  return x.dims[0] == y.dims[0] && x.dims[1] == w.dims[1] &&
         y.dims[1] == w.dims[0] && x.isDouble == isDouble &&
         w.isDouble == isDouble && y.isDouble == isDouble;
}

static double correlate(const Tensor &x, const Tensor &w, const Window &window,
                        const Position &at) {
  double sum = 0;
  for (int64_t r = 0; r < w.dims[2]; ++r)
    for (int64_t s = 0; s < w.dims[3]; ++s) {
      int64_t row = at[2] * window.strides[0] + r * window.dilations[0] -
                    window.paddings[0];
      int64_t column = at[3] * window.strides[1] + s * window.dilations[1] -
                       window.paddings[1];
      if (row < 0 || row >= x.dims[2] || column < 0 || column >= x.dims[3])
        continue;
      for (int64_t c = 0; c < w.dims[1]; ++c)
        sum += x.read({at[0], c, row, column}) * w.read({at[1], c, r, s});
    }
  return sum;
}

extern "C" {

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *handle) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  create<FilterDescriptor>(handle, "filter descriptor");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t handle) {
  return destroy(handle, __func__, CUDNN_STATUS_EXECUTION_FAILED);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t handle,
                                         cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank,
                                         const int *dims) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *filter = find<FilterDescriptor>(handle);
  if (!filter || rank != 4 || format != CUDNN_TENSOR_NCHW)
    return refuse(CUDNN_STATUS_BAD_PARAM, "a filter has a bad rank or format");
  filter->type = type;
  filter->dims.assign(dims, dims + rank);
  filter->strides = {dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3],
                     1};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t
cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *handle) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  create<Window>(handle, "convolution descriptor");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t
cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t handle) {
  return destroy(handle, __func__, CUDNN_STATUS_EXECUTION_FAILED);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(
    cudnnConvolutionDescriptor_t handle, int rank, const int *paddings,
    const int *strides, const int *dilations, cudnnConvolutionMode_t mode,
    cudnnDataType_t type) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *window = find<Window>(handle);
  if (!window || rank != 2 || mode != CUDNN_CROSS_CORRELATION)
    return refuse(CUDNN_STATUS_BAD_PARAM, "a window has a bad rank or mode");
  for (int dim : {0, 1}) {
    if (paddings[dim] < 0 || strides[dim] < 1 || dilations[dim] < 1)
      return refuse(CUDNN_STATUS_BAD_PARAM,
                    "a window has a bad padding or step");
    window->paddings[dim] = paddings[dim];
    window->strides[dim] = strides[dim];
    window->dilations[dim] = dilations[dim];
  }
  window->type = type;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t handle,
                                          cudnnMathType_t math) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *window = find<Window>(handle);
  if (!window)
    return CUDNN_STATUS_BAD_PARAM;
  window->math = math;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnTransformTensor(cudnnHandle_t handle, const void *alpha,
                                   cudnnTensorDescriptor_t source,
                                   const void *from, const void *beta,
                                   cudnnTensorDescriptor_t target, void *to) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  Tensor x(find<TensorDescriptor>(source), from),
      y(find<TensorDescriptor>(target), to);
  if (!x.data || !y.data || x.dims != y.dims || x.isDouble != y.isDouble)
    return refuse(CUDNN_STATUS_BAD_PARAM, "a transform has bad tensors");
  return y.update(handle, alpha, beta,
                  [x](const Position &at) { return x.read(at); });
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t,
    cudnnConvolutionDescriptor_t, cudnnTensorDescriptor_t,
    cudnnConvolutionFwdAlgo_t, size_t *bytes) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  *bytes = kWorkspaceBytes;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t source,
    const void *input, cudnnFilterDescriptor_t filter, const void *weights,
    cudnnConvolutionDescriptor_t convolution, cudnnConvolutionFwdAlgo_t,
    void *workspace, size_t workspaceBytes, const void *beta,
    cudnnTensorDescriptor_t target, void *result) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  Tensor x(find<TensorDescriptor>(source), input),
      w(find<FilterDescriptor>(filter), weights),
      y(find<TensorDescriptor>(target), result);
  auto *window = find<Window>(convolution);
  char *scratch = access(workspace, workspaceBytes);
  if (!x.data || !w.data || !y.data || !window || !agree(x, w, y, *window) ||
      !scratch || workspaceBytes < kWorkspaceBytes)
    return refuse(CUDNN_STATUS_BAD_PARAM, "a convolution has bad parameters");
  if (!y.isDouble && window->math != CUDNN_FMA_MATH)
    addProblem("a convolution may round to TF32");
  return y.update(handle, alpha, beta,
                  [=, window = *window](const Position &at) {
                    scratch[0] = scratch[workspaceBytes - 1] = -1;
                    return correlate(x, w, window, at);
                  });
}

} // extern "C"
} // namespace cuda_double
