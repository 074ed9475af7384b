//===- Ties.h - Tests of a value against itself -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_TIES_H
#define EBB_LIB_ANALYSIS_TIES_H

#include "Analysis/CallContexts.h"
#include "Model/Numerics.h"

namespace mlir::ebb {

/// An op that sets a computed value against something derived from that value.
/// Its result is right only if both sides come from the same run of the value.
///
///   %x = stablehlo.add %a, %b             // the origin
///   %m = stablehlo.reduce(%x) maximum     // the path
///   %e = stablehlo.compare EQ, %x, %m     // the test; true somewhere
///
/// `x - max(x)` is a tie too, since one rounding step of a masked score is
/// large. So is `select(x > 0, sqrt(x), 0)`, whose condition guards the root.
struct Tie {
  Operation *test = nullptr;
  /// The values at which the two sides part.
  SmallVector<Value, 1> origins;
  /// The ops between the origins and the test. For a local tie, in their order.
  SmallVector<Operation *> path;
  /// Whether `canPick` holds for an op of the path, which makes exact equality
  /// the rule and not an accident.
  bool picks = false;
  /// Whether the whole path can be computed anew just before the test.
  bool isLocal = true;
};

/// Whether a result of `op` can be one of the elements that it reads, picked by
/// their values or by a mask: a maximum, a sort, a gather, a one-hot sum.
bool canPick(Operation *op);

/// Returns the ties whose test is one of `tests`, in the order of each block.
/// Looks through loops, branches and calls, and a few steps of arithmetic.
std::vector<Tie> findTies(const CallContexts &contexts, ArrayRef<Test> tests);

/// Whether every run gives `value` the same bits: it is picked or copied from
/// the entry's arguments, constants and snapshots.
bool isReproducible(Value value, const CallContexts &contexts);

/// Returns the results of `floor` and its like that `value` is a few steps of
/// arithmetic from.
SmallVector<Value> findSteps(Value value, const CallContexts &contexts);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_TIES_H
