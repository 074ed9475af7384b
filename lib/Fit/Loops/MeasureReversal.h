//===- MeasureReversal.h - What a reversal takes ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LOOPS_MEASUREREVERSAL_H
#define EBB_LIB_FIT_LOOPS_MEASUREREVERSAL_H

#include "Analysis/PeakMemory.h"
#include "Fit/Loops/Reversal.h"

namespace mlir::ebb {

struct MeasuredReversal {
  Reversal reversal;
  /// The costs of the two loops. `backward` releases what `forward` holds.
  solver::Variant forward, backward;
};

/// Builds each half of `reversal` in a module of its own, and analyzes that.
/// `memory` is the analysis of the module of `pair`.
std::optional<MeasuredReversal> measureReversal(const LoopPair &pair,
                                                Reversal reversal,
                                                const PeakMemory &memory);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LOOPS_MEASUREREVERSAL_H
