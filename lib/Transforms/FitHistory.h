//===- FitHistory.h - What earlier passes found -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_TRANSFORMS_FITHISTORY_H
#define EBB_LIB_TRANSFORMS_FITHISTORY_H

#include "Transforms/Fit.h"

#include "mlir/Pass/AnalysisManager.h"

namespace mlir::ebb {

/// Tells a report what the module was like before it was fitted. It is kept as
/// an analysis, so that it belongs to one run of one pipeline and leaves the IR
/// alone.
class FitHistory {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FitHistory)

  explicit FitHistory(Operation *) {}

  /// No pass changes the past.
  bool isInvalidated(const AnalysisManager::PreservedAnalyses &) const {
    return false;
  }

  void add(FitSummary summary) { fits.push_back(std::move(summary)); }

  /// Returns the fits of the entry and the target of `memory`, in order.
  std::vector<FitSummary> getFits(const PeakMemory &memory) const {
    std::vector<FitSummary> found;
    for (const FitSummary &summary : fits)
      if (summary.target == memory.getTarget() &&
          summary.entry == memory.getContexts().getEntry().getName())
        found.push_back(summary);
    return found;
  }

private:
  std::vector<FitSummary> fits;
};

} // namespace mlir::ebb

#endif // EBB_LIB_TRANSFORMS_FITHISTORY_H
