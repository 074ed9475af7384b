//===- Stages.h - Where a plan needs barriers -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_STAGES_H
#define EBB_LIB_FIT_STAGES_H

// A clone that is merely inserted is merged back by CSE, or hoisted by the next
// scheduler. So a plan is cut into stages, and a barrier before each stage
// takes the buffers that the stage reads together with those that the stage
// before it made. Only buffers pass, since a barrier ends fusion.

#include "Analysis/InstructionGraph.h"

namespace mlir::ebb {

struct Stage {
  /// The runs of the plan, from `begin` up to but not including `end`.
  size_t begin = 0, end = 0;
  /// The buffers that pass the barrier. All later readers use its results.
  SmallVector<BufferId> buffers;
  /// A *handle* is a constant or an argument that passes the barrier for one
  /// step alone, to hold back a step that reads no buffer. In order of steps.
  ///
  ///   %b:2 = optimization_barrier %buffer, %zero
  ///   %fill = broadcast_in_dim %b#1
  ///   %other = add %x, %zero
  SmallVector<std::pair<size_t, Value>> handles;

  /// The buffers whose copies on the host pass the barrier. That ends a copy to
  /// the host, and holds back one from it.
  SmallVector<BufferId> hostCopies;
  /// The buffers that start to come back just after the barrier.
  SmallVector<BufferId> fetches;
  /// The buffers that start for the host, each with the step that it follows.
  SmallVector<std::pair<size_t, BufferId>> stores;
};

/// Cuts `plan` before each run of clones and each large fill, and where a copy
/// ends or starts from the host. For a machine that picks its own order within
/// a stage, it also cuts every few kernels. The last stage may have no steps.
std::vector<Stage> cutIntoStages(const InstructionGraph &graph,
                                 const solver::Problem &problem,
                                 const solver::Plan &plan,
                                 const Habits &habits);

/// Whether `instruction` scatters a sum that is a good part of
/// `temporaryBytes`. Without a barrier after it, XLA holds that sum back to
/// send it with others.
bool isHeldBack(const InstructionGraph &graph, const Instruction &instruction,
                int64_t temporaryBytes);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_STAGES_H
