//===- UserMarks.h - What the user says of ops ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_USERMARKS_H
#define EBB_LIB_MODEL_USERMARKS_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// The attribute that asks for an op's results to be kept, not computed again.
constexpr StringLiteral kKeepAttrName = "ebb.keep";

/// Returns what is left of `mobility` if `op` is marked to be kept.
inline Mobility applyKeep(Operation *op, Mobility mobility) {
  return op->getDiscardableAttr(kKeepAttrName)
             ? std::max(mobility, Mobility::Once)
             : mobility;
}

/// Marks the ops that the user allows to be repeated: the custom calls of
/// `targets`, and perhaps the collectives. A copy of an op inherits the mark.
void markPure(Operation *root, ArrayRef<std::string> targets, bool collectives);
void unmarkPure(Operation *root);
bool isMarkedPure(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_USERMARKS_H
