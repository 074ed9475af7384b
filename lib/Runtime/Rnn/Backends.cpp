//===- Backends.cpp - The back ends that there are ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Rnn/Backends.h"

#include "Runtime/CpuDevice.h"
#include "Runtime/Cuda/CudaStream.h"

using namespace mlir::ebb::runtime;

Status RnnBackend::create(Stream &stream,
                          std::unique_ptr<RnnBackend> &backend) {
  if (CudaStream *cudaStream = CudaStream::from(stream))
    backend = createCudnnRnnBackend(*cudaStream);
  else if (dynamic_cast<CpuDevice *>(&stream.getDevice()))
    backend = createCpuRnnBackend(stream);
  else
    return Status::error("the device '" + stream.getDevice().getName() +
                         "' has no RNN back end");
  return {};
}
