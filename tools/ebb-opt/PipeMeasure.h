//===- PipeMeasure.h - Asks the calling process for peaks -------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_TOOLS_EBB_OPT_PIPEMEASURE_H
#define EBB_TOOLS_EBB_OPT_PIPEMEASURE_H

#include "Fit/FitSession.h"

namespace mlir::ebb {

/// Has the process that started the tool measure each candidate. `ebb.jit` does
/// so by compiling it with XLA. Both messages are one line of JSON.
///
///   stdout: {"module": TEXT, or null as written, and the figures of a report}
///   stdin:  {"id", "resident_bytes", "temporary_bytes", "refused", "estimate"}
class PipeMeasure final : public Measure {
public:
  explicit PipeMeasure(AimSearch::Accuracy accuracy) : accuracy(accuracy) {}

  AimSearch::Accuracy getAccuracy() const override { return accuracy; }
  FailureOr<Reading> measure(ModuleOp fitted, const PeakMemory &model) override;

private:
  AimSearch::Accuracy accuracy;
};

} // namespace mlir::ebb

#endif // EBB_TOOLS_EBB_OPT_PIPEMEASURE_H
