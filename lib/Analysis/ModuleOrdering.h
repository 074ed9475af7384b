//===- ModuleOrdering.h - Which op runs before which ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_MODULEORDERING_H
#define EBB_LIB_ANALYSIS_MODULEORDERING_H

#include "Analysis/CallContexts.h"
#include "ebb/Analysis/Ordering.h"

namespace mlir::ebb {

/// Orders any two ops that the entry function reaches. Ops in different
/// computations stand as their call sites do in the nearest computation that
/// runs both. Ops in one loop or one callee are compared within one run of it.
/// A device runs its calls in the written order, whoever waits for them.
class ModuleOrdering {
public:
  explicit ModuleOrdering(const CallContexts &contexts) : contexts(contexts) {}
  virtual ~ModuleOrdering() = default;

  /// The order must hold at every call site, so a callee with several sites is
  /// unordered against whatever lies between them.
  Order compare(Operation *lhs, Operation *rhs) const;

  /// Compares two particular runs. A path lists the ops through which the entry
  /// reaches an op, outermost first, and ends with that op.
  Order compare(ArrayRef<Operation *> lhs, ArrayRef<Operation *> rhs) const;

  /// The ops of its block that `op` directly waits for.
  virtual SmallVector<Operation *> getPredecessors(Operation *op) const = 0;

  const CallContexts &getContexts() const { return contexts; }

protected:
  /// Whether `later` must wait for `earlier`, which is written before it in the
  /// same block.
  virtual bool mustWait(Operation *earlier, Operation *later) const = 0;

private:
  /// An op, and the callee of it that the query came from, if any.
  using Point = std::pair<Operation *, Block *>;
  using Memo = DenseMap<std::pair<Point, Point>, Order>;

  /// `onOneDevice` is about the ops that the query started from.
  Order climb(Point lhs, Point rhs, bool onOneDevice, Memo &memo) const;
  Order compareInBlock(Point lhs, Point rhs, bool onOneDevice) const;
  /// Whether `later` follows all that `earlier` runs.
  bool followsCallees(Operation *earlier, Operation *later,
                      bool onOneDevice) const;

  const CallContexts &contexts;
};

/// The ops of a block run in the order in which they are written.
class SequenceOrdering final : public ModuleOrdering {
public:
  using ModuleOrdering::ModuleOrdering;

  SmallVector<Operation *> getPredecessors(Operation *op) const override {
    if (Operation *previous = op->getPrevNode())
      return {previous};
    return {};
  }

private:
  bool mustWait(Operation *, Operation *) const override { return true; }
};

/// Only what every valid order has in common: an op follows the values that it
/// reads, an effect follows the earlier effects, and a terminator comes last.
class DependenceOrdering final : public ModuleOrdering {
public:
  explicit DependenceOrdering(const CallContexts &contexts);

  SmallVector<Operation *> getPredecessors(Operation *op) const override {
    return predecessors.at(op);
  }

private:
  bool mustWait(Operation *earlier, Operation *later) const override;

  DenseMap<Operation *, SmallVector<Operation *>> predecessors;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_MODULEORDERING_H
