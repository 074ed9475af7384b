//===- FitHistory.h - What earlier passes found -----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_FITHISTORY_H
#define EBB_LIB_REPORT_FITHISTORY_H

#include "Fit/Tradeoff.h"

#include "mlir/Pass/AnalysisManager.h"

namespace mlir::ebb {

/// Tells a report what the module was like before it was fitted. It is kept as
/// an analysis, so that it belongs to one run of one pipeline and leaves the IR
/// alone.
class FitHistory {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FitHistory)

  explicit FitHistory(Operation *) {}

  /// A later pass does not undo what a fit has done.
  bool isInvalidated(const AnalysisManager::PreservedAnalyses &) const {
    return false;
  }

  void add(FitResult result) {
    result.lowest.reset();
    fits.push_back(std::move(result));
  }
  void add(Tradeoff tradeoff) { tradeoffs.push_back(std::move(tradeoff)); }

  /// Both return the records for the entry and the target of `memory`, in
  /// order.
  std::vector<FitResult> getFits(const PeakMemory &memory) const {
    return select(fits, memory);
  }
  std::vector<Tradeoff> getTradeoffs(const PeakMemory &memory) const {
    return select(tradeoffs, memory);
  }

private:
  template <typename Record>
  static std::vector<Record> select(const std::vector<Record> &records,
                                    const PeakMemory &memory) {
    std::vector<Record> found;
    for (const Record &record : records)
      if (record.target == memory.getMachine().getName() &&
          record.entry == memory.getContexts().getEntry().getName())
        found.push_back(record);
    return found;
  }

  std::vector<FitResult> fits;
  std::vector<Tradeoff> tradeoffs;
};

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_FITHISTORY_H
