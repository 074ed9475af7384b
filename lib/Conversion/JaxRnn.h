//===- JaxRnn.h - JAX's calls of cuDNN's LSTM -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_JAXRNN_H
#define EBB_LIB_CONVERSION_JAXRNN_H

#include "Dialect/Rnn.h"

namespace mlir::ebb {

struct JaxRnn {
  RnnPass pass;
  /// A result that nothing reads.
  Value workspace;
  /// The operand that a backward call adds `dw` to. JAX fills it with zeros.
  Value startOfDw;
  /// The sizes that cuDNN asked JAX for. JAX's tensors have a float for each
  /// byte.
  int64_t workspaceBytes = 0, reserveBytes = 0;
};

bool isJaxRnn(Operation *op);

/// Emits an error if the call is malformed, or has dropout.
FailureOr<JaxRnn> readJaxRnn(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_JAXRNN_H
