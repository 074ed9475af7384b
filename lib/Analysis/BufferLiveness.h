//===- BufferLiveness.h - Which buffers can share memory --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_BUFFERLIVENESS_H
#define EBB_LIB_ANALYSIS_BUFFERLIVENESS_H

#include "Analysis/ModuleOrdering.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace mlir::ebb {

/// The live ranges of the buffers of a module as written, before any fusion,
/// under an ordering.
///
/// A buffer is named by the value that defines it: an argument of the entry, a
/// carry of a loop, or a result that is not an alias. Views, barriers, tuples,
/// a callee's arguments and the results that pass these on are aliases.
class BufferLiveness {
public:
  struct Use {
    Operation *op;
    /// Whether `op` is done with the buffer once it has started: it updates the
    /// buffer in place, or takes it as the start value of a carry.
    bool handsOver;
  };

  explicit BufferLiveness(const ModuleOrdering &ordering);

  /// All buffers, callees' first.
  auto getBuffers() const { return llvm::make_first_range(uses); }
  /// The buffers that `value` may be.
  SmallVector<Value> getBuffers(Value value) const;

  /// The ops until whose end `buffer` is alive. What a loop reads from outside
  /// is used by the loop, and what a callee reads is used by the call.
  ArrayRef<Use> getUses(Value buffer) const {
    return uses.find(buffer)->second;
  }
  /// Whether `buffer` is an argument of the entry that is not donated.
  bool isResident(Value buffer) const { return resident.contains(buffer); }

  /// Whether two buffers can be alive at once on one device, and so need
  /// separate memory.
  bool interfere(Value lhs, Value rhs) const;

private:
  void defineArguments(const Computation &computation);
  void visit(Operation *op);
  /// Returns the values that `result` is an alias of, if it is one.
  std::optional<SmallVector<Value>> getAliasedValues(OpResult result) const;
  void addUse(Value value, Operation *op, bool handsOver);
  /// Whether `first` is dead by the time `second` is defined.
  bool endsBefore(Value first, Value second) const;

  const ModuleOrdering &ordering;
  const CallContexts &contexts;
  llvm::MapVector<Value, SmallVector<Use>> uses;
  /// For each value, the buffers and callee's arguments that it stands for.
  DenseMap<Value, SmallVector<Value, 1>> sources;
  DenseSet<Value> resident;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_BUFFERLIVENESS_H
