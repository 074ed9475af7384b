//===- Cublas.cpp - cuBLAS's products, by plain loops ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Double.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace cuda_double {

namespace {
/// A batch of matrices that are stored by columns.
struct Matrices {
  size_t getElementBytes() const {
    return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
  }
  /// Returns whether the leading dimension and the memory are valid.
  bool locate(const void *device, int64_t rows, int64_t columns,
              int64_t count) {
    if (isTransposed)
      std::swap(rows, columns);
    data =
        access(device, ((count - 1) * stride + (columns - 1) * leading + rows) *
                           getElementBytes());
    return data && leading >= rows &&
           reinterpret_cast<uintptr_t>(device) % getElementBytes() == 0;
  }
  char *at(int64_t batch, int64_t row, int64_t column) const {
    if (isTransposed)
      std::swap(row, column);
    return data + (batch * stride + column * leading + row) * getElementBytes();
  }
  int getMantissaBits() const { return type == CUDA_R_16F ? 10 : 7; }
  double read(const char *element) const;
  void write(char *element, double value) const;
  double round(double value) const {
    alignas(double) char element[sizeof(double)];
    write(element, value);
    return read(element);
  }

  cudaDataType type;
  bool isTransposed;
  int64_t leading, stride;
  char *data = nullptr;
};
} // namespace

// The 16-bit types are right for finite numbers only.

double Matrices::read(const char *element) const {
  if (type == CUDA_R_64F)
    return *reinterpret_cast<const double *>(element);
  if (type == CUDA_R_32F)
    return *reinterpret_cast<const float *>(element);
  int bits = *reinterpret_cast<const uint16_t *>(element);
  int mantissa = getMantissaBits(), unit = 1 << mantissa;
  int exponent = (bits & 0x7fff) / unit, bias = (1 << (14 - mantissa)) - 1;
  double size = std::ldexp(bits % unit + (exponent ? unit : 0),
                           std::max(exponent, 1) - bias - mantissa);
  return bits & 0x8000 ? -size : size;
}

void Matrices::write(char *element, double value) const {
  if (type == CUDA_R_64F) {
    *reinterpret_cast<double *>(element) = value;
  } else if (type == CUDA_R_32F) {
    *reinterpret_cast<float *>(element) = static_cast<float>(value);
  } else {
    int mantissa = getMantissaBits(), least = 2 - (1 << (14 - mantissa));
    int exponent = std::max(std::ilogb(value), least);
    long steps = std::lrint(std::ldexp(std::abs(value), mantissa - exponent));
    *reinterpret_cast<uint16_t *>(element) =
        ((exponent - least) << mantissa) + steps + (value < 0 ? 0x8000 : 0);
  }
}

extern "C" {

const char *cublasGetStatusName(cublasStatus_t code) {
  return code == CUBLAS_STATUS_INVALID_VALUE ? "CUBLAS_STATUS_INVALID_VALUE"
                                             : "CUBLAS_STATUS_EXECUTION_FAILED";
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle) {
  EBB_DOUBLE_ENTER(CUBLAS_STATUS_EXECUTION_FAILED);
  if (!hasContext())
    return refuse(CUBLAS_STATUS_INVALID_VALUE, "cublasCreate has no context");
  create<LibraryHandle>(handle, "cuBLAS handle");
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  return destroy(handle, __func__, CUBLAS_STATUS_EXECUTION_FAILED);
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, CUstream stream) {
  EBB_DOUBLE_ENTER(CUBLAS_STATUS_EXECUTION_FAILED);
  auto *library = find<LibraryHandle>(handle);
  if (!library)
    return CUBLAS_STATUS_INVALID_VALUE;
  library->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  EBB_DOUBLE_ENTER(CUBLAS_STATUS_EXECUTION_FAILED);
  auto *library = find<LibraryHandle>(handle);
  if (!library)
    return CUBLAS_STATUS_INVALID_VALUE;
  library->roundsParts =
      !(mode & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m,
    int n, int k, const void *alpha, const void *deviceA, cudaDataType typeA,
    int leadingA, long long strideA, const void *deviceB, cudaDataType typeB,
    int leadingB, long long strideB, const void *beta, void *deviceC,
    cudaDataType typeC, int leadingC, long long strideC, int count,
    cublasComputeType_t compute, cublasGemmAlgo_t) {
  EBB_DOUBLE_ENTER(CUBLAS_STATUS_EXECUTION_FAILED);
  auto *library = find<LibraryHandle>(handle);
  Matrices a = {typeA, opA == CUBLAS_OP_T, leadingA, strideA};
  Matrices b = {typeB, opB == CUBLAS_OP_T, leadingB, strideB};
  Matrices c = {typeC, false, leadingC, strideC};
  bool isDouble = compute == CUBLAS_COMPUTE_64F;
  if (!library || std::min({m, n, k, count}) < 1 || typeA != typeB ||
      isDouble != (typeA == CUDA_R_64F) ||
      (typeC != typeA && (typeC != CUDA_R_32F || isDouble)) ||
      !a.locate(deviceA, m, k, count) || !b.locate(deviceB, k, n, count) ||
      !c.locate(deviceC, m, n, count))
    return refuse(CUBLAS_STATUS_INVALID_VALUE, "a product has bad parameters");
  auto readFactor = [&](const void *factor) {
    return isDouble ? *static_cast<const double *>(factor)
                    : *static_cast<const float *>(factor);
  };
  // The real library splits a long sum if it sees fit; this one always does.
  int part = library->roundsParts ? 128 : INT32_MAX;
  auto run = [=, scale = readFactor(alpha), kept = readFactor(beta)] {
    for (int batch = 0; batch < count; ++batch)
      for (int column = 0; column < n; ++column)
        for (int row = 0; row < m; ++row) {
          double sum = 0;
          for (int depth = 0; depth < k; ++depth) {
            if (depth % part == 0)
              sum = c.round(sum);
            sum += a.read(a.at(batch, row, depth)) *
                   b.read(b.at(batch, depth, column));
          }
          char *element = c.at(batch, row, column);
          c.write(element,
                  scale * sum + (kept == 0 ? 0 : kept * c.read(element)));
        }
  };
  return enqueue(library->stream, run) ? CUBLAS_STATUS_SUCCESS
                                       : CUBLAS_STATUS_INVALID_VALUE;
}

} // extern "C"
} // namespace cuda_double
