//===- DecisionMarks.h - Marks that hold ops to one run ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_DECISIONMARKS_H
#define EBB_LIB_MODEL_DECISIONMARKS_H

// These marks exist only in the copy of a module that a fit works on.
// Prepare/ProtectDecisions.h has the reason for them, and examples.

#include "Model/OpModel.h"

namespace mlir::ebb {

/// A *tied* op is fused into each instruction that needs it, even if it is a
/// reduction or a barrier. So its result is never kept for later.
constexpr StringLiteral kTiedAttrName = "ebb.tied";
/// A second mark for a tied op that writes memory of its own.
constexpr StringLiteral kTiedKernelAttrName = "ebb.tied_kernel";

/// A *snapshot* runs once and stores its results, so that all their readers see
/// the same bits. It is a barrier, unless its op stores them anyway.
constexpr StringLiteral kSnapshotAttrName = "ebb.snapshot";

inline bool isTied(Operation *op) {
  return op->getDiscardableAttr(kTiedAttrName) != nullptr;
}

/// Whether `op` is on the path of a tie, or is its test.
inline bool isInTie(Operation *op) {
  return isTied(op) || llvm::any_of(op->getOperands(), [](Value operand) {
           return operand.getDefiningOp() && isTied(operand.getDefiningOp());
         });
}

inline bool isSnapshot(Operation *op) {
  return op->getDiscardableAttr(kSnapshotAttrName) != nullptr;
}

inline bool isTiedKernel(Operation *op) {
  return op->getDiscardableAttr(kTiedKernelAttrName) != nullptr;
}

/// Returns `traits` as changed by the marks on `op`.
inline OpTraits applyDecisionMarks(Operation *op, OpTraits traits) {
  if (isSnapshot(op))
    return {traits.kind == OpKind::Barrier ? OpKind::FusionRoot : traits.kind,
            Mobility::Decision, traits.control};
  // Readers fuse a `Rearrangement`, and assume nothing else about it.
  if (isTiedKernel(op))
    return {OpKind::Rearrangement, Mobility::Repeatable, traits.control};
  return traits;
}

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_DECISIONMARKS_H
