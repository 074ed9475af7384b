//===- Backends.h - The back ends that there are ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_RNN_BACKENDS_H
#define EBB_LIB_RUNTIME_RNN_BACKENDS_H

#include "Runtime/Rnn/Backend.h"

namespace mlir::ebb::runtime {

class CudaStream;

/// `stream` must be a `CpuDevice`'s, which works on the calling thread.
std::unique_ptr<RnnBackend> createCpuRnnBackend(Stream &stream);
std::unique_ptr<RnnBackend> createCudnnRnnBackend(CudaStream &stream);

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_RNN_BACKENDS_H
