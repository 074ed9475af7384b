//===- Fusion.h - Which ops of a block write memory -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_FUSION_H
#define EBB_LIB_ANALYSIS_FUSION_H

#include "Analysis/CallContexts.h"
#include "Target/Machine.h"

namespace mlir::ebb {

/// Decides which ops of a block are the roots of instructions. Every other op
/// is fused: each instruction that needs it computes it again, in registers.
///
/// Besides kernels, reductions and updates, an op is a root if a kernel or the
/// terminator reads it, or if several instructions do and its inputs are much
/// larger than it is. Like XLA, this fuses an op into all its readers or none.
class Fusion {
public:
  /// `willBePinned` says that a plan will put barriers between instructions.
  Fusion(Block &block, const CallContexts &contexts, const Machine &machine,
         bool willBePinned);

  bool isRoot(Operation *op) const { return roots.contains(op); }

  /// Whether `op` is a root only by `Habits::storesPartialSums`.
  bool isPartialSum(Operation *op) const { return partialSums.contains(op); }

  /// Returns the op of this block that defines `value` and is fused, or null.
  Operation *getFusedDefinition(Value value) const;

  /// `stripForwarding` within this block, in constant time.
  Value getSource(Value value) const { return sources.lookup_or(value, value); }

private:
  void requireBuffer(Value value, OpOperand *reader);
  DenseMap<Operation *, size_t> findSharedOps() const;
  void limitDuplication(bool storesSeries);
  void limitCopies();
  void storePartialSums();

  Block &block;
  const Machine &machine;
  DenseSet<Operation *> roots, partialSums;
  DenseMap<Operation *, OpKind> kinds;
  DenseMap<Value, Value> sources;
  DenseSet<Operation *> viewsOfBuffers;
};

/// Whether the owner of `operand` must find it in memory.
bool needsBuffer(OpOperand &operand);

/// Returns the operand of `op` that the product `reader` reads in its place, or
/// null. XLA fuses an elementwise op into a product if that reads no more
/// bytes, apart from a broadcast of a constant or an argument.
Value getProductSource(Operation *reader, Operation *op,
                       const Machine &machine);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_FUSION_H
