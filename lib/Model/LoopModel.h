//===- LoopModel.h - Reads and builds loops over stacks ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_LOOPMODEL_H
#define EBB_LIB_MODEL_LOOPMODEL_H

// A stack is a tensor with one slice, along its first dimension, for each trip
// of a loop.

#include "Model/OpModel.h"

namespace mlir::ebb {

/// A value in a loop's body that is `start + step * trip`.
struct Counter {
  BlockArgument value;
  int64_t start = 0, step = 1;
  uint64_t trips = 0;
};

/// A read or a write of one whole slice of a stack.
struct SliceAccess {
  Value stack, index, slice;
};

/// The loops and slices of one dialect. What it builds is indexed by integers
/// of the dialect's choice, which hold any 32-bit number.
class LoopModel {
public:
  /// Returns the model of `loop`, or null if there is none.
  static const LoopModel *get(Operation *loop);

  /// Returns the counter of a loop that runs a fixed number of trips.
  virtual std::optional<Counter> getCounter(Operation *loop) const = 0;
  virtual std::optional<SliceAccess> matchRead(Operation *op) const = 0;
  virtual std::optional<SliceAccess> matchWrite(Operation *op) const = 0;

  /// Returns `offset + scale * index + base`. Both values may be null.
  Value buildIndex(OpBuilder &builder, Location loc, int64_t offset,
                   int64_t scale, Value index, Value base) const;
  /// Converts an index to the type of a counter.
  virtual Value buildCast(OpBuilder &builder, Location loc, Value index,
                          Type type) const = 0;

  /// Takes the number of the trip and the carries, and returns the new carries.
  using BodyBuilder =
      function_ref<SmallVector<Value>(OpBuilder &, Value, ValueRange)>;
  /// Builds a loop whose last results are the final values of `starts`.
  virtual Operation *buildLoop(OpBuilder &builder, Location loc, int64_t trips,
                               ValueRange starts, BodyBuilder body) const = 0;

  virtual bool canStack(Type type) const = 0;
  virtual Value buildStack(OpBuilder &builder, Location loc, Type type,
                           int64_t length) const = 0;
  virtual Value buildWrite(OpBuilder &builder, Location loc, Value stack,
                           Value index, Value slice) const = 0;
  virtual Value buildRead(OpBuilder &builder, Location loc, Value stack,
                          Value index, Type type) const = 0;

protected:
  ~LoopModel() = default;

  virtual Value buildConstant(OpBuilder &builder, Location loc,
                              int64_t number) const = 0;
  virtual Value buildAdd(OpBuilder &builder, Location loc, Value lhs,
                         Value rhs) const = 0;
  virtual Value buildMultiply(OpBuilder &builder, Location loc, Value lhs,
                              Value rhs) const = 0;
};

/// The values of an index in the first and in the last trip of a loop. Between
/// them it changes by the same amount in each trip.
struct IndexRange {
  int64_t first, last;

  bool operator==(const IndexRange &other) const {
    return first == other.first && last == other.last;
  }
};

/// Evaluates an integer scalar that is computed from `counter` and constants.
/// With an empty counter, evaluates a constant.
std::optional<IndexRange> evaluateIndex(Value index, const Counter &counter);

/// Returns the write with which a loop's body updates the carry at `index`, if
/// that is all that the body does with the carry.
std::optional<SliceAccess> matchStack(Operation *loop, unsigned index);

/// Whether `op` reads or writes one trip's slice of a stack.
bool accessesStack(Operation *op);

const LoopModel &getStableHLOLoopModel();
const LoopModel &getUpstreamLoopModel();

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_LOOPMODEL_H
