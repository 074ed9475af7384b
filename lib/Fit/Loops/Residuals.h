//===- Residuals.h - Which values a loop should stack -----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LOOPS_RESIDUALS_H
#define EBB_LIB_FIT_LOOPS_RESIDUALS_H

#include "Analysis/LoopPairs.h"
#include "Analysis/PeakMemory.h"
#include "Model/Sizes.h"

namespace mlir::ebb {

/// Returns sets of values of the forward body, from each of which the backward
/// body can compute all the slices that it reads. They run from the fastest to
/// the smallest, and each is the best for some price of memory.
///
/// A value is stored or computed again, and then its operands are needed: that
/// is a minimum cut between the loop's carries and the slices. A computed value
/// of over `maxBytes` is stored only if it cannot be computed again.
std::vector<SmallVector<Value>> findResidualSets(const LoopPair &pair,
                                                 const PeakMemory &memory,
                                                 int64_t maxBytes = kMaxBytes);

/// Returns the smallest such set for a loop whose stacks have several readers.
/// Each of those computes the slices anew, so none may make a decision.
SmallVector<Value> findSharedResiduals(const StackingLoop &loop,
                                       const PeakMemory &memory);

/// Returns the size of the stacks as they are.
int64_t getStackBytes(const StackingLoop &pair, const Machine &machine);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LOOPS_RESIDUALS_H
