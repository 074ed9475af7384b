//===- Labels.h - Attributes that only label an op --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_LABELS_H
#define EBB_LIB_MODEL_LABELS_H

// A label is one of ebb's marks, or a frontend attribute that XLA does not act
// on, as `set_xla_metadata` makes. It can go to the ops that replace its op.

#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// Whether all the discardable attributes of `op` are labels.
bool hasOnlyLabels(Operation *op);

/// Gives `to` the frontend attributes of `from` that it has no value for.
void copyLabels(Operation *from, Operation *to);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_LABELS_H
