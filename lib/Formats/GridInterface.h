//===- GridInterface.h - What a program for a GPU calls ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_GRIDINTERFACE_H
#define EBB_LIB_FORMATS_GRIDINTERFACE_H

// The part of the C interface that only a program for CUDA needs. Its host code
// cannot touch the arena, and its kernels run on a grid of threads.

#include "ebb/Formats/KernelInterface.h"

/// A smaller launch has one block, of just as many threads.
inline constexpr int64_t kEbbThreadsPerBlock = 256;
/// Holds any parameter of a kernel.
inline constexpr int64_t kEbbSlotBytes = 16;

extern "C" {

/// Launches `kernel_INDEX` on at least `numThreads` threads. `kernels` is a
/// 64-bit hash of the PTX text, and then that text.
void ebbLaunchGrid(const void *kernels, int64_t index, int64_t numThreads,
                   char *slots, int64_t numSlots);

/// Waits for the stream, and returns a copy of one element of device memory,
/// which lasts until the next call.
const void *ebbFetch(const void *element, int64_t bytes);

/// Whether the execution has failed. The program must then return at once, as
/// a loop on what it has fetched might never end.
int32_t ebbHasFailed();

/// `ebbConvolution` on cuDNN. Returns 0 if the caller has to compute it.
int32_t ebbTryConvolution(const EbbConvolution *convolution, const void *input,
                          const void *filter, void *result, void *scratch);
}

#endif // EBB_LIB_FORMATS_GRIDINTERFACE_H
