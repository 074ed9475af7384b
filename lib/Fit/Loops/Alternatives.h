//===- Alternatives.h - Reversals worth offering ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LOOPS_ALTERNATIVES_H
#define EBB_LIB_FIT_LOOPS_ALTERNATIVES_H

#include "Analysis/PeakMemory.h"
#include "Fit/Loops/Reversal.h"

namespace mlir::ebb {

struct MeasuredReversal {
  Reversal reversal;
  /// The costs of the two loops. `backward` releases what `forward` holds.
  solver::Variant forward, backward;
};

/// Finds reversals that trade time for memory, and measures each by building it
/// in a module of its own. None is worse in every way than another.
std::vector<MeasuredReversal> findReversals(const LoopPair &pair,
                                            const PeakMemory &memory);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LOOPS_ALTERNATIVES_H
