//===- Products.h - Matrix products on cuBLAS -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_CUDA_PRODUCTS_H
#define EBB_LIB_RUNTIME_CUDA_PRODUCTS_H

#include "Runtime/Cuda/CudaStream.h"
#include "ebb/Formats/KernelInterface.h"

namespace mlir::ebb::runtime::cuda {

/// `ebbMatrixProduct` on device memory. Floats keep their full precision.
void multiply(CudaStream &stream, const EbbMatrixProduct &product,
              const void *lhs, const void *rhs, void *result);

} // namespace mlir::ebb::runtime::cuda

#endif // EBB_LIB_RUNTIME_CUDA_PRODUCTS_H
