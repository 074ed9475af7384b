//===- FitSummary.cpp - Tells what a fit did ------------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transforms/FitSummary.h"

#include "Model/Sizes.h"
#include "mlir/IR/Remarks.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::ebb;

/// How many items of a list the summary names.
static constexpr size_t kShown = 4;

size_t ebb::countClones(const FitSummary &summary) {
  size_t count = 0;
  for (size_t clones : llvm::make_second_range(summary.changes.clonesByName))
    count += clones;
  return count;
}

/// Prints the few keys with the highest counts.
static void printCommonest(raw_ostream &os,
                           const std::map<std::string, size_t> &counts) {
  SmallVector<std::pair<StringRef, size_t>> sorted(counts.begin(),
                                                   counts.end());
  llvm::sort(sorted, [](const auto &lhs, const auto &rhs) {
    return std::tie(rhs.second, lhs.first) < std::tie(lhs.second, rhs.first);
  });
  llvm::interleaveComma(ArrayRef(sorted).take_front(kShown), os,
                        [&](const auto &entry) {
                          os << entry.first << " (" << entry.second << ")";
                        });
  os << (sorted.size() > kShown ? ", ...\n" : "\n");
}

static void printLoops(raw_ostream &os, ArrayRef<LoopChange> loops) {
  for (const LoopChange &loop : loops.take_front(kShown)) {
    os << "ebb-fit: the loop" << (loop.sourceLine.empty() ? "" : " at ")
       << loop.sourceLine << " keeps " << formatBytes(loop.bytesAfter)
       << " in place of " << formatBytes(loop.bytesBefore) << " of stacks";
    if (loop.numLevels > 0)
      os << ", and its trips run up to " << loop.numLevels << " more time"
         << (loop.numLevels > 1 ? "s" : "");
    os << "\n";
  }
  if (loops.size() > kShown)
    os << "ebb-fit: and likewise " << loops.size() - kShown << " more loops\n";
}

void ebb::printSummary(raw_ostream &os, const FitSummary &summary) {
  os << "ebb-fit: ";
  if (!summary.devices.empty())
    os << "@" << summary.entry << " on " << summary.devices << ": ";
  os << "peak " << formatBytes(summary.before.peak);
  if (summary.changed)
    os << " -> " << formatBytes(summary.after.peak);
  os << " (budget " << (summary.budget ? formatBytes(*summary.budget) : "min")
     << ", target " << getName(summary.target) << ")\n";
  if (!summary.changed) {
    bool fits = summary.budget && summary.before.peak <= *summary.budget;
    os << "ebb-fit: " << (fits ? "it fits already" : "no lower peak was found")
       << ", so the " << (summary.devices.empty() ? "module" : "function")
       << " is unchanged\n";
    return;
  }
  if (summary.numGrownSlots > 0 || summary.changedSlotsOnly)
    os << "ebb-fit: RNN ops with room for faster algorithms: "
       << summary.numGrownSlots << "\n";
  if (summary.changedSlotsOnly)
    return;

  auto getExtra = [](double before, double after) {
    double percent = before > 0 ? 100 * (after / before - 1) : 0;
    return llvm::formatv("{0}{1:F1}%", percent < 0 ? "" : "+", percent).str();
  };
  os << "ebb-fit: extra work: "
     << getExtra(static_cast<double>(summary.before.nanoseconds),
                 static_cast<double>(summary.after.nanoseconds))
     << " estimated time, "
     << getExtra(summary.before.matrixFlops, summary.after.matrixFlops)
     << " matrix flops\n";
  printLoops(os, summary.changes.loops);
  if (summary.changes.clonesByName.empty()) {
    if (summary.changes.loops.empty())
      os << "ebb-fit: recomputed no instruction; the new order is enough\n";
    return;
  }
  os << "ebb-fit: recomputed " << countClones(summary) << ": ";
  printCommonest(os, summary.changes.clonesByName);
  if (summary.changes.clonesByLine.count("") == 0) {
    os << "ebb-fit: recomputed at ";
    printCommonest(os, summary.changes.clonesByLine);
  }
}

void ebb::emitFitRemark(Location loc, StringRef passName,
                        const FitSummary &summary) {
  auto options = remark::RemarkOpts::name("Fit").category(passName).function(
      summary.entry);
  bool missed = summary.budget && summary.after.peak > *summary.budget;
  auto figures = missed            ? remark::missed(loc, options)
                 : summary.changed ? remark::passed(loc, options)
                                   : remark::analysis(loc, options);
  if (summary.budget)
    figures << remark::metric("BudgetBytes", *summary.budget);
  figures << remark::metric("PeakBytesBefore", summary.before.peak)
          << remark::metric("PeakBytesAfter", summary.after.peak)
          << remark::metric("NanosecondsBefore", summary.before.nanoseconds)
          << remark::metric("NanosecondsAfter", summary.after.nanoseconds)
          << remark::metric("Recomputed", countClones(summary));
}
