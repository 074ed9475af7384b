//===- Cudnn.cpp - cuDNN's handles and tensors ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Double.h"

#include <algorithm>

namespace cuda_double {
extern "C" {

size_t cudnnGetVersion() { return 91900; }

const char *cudnnGetErrorString(cudnnStatus_t code) {
  if (code == CUDNN_STATUS_BAD_PARAM)
    return "CUDNN_STATUS_BAD_PARAM";
  if (code == CUDNN_STATUS_NOT_SUPPORTED)
    return "CUDNN_STATUS_NOT_SUPPORTED";
  return code == CUDNN_STATUS_EXECUTION_FAILED ? "CUDNN_STATUS_EXECUTION_FAILED"
                                               : "CUDNN_UNKNOWN_STATUS";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  if (!hasContext())
    return refuse(CUDNN_STATUS_NOT_INITIALIZED, "cudnnCreate has no context");
  create<LibraryHandle>(handle, "cuDNN handle");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return destroy(handle, __func__, CUDNN_STATUS_EXECUTION_FAILED);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, CUstream stream) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *library = find<LibraryHandle>(handle);
  if (!library)
    return CUDNN_STATUS_BAD_PARAM;
  library->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *handle) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  create<TensorDescriptor>(handle, "tensor descriptor");
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t handle) {
  return destroy(handle, __func__, CUDNN_STATUS_EXECUTION_FAILED);
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t handle,
                                         cudnnDataType_t type, int rank,
                                         const int *dims, const int *strides) {
  EBB_DOUBLE_ENTER(CUDNN_STATUS_EXECUTION_FAILED);
  auto *tensor = find<TensorDescriptor>(handle);
  if (!tensor || rank < 3 || rank > 8 ||
      *std::min_element(dims, dims + rank) < 1 ||
      *std::min_element(strides, strides + rank) < 1)
    return refuse(CUDNN_STATUS_BAD_PARAM,
                  "a tensor has a bad rank, size or stride");
  tensor->type = type;
  tensor->dims.assign(dims, dims + rank);
  tensor->strides.assign(strides, strides + rank);
  return CUDNN_STATUS_SUCCESS;
}

} // extern "C"
} // namespace cuda_double
