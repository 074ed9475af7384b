//===- DependenceOrdering.h - What every valid order has --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_DEPENDENCEORDERING_H
#define EBB_LIB_ANALYSIS_DEPENDENCEORDERING_H

#include "Analysis/ModuleOrdering.h"

namespace mlir::ebb {

/// The constraints that every valid order meets, and so all that bind a plan:
/// an op follows the values that it reads and the ops before it in its chains,
/// and a terminator comes last. An op stands for all that it runs, so a call of
/// a function with an effect is an effect.
class DependenceOrdering final : public ModuleOrdering {
public:
  struct Read {
    Value value;
    /// Null if a region captures the value, or if the op waits for
    /// asynchronous work that reads it.
    OpOperand *operand;
  };

  /// Ops of one block that run once each, in the written order. They are its
  /// effects, or else the readers of a buffer that one of them overwrites.
  struct Chain {
    SmallVector<Operation *> ops;
    /// Null for the effects.
    Value overwritten;
  };

  explicit DependenceOrdering(const CallContexts &contexts);

  /// The operands come first. A value may be listed more than once.
  SmallVector<Read> getReads(Operation *op) const;
  ArrayRef<Chain> getChains(Block *block) const {
    return chains[getContexts().getIndex(block)];
  }

  SmallVector<Operation *> getPredecessors(Operation *op) const override;

private:
  bool precedes(Operation *first, Operation *second) const override;

  void addIndirectReads(Operation *op);
  /// Returns the buffers that the ops of `block` may overwrite.
  SetVector<Value> findOverwritten(Block *block) const;
  void addChain(Block *block, Chain chain);

  DenseMap<Operation *, SmallVector<Value>> indirectReads;
  /// Parallel to the computations.
  std::vector<SmallVector<Chain, 1>> chains;
  DenseMap<Operation *, SmallVector<Operation *, 1>> previousInChains;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_DEPENDENCEORDERING_H
