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

/// What a fit adds to the workspace of an op, because the budget has room.
constexpr StringLiteral kSpareBytesAttrName = "ebb.spare_bytes";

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

/// These are for an `ebb.rnn_forward` or an `ebb.rnn_backward` that verifies.
RnnPass getRnnPass(Operation *op);
/// Without the spare bytes.
int64_t getOwnWorkspaceBytes(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_DIALECT_RNN_H
