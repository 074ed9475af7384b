//===- Findings.h - All that a report says of a peak ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_FINDINGS_H
#define EBB_LIB_REPORT_FINDINGS_H

#include "Report/Advice.h"
#include "Report/Measured.h"
#include "Report/NameTree.h"

namespace mlir::ebb {

/// The text, the JSON and the page all show these, so that they agree.
struct Findings {
  /// With `measured`, the totals and the arguments are the compiler's.
  Findings(const PeakMemory &memory, PeakExplanation explained,
           const Measured *measured = nullptr);
  Findings(const Findings &) = delete;
  Findings &operator=(const Findings &) = delete;

  const PeakMemory &memory;
  const Measured *measured;
  PeakExplanation explanation;
  Attribution attribution;
  std::vector<NamedArgument> arguments;
  NameTree argumentTree;
  std::vector<Advice> advice;

  /// The peak is the sum of the other five.
  int64_t peakBytes, argumentBytes, resultBytes, constantBytes, temporaryBytes;
  /// What the compiler takes beyond the temporaries of the model, which may be
  /// negative; or the gaps in an arena.
  int64_t unmodelledBytes;
  StringRef describeUnmodelled() const;
};

/// Returns "-1.50 GiB", or as `formatBytes`.
std::string formatSignedBytes(int64_t bytes);
/// As `formatBytes`, for a sum over the trips of loops.
std::string formatAmount(double bytes);

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_FINDINGS_H
