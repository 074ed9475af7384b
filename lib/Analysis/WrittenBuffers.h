//===- WrittenBuffers.h - The buffers of a module as written ----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_WRITTENBUFFERS_H
#define EBB_LIB_ANALYSIS_WRITTENBUFFERS_H

#include "Analysis/BufferLiveness.h"

namespace mlir::ebb {

/// Gives liveness the buffers of a module before any fusion, for people to
/// read.
///
/// A buffer is an argument of the entry, a carry of a loop, or a result that is
/// not an alias. Views, barriers, tuples, a callee's arguments and the results
/// that pass these on are aliases. What a loop reads from outside is used by
/// the loop, and what a callee reads is used by the call.
class WrittenBuffers {
public:
  explicit WrittenBuffers(const ModuleOrdering &ordering);

  /// The callees' buffers are numbered first.
  const BufferLiveness &getLiveness() const { return liveness; }

  /// The buffers that `value` may be.
  SmallVector<BufferId> getBuffers(Value value) const;

private:
  void define(Value buffer);
  void defineArguments(const Computation &computation);
  void visit(Operation *op);
  /// Returns the values that `result` is an alias of, if it is one.
  std::optional<SmallVector<Value>> getAliasedValues(OpResult result) const;
  void addUse(Value value, Operation *op, bool handsOver);

  BufferLiveness liveness;
  const CallContexts &contexts;
  DenseMap<Value, BufferId> ids;
  /// For each value, the buffers and callee's arguments that it stands for.
  DenseMap<Value, SmallVector<Value, 1>> sources;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_WRITTENBUFFERS_H
