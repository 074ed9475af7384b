//===- InstructionGraph.h - The launches and buffers of a block -*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_INSTRUCTIONGRAPH_H
#define EBB_LIB_ANALYSIS_INSTRUCTIONGRAPH_H

#include "Analysis/DependenceOrdering.h"
#include "Analysis/MemorySpaces.h"
#include "Solver/Problem.h"
#include "Target/Machine.h"
#include "ebb/Dialect/Interfaces.h"

namespace mlir::ebb {

/// Buffers are numbered as the solver's values are, and instructions as its
/// nodes.
using BufferId = solver::ValueId;
using InstructionId = solver::NodeId;

struct Buffer {
  enum class Storage : uint8_t {
    /// Takes memory while it is alive.
    Temporary,
    /// Lies in memory that is allocated anyway: a donated argument, a carry, or
    /// the buffer that XLA sets aside for a result.
    Borrowed,
    /// An argument of the block, or a value from around it.
    External,
    Constant,
  };

  Value value;
  int64_t size = 0;
  MemorySpace space = MemorySpace::Device;
  Storage storage = Storage::Temporary;
  /// Only for a temporary or borrowed buffer.
  InstructionId producer = 0;
  /// Whether this is scratch memory for computing `value`, not `value` itself.
  bool isScratch = false;
  /// The argument or carry in whose memory a borrowed buffer lies, if any.
  Value donor = {};
  /// Only for planning; see Unreduced.h.
  bool isUnreduced = false;

  bool isComputed() const {
    return storage == Storage::Temporary || storage == Storage::Borrowed;
  }
};

/// One launch: a root op and the ops fused into it. A fused op may belong to
/// several instructions.
struct Instruction : InstructionWork {
  SmallVector<solver::Input> inputs;
  SmallVector<BufferId, 1> results;
  /// The results that can take the place of a reusable input.
  SmallVector<BufferId, 1> inPlace;
  SmallVector<InstructionId, 1> after;
  bool repeatable = true;
  /// As in `solver::Node`.
  bool isDecision = false;
  /// As in `Fusion`. It takes a barrier to keep its result in memory.
  bool isPartialSum = false;
  /// As in `solver::Node`; `seconds` is then time on the link.
  std::optional<solver::Direction> copies;
  /// Whether such a copy goes on until the first reader of its result.
  bool isAsynchronous = false;
  /// The workspace and the time leave out the root's callees.
  int64_t workspace = 0;
  double seconds = 0;
};

struct InstructionGraph {
  Block *block = nullptr;
  std::vector<Buffer> buffers;
  /// In a valid order, which is the written one unless the options allow
  /// another.
  std::vector<Instruction> instructions;
  /// The terminator, which launches nothing.
  Instruction exit;
  /// Memory for results that no temporary and no donor provides, per space.
  int64_t resultBytes[2] = {0, 0};

  /// `root` must be the root of an instruction. Takes linear time.
  InstructionId findInstruction(Operation *root) const {
    return llvm::find_if(
               instructions,
               [&](const Instruction &any) { return any.root == root; }) -
           instructions.begin();
  }

  /// Returns the instruction before which the block waits for `call`, or
  /// `instructions.size()` for the exit. Needs the written order.
  InstructionId findWaiter(RemoteCallOpInterface call) const;
};

struct GraphOptions {
  const Machine &machine;
  /// Whether a plan will choose the order and pin it with barriers.
  bool willBePinned = false;
  /// Whether a plan will choose where each copy ends.
  bool forPlanning = false;

  /// Whether an update in place can wait for the last reader of the old value.
  bool mayReorder() const {
    return machine.getHabits().reorders || willBePinned;
  }
};

/// The edges between the instructions are those of `ordering`. Emits an error
/// if the sizes add up to more than `kMaxBytes`.
FailureOr<InstructionGraph>
buildInstructionGraph(Block &block, const DependenceOrdering &ordering,
                      const MemorySpaces &spaces, GraphOptions options);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_INSTRUCTIONGRAPH_H
