//===- Products.cpp - Matrix products on cuBLAS ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/Products.h"

#include "Runtime/Loops.h"

#include <algorithm>

using namespace mlir::ebb::runtime;
using namespace mlir::ebb::runtime::cuda;

/// Removes and returns the longest batch loop, which cuBLAS runs by itself.
static EbbLoop takeBatch(EbbMatrixProduct &product) {
  EbbLoop *end = product.batches + product.numBatches;
  EbbLoop *longest = std::max_element(
      product.batches, end, [](const EbbLoop &lhs, const EbbLoop &rhs) {
        return lhs.extent < rhs.extent;
      });
  if (longest == end || longest->extent > INT32_MAX)
    return {1, 0, 0, 0};
  return std::exchange(*longest, {1, 0, 0, 0});
}

static cublasOperation_t getOperation(EbbMatrix matrix) {
  return matrix.isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

template <typename Real>
static Status run(cublasHandle_t blas, EbbMatrixProduct product,
                  const char *lhs, const char *rhs, char *result) {
  constexpr bool kIsDouble = std::is_same_v<Real, double>;
  cudaDataType operandType = kIsDouble ? CUDA_R_64F : CUDA_R_32F;
  cudaDataType resultType = operandType;
  int64_t operandBytes = sizeof(Real);
  if (product.halves != EbbNoHalves) {
    operandType = product.halves == EbbFloat16 ? CUDA_R_16F : CUDA_R_16BF;
    operandBytes = 2;
    resultType = product.elementBytes == 2 ? operandType : resultType;
  }

  EbbLoop batch = takeBatch(product);
  int64_t numSums = countTrips(product.sums, product.numSums);
  int64_t numCalls = numSums * countTrips(product.batches, product.numBatches);
  for (int64_t call = 0; call < numCalls; ++call) {
    Offsets at;
    at.advance(product.batches, product.numBatches, call / numSums);
    at.advance(product.sums, product.numSums, call % numSums);
    Real one = 1, kept = product.accumulates || call % numSums > 0 ? 1 : 0;
    // cuBLAS stores by columns, so it computes the transposed product.
    EBB_TRY(cublasGemmStridedBatchedEx(
        blas, getOperation(product.rhs), getOperation(product.lhs),
        product.n.extent, product.m.extent, product.k.extent, &one,
        rhs + at.rhs * operandBytes, operandType, product.rhs.leadingDimension,
        batch.rhs, lhs + at.lhs * operandBytes, operandType,
        product.lhs.leadingDimension, batch.lhs, &kept,
        result + at.result * product.elementBytes, resultType,
        product.result.leadingDimension, batch.result, batch.extent,
        kIsDouble ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
        CUBLAS_GEMM_DEFAULT));
  }
  return {};
}

void cuda::multiply(CudaStream &stream, const EbbMatrixProduct &product,
                    const void *lhs, const void *rhs, void *result) {
  stream.submit([&] {
    cublasHandle_t blas = nullptr;
    EBB_TRY(stream.getBlasHandle(blas));
    auto *runAs =
        product.elementBytes == sizeof(double) ? run<double> : run<float>;
    return runAs(blas, product, static_cast<const char *>(lhs),
                 static_cast<const char *>(rhs), static_cast<char *>(result));
  });
}
