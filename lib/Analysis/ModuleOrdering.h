//===- ModuleOrdering.h - The order of ops across a module ------*- C++ -*-===//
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
/// computations are ordered as their call sites are in the nearest computation
/// that runs both. Ops in one loop or one callee are compared within one run of
/// it. A device runs its calls in the written order, whoever waits for them.
class ModuleOrdering {
public:
  explicit ModuleOrdering(const CallContexts &contexts) : contexts(contexts) {}
  virtual ~ModuleOrdering() = default;

  /// The order must hold at every call site, so a callee with several sites is
  /// unordered against whatever lies between them.
  Order compare(Operation *lhs, Operation *rhs) const;

  /// The ops of its block that `op` directly waits for.
  virtual SmallVector<Operation *> getPredecessors(Operation *op) const = 0;

  const CallContexts &getContexts() const { return contexts; }

protected:
  /// Whether `first` must run before `second`, another op of the same block.
  virtual bool precedes(Operation *first, Operation *second) const = 0;

private:
  /// An op, and the callee of it that the query came from, if any.
  using Point = std::pair<Operation *, Block *>;
  using Memo = DenseMap<std::pair<Point, Point>, Order>;

  /// Moves up through the call sites until both points are in one block.
  /// `onOneDevice` says whether the two ops of the query run on the same
  /// device.
  Order climb(Point lhs, Point rhs, bool onOneDevice, Memo &memo) const;
  Order compareInBlock(Point lhs, Point rhs, bool onOneDevice) const;
  /// Whether `later` follows all that `earlier` runs.
  bool followsCallees(Operation *earlier, Operation *later,
                      bool onOneDevice) const;

  const CallContexts &contexts;
};

/// The ops of a block run one after the other: as they are written, or as a
/// machine has scheduled them.
class SequenceOrdering final : public ModuleOrdering {
public:
  using ModuleOrdering::ModuleOrdering;

  /// Makes `ops`, which are of one block, run in this order. The other ops of
  /// that block are fused into these, and must not be compared any more.
  void setSchedule(ArrayRef<Operation *> ops);

  /// Returns the op that is written before `op`, whatever the schedule.
  SmallVector<Operation *> getPredecessors(Operation *op) const override;

private:
  bool precedes(Operation *first, Operation *second) const override;

  DenseMap<Operation *, size_t> positions;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_MODULEORDERING_H
