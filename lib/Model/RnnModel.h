//===- RnnModel.h - What the RNN ops mean to a plan -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_RNNMODEL_H
#define EBB_LIB_MODEL_RNNMODEL_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// Knows `ebb.rnn_forward` and `ebb.rnn_backward`.
const OpModel &getRnnModel();

bool containsRnnOps(Operation *root);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_RNNMODEL_H
