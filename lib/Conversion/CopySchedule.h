//===- CopySchedule.h - When host copies start and end ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_COPYSCHEDULE_H
#define EBB_LIB_CONVERSION_COPYSCHEDULE_H

#include "Analysis/BufferAssignment.h"
#include "Conversion/KernelBuilder.h"

namespace mlir::ebb {

/// A copy between the device and the host, which runs beside later work.
struct HostCopy {
  struct End {
    PlaceId place = 0;
    /// If set, the slice or the update that picks a part of the place.
    Operation *part = nullptr;
  };

  End from, to;
  int64_t bytes = 0;
  bool isToHost = false;
  /// The root of the instruction, or the terminator, that waits for the copy.
  Operation *waiter = nullptr;
};

/// Finds the copies of one computation. A copy is waited for by the first
/// instruction that uses its result, or that would disturb either of its ends.
///
/// A slice of a host stack needs no buffer of its own on the host. Each of
/// these pairs is one copy, if the slice is contiguous:
///
///   %s = dynamic_slice %stack, %i     %h = copy %x to the host
///   %x = copy %s to the device        dynamic_update_slice %stack, %h, %i
class CopySchedule {
public:
  CopySchedule(const InstructionGraph &graph,
               const BufferAssignment &assignment);

  /// Returns the copy that the instruction with this root starts, or null.
  const HostCopy *findCopy(Operation *root) const;
  /// Whether `root` is a slice that later copies read in place.
  bool isReadInPlace(Operation *root) const { return slices.contains(root); }
  /// Whether `root` has no work left: it is an update that an earlier copy has
  /// written, or a copy without elements.
  bool isIdle(Operation *root) const { return idle.contains(root); }

private:
  using Places = SmallVector<PlaceId>;

  const Instruction &getInstruction(InstructionId id) const {
    return id < graph.instructions.size() ? graph.instructions[id] : graph.exit;
  }
  /// Returns the instruction whose result only `use` reads, unchanged.
  std::optional<InstructionId> findSoleSource(OpOperand &use) const;
  /// Returns the copies to the device that read `value`, or none if anything
  /// else reads it.
  SmallVector<Operation *> findFetches(Value value) const;
  Places getReads(InstructionId id) const;
  Places getWrites(InstructionId id) const;
  bool overlaps(ArrayRef<PlaceId> places, PlaceId other) const;

  void addCopy(Operation *root);
  void writeInPlace(InstructionId update);
  void readInPlace(InstructionId slice);
  void findWaiters();

  const InstructionGraph &graph;
  const BufferAssignment &assignment;
  DenseMap<Operation *, InstructionId> ids;
  DenseMap<Operation *, HostCopy> copies;
  DenseSet<Operation *> slices, idle;
};

/// Returns the offset in bytes of the `HostCopy::End::part` in its place.
Value emitPartOffset(KernelBuilder &b, Operation *part);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_COPYSCHEDULE_H
