//===- ProtectDecisions.h - Makes recomputing safe --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_PROTECTDECISIONS_H
#define EBB_LIB_PREPARE_PROTECTDECISIONS_H

// A second run of an op may differ from the first in its last bit. That is
// harmless in smooth arithmetic, and wrong where a decision sees both runs:
// JAX differentiates `max` by testing `x == max(x)`, which finds no maximum if
// `x` is recomputed and `max(x)` is kept. The module is edited to rule this out
// before any plan is made, so that blocks, callees and loops are all covered.
// There are two means.
//
// An op that sets a value against something derived from it (see Ties.h) gets
// *tied* copies of the ops in between. A plan treats those as fused into that
// op, so they run again whenever it does:
//
//   %m = reduce(%x) maximum {ebb.tied}
//   %d = subtract %x, %m
//
// A discrete result passes a *snapshot*, which a plan may move but not repeat.
// A comparison gets both. It also reads its value through a barrier, so that
// XLA cannot compute that value once for each side:
//
//   %y = optimization_barrier %x {ebb.tied}
//   %m = reduce(%y) maximum {ebb.tied}
//   %e = compare EQ, %y, %m {ebb.tied}
//   %mask = optimization_barrier %e {ebb.snapshot}

#include "mlir/IR/BuiltinOps.h"

namespace mlir::ebb {

/// Makes those edits to all that the entry function reaches.
LogicalResult protectDecisions(ModuleOp module, StringRef entryName);

/// Lets `x - logsumexp(x)` take its two sides from different runs of `x`, if
/// `x` has at least 32 bits and `isLarge`. The sum `log(...) + max(x)` is
/// rounded at the size of `x` already, so a second run adds no new kind of
/// error. Tied, the updates of Sinkhorn's algorithm would need whole rows and
/// whole columns at once.
void untieLogSums(ModuleOp module, function_ref<bool(Value)> isLarge);

/// Removes the marks from a module that has been written from a plan. Fails
/// with an error if the result of a tied op is kept for a later stage or trip.
LogicalResult checkAndUnmarkDecisions(ModuleOp module);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_PROTECTDECISIONS_H
