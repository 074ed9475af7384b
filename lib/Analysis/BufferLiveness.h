//===- BufferLiveness.h - When buffers are alive ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_BUFFERLIVENESS_H
#define EBB_LIB_ANALYSIS_BUFFERLIVENESS_H

#include "Analysis/InstructionGraph.h"
#include "Analysis/ModuleOrdering.h"
#include "Solver/PlanCheck.h"

namespace mlir::ebb {

/// A buffer is alive from its definition until all its uses are over, by an
/// ordering. The uses may be in other computations than the definition.
class BufferLiveness {
public:
  struct Use {
    Operation *op;
    /// Whether `op` is done with the buffer once it has started: it updates the
    /// buffer in place, or takes it as the start value of a carry.
    bool handsOver = false;
  };

  struct Entry {
    Value value;
    SmallVector<Use, 2> uses = {};
    /// Whether it is alive from start to end, whatever its uses.
    bool isResident = false;
  };

  /// Starts without buffers.
  explicit BufferLiveness(const ModuleOrdering &ordering)
      : ordering(ordering) {}
  /// Starts with the buffers of `graph`, under the same numbers.
  BufferLiveness(const ModuleOrdering &ordering, const InstructionGraph &graph);

  BufferId addBuffer(Value value);
  void addUse(BufferId id, Use use) { buffers[id].uses.push_back(use); }
  void setResident(BufferId id) { buffers[id].isResident = true; }
  ArrayRef<Entry> getBuffers() const { return buffers; }

  /// Returns the steps over which a buffer is alive. `steps` are ops of its
  /// block, which the ordering has in a row, and `steps[first]` defines it.
  solver::Lifetime getLifetime(BufferId id, ArrayRef<Operation *> steps,
                               size_t first) const;

  /// Whether two buffers can be alive at once on one device, and so need
  /// separate memory.
  bool interfere(BufferId lhs, BufferId rhs) const;

private:
  /// Whether `use` leaves its buffer free for what `op` defines. With
  /// `isResult`, that is a result of `op`, which can take the buffer over.
  bool isOver(Use use, Operation *op, bool isResult) const;
  /// Whether `first` is dead by the time `second` is defined.
  bool endsBefore(const Entry &first, Value second) const;

  const ModuleOrdering &ordering;
  std::vector<Entry> buffers;
};

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_BUFFERLIVENESS_H
