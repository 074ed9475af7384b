//===- ScanChoice.h - How a scan's gradient gets its slices -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_LOOPS_SCANCHOICE_H
#define EBB_LIB_FIT_LOOPS_SCANCHOICE_H

#include "Fit/Choice.h"

namespace mlir::ebb {

/// Adds a choice among the reversals of each outermost pair of loops.
void addScanChoices(const PeakMemory &memory, int64_t hostRoom,
                    Choices &choices);

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_LOOPS_SCANCHOICE_H
