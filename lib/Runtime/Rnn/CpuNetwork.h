//===- CpuNetwork.h - An RNN's arithmetic on the host -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_RNN_CPUNETWORK_H
#define EBB_LIB_RUNTIME_RNN_CPUNETWORK_H

#include "Runtime/Rnn/Problem.h"
#include "ebb/Formats/KernelInterface.h"

namespace mlir::ebb::runtime {

/// An RNN on the host, with cuDNN's semantics. Halves are computed as floats.
///
/// The products that do not depend on the state are done for `span` steps at
/// once, so a longer span gives larger products and takes more workspace.
struct CpuNetwork {
  RnnScratchSizes getScratchSizes() const;

  void forward(const RnnInputs &inputs, const RnnOutputs &outputs,
               void *workspace, void *reserve) const;
  /// Adds to `dw`, which is the only result that depends on `inputs.x`.
  void backward(const RnnInputs &inputs, const RnnGradients &gradients,
                void *workspace, void *reserve) const;

  const RnnProblem &problem;
  int64_t span;
  decltype(&ebbMatrixProduct) multiply;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_RNN_CPUNETWORK_H
