//===- Problem.h - An RNN, its lengths and its arrays -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_RUNTIME_RNN_PROBLEM_H
#define EBB_LIB_RUNTIME_RNN_PROBLEM_H

#include "Formats/RnnShape.h"
#include "Formats/Status.h"

#include <vector>

namespace mlir::ebb::runtime {

using formats::RnnShape;

struct RnnProblem {
  RnnShape shape;
  /// On the host, one for each sequence.
  std::vector<int32_t> lengths;

  /// Returns the problem in which each sequence has all the steps.
  static RnnProblem getFull(const RnnShape &shape);
  formats::Status check() const;
  bool isFull() const;
  /// As in "lstm f32 training, layers 2x1, ...". It names all of the shape.
  std::string describe() const;
};

/// The arrays of a pass, on the device, as `ebb.rnn_forward` lays them out.
/// Only an LSTM has those of `c`.
struct RnnInputs {
  const void *x, *weights, *hx, *cx;
};
struct RnnOutputs {
  void *y, *hy, *cy;
};
struct RnnGradients {
  /// What the forward pass returned, and the gradients of its outputs.
  const void *y, *dy, *dhy, *dcy;
  void *dx, *dw, *dhx, *dcx;
  bool addsToDw = false;
};

struct RnnScratchSizes {
  int64_t workspace = 0, reserve = 0;
};

} // namespace mlir::ebb::runtime

#endif // EBB_LIB_RUNTIME_RNN_PROBLEM_H
