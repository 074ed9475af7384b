//===- Attributes.h - The attributes of any op ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_ATTRIBUTES_H
#define EBB_LIB_MODEL_ATTRIBUTES_H

#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// As `getAttrDictionary`, which leaves out the properties of an unregistered
/// op.
DictionaryAttr getAllAttributes(Operation *op);

/// Whether all the discardable attributes of `op` are *labels*, which can move
/// to the ops that replace it: ebb's marks, and the frontend attributes that
/// XLA does not act on, as `set_xla_metadata` makes.
bool hasOnlyLabels(Operation *op);

/// Gives `to` the frontend attributes of `from` that it has no value for.
void copyLabels(Operation *from, Operation *to);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_ATTRIBUTES_H
