//===- Convolutions.cpp - Convolutions on cuDNN ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// XLA pads, transposes and allocates until cuDNN takes a convolution. There is
// no room for that in the arena, so each is run as forward convolutions on
// strided views, by the one algorithm that takes any strides. Only the filter
// must be dense, and is copied to the scratch tile by tile.

#include "Formats/GridInterface.h"
#include "Runtime/Cuda/CudaStream.h"
#include "Runtime/Cuda/Segments.h"
#include "Runtime/Loops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

using namespace mlir::ebb::runtime;
using namespace mlir::ebb::runtime::cuda;

namespace {
using Range = Segment::Range;

/// A tensor of rank 4, in the order that cuDNN names the dimensions.
struct View {
  void add(Range range, int64_t stride) {
    offset += range.first * stride;
    dims[rank] = static_cast<int>(range.count);
    strides[rank++] =
        range.count == 1 ? 1 : static_cast<int>(range.step * stride);
  }

  int64_t offset = 0;
  int rank = 0;
  std::array<int, 4> dims = {}, strides = {};
};

/// The part of a convolution that one call of cuDNN computes.
struct Tile {
  int64_t group;
  const Segment *segments[2];
  Range inputFeatures, resultFeatures;
};

class Convolution {
public:
  Convolution(const EbbConvolution &given, const void *input,
              const void *filter, void *result, void *scratch);

  Result run(CudaStream &stream, cudnnHandle_t handle);

private:
  Result createDescriptors();
  Result describe(const TensorDescriptor &descriptor, const View &view) const;
  Result runSegments(Tile tile, bool adds);
  Result packFilter(const Tile &tile);
  Result describeWindow(const Tile &tile);
  Result runTile(const Tile &tile, bool adds);
  const void *getFactor(bool isOne) const;

  EbbConvolution conv;
  const char *input, *filter;
  char *result, *scratch;
  cudnnDataType_t type;
  /// How many elements of a filter the scratch takes. The rest is cuDNN's.
  int64_t capacity;

  cudnnHandle_t dnn = nullptr;
  TensorDescriptor source, target;
  Owned<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> packed;
  Owned<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> window;
};
} // namespace

/// Returns the size in elements of the input, the filter or the result. The
/// member pointers select that array's steps and extents.
static int64_t countElements(const EbbConvolution &conv, int64_t EbbLoop::*step,
                             int64_t EbbWindow::*windowExtent,
                             int64_t EbbWindow::*windowStep) {
  int64_t count = 1;
  for (const EbbLoop &loop :
       {conv.groups, conv.batch, conv.inputFeatures, conv.resultFeatures})
    count += (loop.extent - 1) * loop.*step;
  for (int64_t dim = 0; dim < conv.numWindows; ++dim)
    count +=
        (conv.windows[dim].*windowExtent - 1) * conv.windows[dim].*windowStep;
  return count;
}

static int64_t countResults(const EbbConvolution &conv) {
  return countElements(conv, &EbbLoop::result, &EbbWindow::resultExtent,
                       &EbbWindow::resultStep);
}

static bool suitsCudnn(const EbbConvolution &conv) {
  // Each group is a call of its own.
  constexpr int64_t kMaxGroups = 32;
  int64_t largest =
      std::max({countResults(conv),
                countElements(conv, &EbbLoop::lhs, &EbbWindow::inputExtent,
                              &EbbWindow::inputStep),
                countElements(conv, &EbbLoop::rhs, &EbbWindow::tapExtent,
                              &EbbWindow::tapStep)});
  return conv.numWindows <= 2 && conv.groups.extent <= kMaxGroups &&
         largest <= INT32_MAX &&
         std::none_of(
             conv.windows, conv.windows + conv.numWindows,
             [](const EbbWindow &window) { return window.isReversed; });
}

Convolution::Convolution(const EbbConvolution &given, const void *input,
                         const void *filter, void *result, void *scratch)
    : conv(given), input(static_cast<const char *>(input)),
      filter(static_cast<const char *>(filter)),
      result(static_cast<char *>(result)),
      scratch(static_cast<char *>(scratch)),
      type(given.elementBytes == sizeof(float) ? CUDNN_DATA_FLOAT
                                               : CUDNN_DATA_DOUBLE),
      capacity(given.scratchBytes / 2 / given.elementBytes) {
  while (conv.numWindows < 2)
    conv.windows[conv.numWindows++] = {1, 1, 1, 0, 0, 0, 1, 0, 1, 1, 0};
}

const void *Convolution::getFactor(bool isOne) const {
  static constexpr float floats[] = {0, 1};
  static constexpr double doubles[] = {0, 1};
  return type == CUDNN_DATA_FLOAT ? static_cast<const void *>(&floats[isOne])
                                  : &doubles[isOne];
}

Result Convolution::createDescriptors() {
  EBB_TRY(source.create(cudnnCreateTensorDescriptor));
  EBB_TRY(target.create(cudnnCreateTensorDescriptor));
  EBB_TRY(packed.create(cudnnCreateFilterDescriptor));
  return window.create(cudnnCreateConvolutionDescriptor);
}

Result Convolution::describe(const TensorDescriptor &descriptor,
                             const View &view) const {
  return cudnnSetTensorNdDescriptor(descriptor, type, view.rank,
                                    view.dims.data(), view.strides.data());
}

Result Convolution::packFilter(const Tile &tile) {
  View from;
  from.offset = tile.group * conv.groups.rhs;
  from.add(tile.resultFeatures, conv.resultFeatures.rhs);
  from.add(tile.inputFeatures, conv.inputFeatures.rhs);
  for (int dim : {0, 1})
    from.add(tile.segments[dim]->taps, conv.windows[dim].tapStep);
  View to = from;
  for (int dim = to.rank, stride = 1; dim-- > 0; stride *= to.dims[dim])
    to.strides[dim] = stride;
  EBB_TRY(describe(source, from));
  EBB_TRY(describe(target, to));
  EBB_TRY(cudnnTransformTensor(dnn, getFactor(true), source,
                               filter + from.offset * conv.elementBytes,
                               getFactor(false), target, scratch));
  return cudnnSetFilterNdDescriptor(packed, type, CUDNN_TENSOR_NCHW, to.rank,
                                    to.dims.data());
}

Result Convolution::describeWindow(const Tile &tile) {
  int paddings[2], strides[2], dilations[2];
  for (int dim : {0, 1}) {
    paddings[dim] = static_cast<int>(tile.segments[dim]->padding);
    strides[dim] = static_cast<int>(tile.segments[dim]->stride);
    dilations[dim] = static_cast<int>(tile.segments[dim]->dilation);
  }
  EBB_TRY(cudnnSetConvolutionNdDescriptor(
      window, 2, paddings, strides, dilations, CUDNN_CROSS_CORRELATION, type));
  // The default would round floats to TF32.
  return cudnnSetConvolutionMathType(
      window, type == CUDNN_DATA_FLOAT ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH);
}

Result Convolution::runTile(const Tile &tile, bool adds) {
  constexpr uintptr_t kAlignment = 256;
  EBB_TRY(packFilter(tile));
  View from, to;
  from.offset = tile.group * conv.groups.lhs;
  to.offset = tile.group * conv.groups.result;
  from.add({0, conv.batch.extent, 1}, conv.batch.lhs);
  to.add({0, conv.batch.extent, 1}, conv.batch.result);
  from.add(tile.inputFeatures, conv.inputFeatures.lhs);
  to.add(tile.resultFeatures, conv.resultFeatures.result);
  for (int dim : {0, 1}) {
    from.add(tile.segments[dim]->input, conv.windows[dim].inputStep);
    to.add(tile.segments[dim]->result, conv.windows[dim].resultStep);
  }
  EBB_TRY(describe(source, from));
  EBB_TRY(describe(target, to));

  char *workspace = scratch + capacity * conv.elementBytes;
  workspace += -reinterpret_cast<uintptr_t>(workspace) % kAlignment;
  size_t available = scratch + conv.scratchBytes - workspace, needed = 0;
  Result asked = cudnnGetConvolutionForwardWorkspaceSize(
      dnn, source, packed, window, target,
      CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, &needed);
  if (!asked.failed() && needed > available)
    asked.code = CUDNN_STATUS_NOT_SUPPORTED;
  EBB_TRY(asked);
  return cudnnConvolutionForward(
      dnn, getFactor(true), source, input + from.offset * conv.elementBytes,
      packed, scratch, window, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
      workspace, available, getFactor(adds), target,
      result + to.offset * conv.elementBytes);
}

/// Cuts the features, so that the filter's tiles are about square.
Result Convolution::runSegments(Tile tile, bool adds) {
  EBB_TRY(describeWindow(tile));
  int64_t numInputs = conv.inputFeatures.extent;
  int64_t numResults = conv.resultFeatures.extent;
  int64_t pairs =
      capacity / (tile.segments[0]->taps.count * tile.segments[1]->taps.count);
  int64_t width =
      std::min(numResults, std::max(pairs / numInputs,
                                    static_cast<int64_t>(std::sqrt(pairs))));
  int64_t depth = pairs / width;
  for (int64_t column = 0; column < numResults; column += width) {
    tile.resultFeatures = {column, std::min(width, numResults - column), 1};
    for (int64_t row = 0; row < numInputs; row += depth) {
      tile.inputFeatures = {row, std::min(depth, numInputs - row), 1};
      EBB_TRY(runTile(tile, adds || row > 0));
    }
  }
  return {};
}

Result Convolution::run(CudaStream &stream, cudnnHandle_t handle) {
  dnn = handle;
  EBB_TRY(createDescriptors());
  int64_t maxColumns = std::min(capacity, conv.windows[1].tapExtent);
  Segments rows = cutWindow(conv.windows[0], capacity / maxColumns);
  Segments columns = cutWindow(conv.windows[1], maxColumns);
  bool adds = !rows.isPartition || !columns.isPartition;
  if (adds)
    EBB_TRY(cuMemsetD8Async(toDevicePointer(result), 0,
                            countResults(conv) * conv.elementBytes,
                            stream.getHandle()));
  for (int64_t group = 0; group < conv.groups.extent; ++group)
    for (const Segment &row : rows.list)
      for (const Segment &column : columns.list)
        EBB_TRY(runSegments({group, {&row, &column}, {}, {}}, adds));
  return {};
}

int32_t ebbTryConvolution(const EbbConvolution *convolution, const void *input,
                          const void *filter, void *result, void *scratch) {
  if (!suitsCudnn(*convolution))
    return 0;
  CudaStream &stream = *CudaStream::getCurrent();
  Result ran;
  stream.submit([&]() -> Status {
    cudnnHandle_t dnn = nullptr;
    EBB_TRY(stream.getDnnHandle(dnn));
    ran = Convolution(*convolution, input, filter, result, scratch)
              .run(stream, dnn);
    return ran.isUnsupported() ? Result() : ran;
  });
  static std::atomic<bool> hasWarned;
  if (ran.isUnsupported() && !hasWarned.exchange(true))
    std::fprintf(
        stderr,
        "warning: %s declines a convolution, so a slower kernel computes it\n",
        ran.function);
  return !ran.isUnsupported();
}
