//===- LoopPairs.h - A loop and the loop that reverses it -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_ANALYSIS_LOOPPAIRS_H
#define EBB_LIB_ANALYSIS_LOOPPAIRS_H

#include "Analysis/MemorySpaces.h"
#include "Model/LoopModel.h"

namespace mlir::ebb {

/// A loop with a fixed number of trips, in a dialect in which we can build it.
struct CountedLoop {
  Operation *op = nullptr;
  const LoopModel *model = nullptr;
  Carries carries;
  Counter counter;

  /// Fails if a copy of the loop would lose an attribute or an effect of its
  /// condition, or if its counter does not fit 32 bits.
  static std::optional<CountedLoop> match(Operation *op);

  int64_t getTrips() const { return static_cast<int64_t>(counter.trips); }
  /// Whether the carry at `index` is neither the counter nor invariant.
  bool isState(unsigned index) const {
    return carries.arguments[index] != counter.value &&
           !carries.isInvariant(index);
  }
  /// Returns the indices of all those carries.
  SmallVector<unsigned> getState() const {
    return llvm::filter_to_vector(
        llvm::seq(op->getNumResults()),
        [&](unsigned index) { return isState(index); });
  }
};

/// A loop that writes one slice of each of its stacks per trip.
struct StackingLoop {
  struct Stack {
    /// Its position among the carries of `forward`.
    unsigned carry;
    /// What a trip of `forward` writes, and all the ops that read a slice.
    Value slice;
    SmallVector<Operation *, 1> reads;
  };

  CountedLoop forward;
  SmallVector<Stack> stacks;

  /// Whether the carry of `forward` at `index` is one of the stacks.
  bool isStack(unsigned index) const {
    return llvm::any_of(
        stacks, [&](const Stack &stack) { return stack.carry == index; });
  }
};

/// The gradient of a scan: `backward`, later in the block of `forward`, reads
/// the stacks in reverse. Nothing else reads them.
struct LoopPair : StackingLoop {
  CountedLoop backward;
};

/// Whether trips of the forward loop may run again to fill the stacks. A second
/// run can decide otherwise, so no decision of the first may leave the loop by
/// another way than the stacks, as the experts that a router picked might.
bool canRerunTrips(const LoopPair &pair, const CallContexts &contexts);

/// Returns pairs of which none shares a loop with another, or lies within one.
/// They are found by what the loops do, whatever their names or the order of
/// their carries. `isEligible` can rule loops out.
std::vector<LoopPair> findLoopPairs(const CallContexts &contexts,
                                    function_ref<bool(Operation *)> isEligible);

} // namespace mlir::ebb

#endif // EBB_LIB_ANALYSIS_LOOPPAIRS_H
