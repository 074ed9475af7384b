//===- Alternatives.h - Reversals worth offering ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LOOPS_ALTERNATIVES_H
#define EBB_LIB_FIT_LOOPS_ALTERNATIVES_H

#include "Fit/Loops/MeasureReversal.h"

namespace mlir::ebb {

/// Finds reversals that trade time for memory, and measures each by building it
/// in a module of its own. None is worse in every way than another, and none
/// takes more than `hostRoom` on the host.
std::vector<MeasuredReversal>
findReversals(const LoopPair &pair, const PeakMemory &memory, int64_t hostRoom);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LOOPS_ALTERNATIVES_H
