//===- FitReport.h - A fit as text and as JSON ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_FITREPORT_H
#define EBB_LIB_REPORT_FITREPORT_H

#include "Fit/FitResult.h"

namespace mlir::ebb {

/// Returns how many more instructions run.
size_t countClones(const FitResult &result);

/// Returns "+12.5%" for 0.125.
std::string formatExtra(double share);

/// Emits an error, or with `bestEffort` a warning, that says what holds the
/// peak of a result that missed its budget.
void emitMiss(const FitResult &result, double maxWork, bool bestEffort);

/// Writes the format `ebb-fit`, which docs/fitting.md describes.
void writeJSONFit(raw_ostream &os, ArrayRef<FitResult> results);

/// Prints a few lines for people.
void printSummary(raw_ostream &os, const FitResult &result);

/// Gives the figures to MLIR's remark engine, if the context has one, in the
/// category `passName`.
void emitFitRemark(Location loc, StringRef passName, const FitResult &result);

/// Splits that a reader could not tell apart, as those of repeated layers.
struct SplitGroup {
  const SplitChange *first;
  size_t numLoops;
};
/// Returns the groups of the largest values first.
std::vector<SplitGroup> groupSplits(ArrayRef<SplitChange> splits);

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_FITREPORT_H
