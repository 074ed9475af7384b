//===- LoopBody.h - Copies of a loop's body ---------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PREPARE_LOOPBODY_H
#define EBB_LIB_PREPARE_LOOPBODY_H

#include "Analysis/LoopPairs.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::ebb {

/// Returns the carries, in order, that the body of `loop` needs to compute
/// `wanted` in every trip. The counter and invariants are not among them.
SmallVector<unsigned> findNeededState(const CountedLoop &loop,
                                      ArrayRef<Value> wanted);

/// Returns the values that the effects in the body of `loop` read.
SmallVector<Value> getEffectInputs(const CountedLoop &loop);

/// Writes one trip of a loop anew, at the builder's position.
class TripBuilder {
public:
  /// `outer` maps the values around the loop that have moved. `number` counts
  /// trips from 0. The carries at `indices` have `values`.
  TripBuilder(const CountedLoop &loop, const IRMapping &outer,
              OpBuilder &builder, Value number, ArrayRef<unsigned> indices = {},
              ValueRange values = {});

  /// Says that `original` is at hand as `value`, so that it is not computed.
  void provide(Value original, Value value) { mapping.map(original, value); }

  /// Copies the ops that `wanted` needs. The trip that really runs also copies
  /// the effects; any other is a recomputation, and its ops are marked.
  SmallVector<Value> compute(ArrayRef<Value> wanted, bool isReal);

private:
  const CountedLoop &loop;
  OpBuilder &builder;
  IRMapping mapping;
};

/// Returns the ops of the body of `loop`, in order, that it takes to compute
/// `wanted` where `isAtHand` holds for some values. `withEffects` adds the ops
/// that have effects.
SmallVector<Operation *> findNeededOps(
    const CountedLoop &loop, ArrayRef<Value> wanted, bool withEffects,
    function_ref<bool(Value)> isAtHand = [](Value) { return false; });

/// Returns what the body of `loop` yields for the carries at `indices`.
SmallVector<Value> getYielded(const CountedLoop &loop,
                              ArrayRef<unsigned> indices);
/// Returns the start values of the carries at `indices`, as `outer` maps them.
SmallVector<Value> getStarts(const CountedLoop &loop,
                             ArrayRef<unsigned> indices,
                             const IRMapping &outer);

/// Returns a value for each result of `loop` when the carries at `indices` end
/// as `values`; null for the other state.
SmallVector<Value> buildResults(const CountedLoop &loop, const IRMapping &outer,
                                OpBuilder &builder, ArrayRef<unsigned> indices,
                                ValueRange values);

/// Erases `loop` in favour of `results`, which are null where nothing reads it.
void replaceLoop(Operation *loop, ArrayRef<Value> results);

/// Erases the unused pure ops within `block`, and rebuilds each counted loop
/// without the carries that nothing needs.
void pruneLoops(Block &block);

} // namespace mlir::ebb

#endif // EBB_LIB_PREPARE_LOOPBODY_H
