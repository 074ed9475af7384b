//===- Launches.cpp - Kernels, and the host's reads -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/GridInterface.h"
#include "Runtime/Cuda/CudaStream.h"
#include "Runtime/ExecutionContext.h"
#include "Runtime/Loops.h"

#include <algorithm>
#include <cstring>

using namespace mlir::ebb::runtime;
using namespace mlir::ebb::runtime::cuda;

void ebbLaunchGrid(const void *kernels, int64_t index, int64_t numThreads,
                   char *slots, int64_t numSlots) {
  thread_local std::vector<void *> parameters;
  parameters.resize(numSlots);
  for (int64_t slot = 0; slot < numSlots; ++slot)
    parameters[slot] = slots + slot * kEbbSlotBytes;
  uint64_t hash = 0;
  std::memcpy(&hash, kernels, sizeof(hash));
  const char *ptx = static_cast<const char *>(kernels) + sizeof(hash);

  CudaStream &stream = *CudaStream::getCurrent();
  stream.submit([&]() -> Status {
    int64_t numBlocks = divideCeil(numThreads, kEbbThreadsPerBlock);
    if (numBlocks > INT32_MAX)
      return Status::error("a kernel has more threads than a grid holds");
    CUfunction kernel = nullptr;
    EBB_TRY(stream.getDevice().getKernel(hash, ptx, index, kernel));
    return cuLaunchKernel(kernel, numBlocks, 1, 1,
                          std::min(numThreads, kEbbThreadsPerBlock), 1, 1,
                          /*shared bytes=*/0, stream.getHandle(),
                          numSlots ? parameters.data() : nullptr, nullptr);
  });
}

const void *ebbFetch(const void *element, int64_t bytes) {
  alignas(kEbbSlotBytes) thread_local char copy[kEbbSlotBytes];
  CudaStream &stream = *CudaStream::getCurrent();
  stream.copyToHost(copy, element, bytes);
  // The stream keeps the error.
  std::ignore = stream.synchronize();
  return copy;
}

int32_t ebbHasFailed() {
  CudaStream *stream = CudaStream::getCurrent();
  return ExecutionContext::getCurrent()->hasFailed() ||
         (stream && stream->hasFailed());
}
