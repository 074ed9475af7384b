//===- Rnn.h - The values of an RNN op, by their role -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_DIALECT_RNN_H
#define EBB_LIB_DIALECT_RNN_H

#include "Formats/RnnShape.h"
#include "ebb/Dialect/Ebb.h"

namespace mlir::ebb {

/// One pass over a network. A value that it does not have is null.
struct RnnPass {
  Operation *op = nullptr;
  formats::RnnShape shape;
  Value x, weights, hx, cx, lengths, y, hy, cy, reserve;
  Value dy, dhy, dcy, dx, dw, dhx, dcx;

  bool isBackward() const { return dy != nullptr; }

  /// Completes `shape`, which has its cell and its layout, from the types of
  /// the values. Emits an error if they do not agree.
  LogicalResult inferShape();
};

inline bool isRnnOp(Operation *op) {
  return isa<RnnForwardOp, RnnBackwardOp>(op);
}

/// For an `ebb.rnn_forward` or an `ebb.rnn_backward` that verifies.
RnnPass getRnnPass(Operation *op);

/// Gives the two ops the interfaces by which a fit knows them.
void attachRnnInterfaces(MLIRContext &context);

} // namespace mlir::ebb

#endif // EBB_LIB_DIALECT_RNN_H
