//===- Reversal.h - Rewrites a pair of loops --------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LOOPS_REVERSAL_H
#define EBB_LIB_FIT_LOOPS_REVERSAL_H

#include "Prepare/LoopBody.h"

namespace mlir::ebb {

/// A way to give the backward loop of a pair the slices that it reads.
struct Reversal {
  /// The values of the forward body that are stacked. The backward body
  /// computes the slices from them.
  SmallVector<Value> residuals;
  /// If empty, the forward loop stacks the residuals of all trips. Otherwise it
  /// keeps its state every `spans.back()` trips. To reverse such a span, it
  /// runs again and keeps its state by the span before, and so on; only a span
  /// of `spans.front()` trips stacks residuals. Each divides the next.
  SmallVector<int64_t> spans;
  /// The *tail* is some trips at the end to which neither applies. They stack
  /// residuals of their own, to use up the room that is left.
  int64_t tailTrips = 0;
  SmallVector<Value> tailResiduals = {};
  /// Which of the stacks that the forward loop fills, bar the tail's, are on
  /// the host: those of the residuals, or with spans, of the state. May be
  /// empty.
  SmallVector<bool> onHost = {};
};

/// Writes the two loops of a pair anew, and leaves the old ones as they are.
/// All trip counts are constant, since XLA:GPU waits for the device after each
/// trip of any other loop; trips that are left over get loops of their own.
class ReversalBuilder {
public:
  /// `outer` maps the values around the loops that have moved. It is read when
  /// a half is built.
  ReversalBuilder(const LoopPair &pair, const Reversal &reversal,
                  const IRMapping &outer);

  struct Forward {
    /// For each result of the old loop; null for those that nothing needs.
    SmallVector<Value> results;
    /// The values to pass to `buildBackward`.
    SmallVector<Value> saved;
  };

  Forward buildForward(OpBuilder &builder);
  /// Returns a value for each result of the old backward loop.
  SmallVector<Value> buildBackward(OpBuilder &builder, ValueRange saved);

  /// The loops that were built, which leaves out those within the old bodies.
  ArrayRef<Operation *> getLoops() const { return loops; }

private:
  using Values = SmallVector<Value>;

  /// Consecutive trips of the forward loop, from number `base + offset`.
  struct Range {
    Value base;
    int64_t offset, count;
  };

  /// The state of one run of the forward loop.
  struct State {
    ArrayRef<unsigned> indices;
    Values values;
    bool isReal;
  };

  Range getTail() const {
    return {
        {}, pair.forward.getTrips() - reversal.tailTrips, reversal.tailTrips};
  }

  /// Takes the location and the labels of `original`.
  Values buildLoop(OpBuilder &builder, Operation *original, int64_t trips,
                   ValueRange starts, LoopModel::BodyBuilder body);
  Values buildStacks(OpBuilder &builder, TypeRange types, int64_t length);
  /// In these and the methods below, `onHost` is as in `Reversal`.
  Values write(OpBuilder &builder, ValueRange stacks, Value index,
               ValueRange slices, ArrayRef<bool> onHost = {});
  Values read(OpBuilder &builder, ValueRange stacks, Value index,
              TypeRange types, ArrayRef<bool> onHost);
  Values selectRerunState(const State &state) const;

  /// Runs forward trips, and returns a stack for each of `stacked`.
  Values advance(OpBuilder &builder, Range range, State &state,
                 ArrayRef<Value> stacked = {}, ArrayRef<bool> onHost = {});
  /// Runs `count` spans from the start of `range`, and returns stacks of
  /// `length` slices that hold the state before each.
  Values keepStates(OpBuilder &builder, Range range, int64_t span,
                    int64_t count, int64_t length, State &state,
                    ArrayRef<bool> onHost = {});

  /// Each of the three runs the backward trips for `range`, and updates
  /// `gradient`. They start from stacks of residuals, from stacks of states,
  /// and from the state before the first trip.
  void reverseResiduals(OpBuilder &builder, Range range, ValueRange residuals,
                        ValueRange stacks, Values &gradient,
                        ArrayRef<bool> onHost = {});
  void reverseSpans(OpBuilder &builder, Range range, size_t level,
                    ValueRange stacks, Values &gradient,
                    ArrayRef<bool> onHost = {});
  void rerunAndReverse(OpBuilder &builder, Range range, size_t numLevels,
                       ValueRange start, Values &gradient);

  const LoopPair &pair;
  const Reversal &reversal;
  const IRMapping &outer;
  const LoopModel &model;
  Location loc;
  /// The carries of the first forward run, of a second, and of the backward
  /// loop.
  SmallVector<unsigned> realState, rerunState, backwardState;
  SmallVector<Type> rerunTypes;
  SmallVector<Operation *> loops;
};

/// Replaces the loops of `pair`, and returns the new ones, as `getLoops` does.
SmallVector<Operation *> rewriteLoops(LoopPair pair, const Reversal &reversal);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LOOPS_REVERSAL_H
