//===- FitReport.cpp - A fit as text and as JSON --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/FitReport.h"

#include "Analysis/Describe.h"
#include "Model/Sizes.h"
#include "Report/PeakReport.h"
#include "Support/JSON.h"
#include "mlir/IR/Remarks.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::ebb;

/// How many items of a list the summary names.
static constexpr size_t kShown = 4;

/// Fields may be added within a version, but not changed.
static constexpr int kFitVersion = 1;

std::string ebb::formatExtra(double share) {
  return llvm::formatv("{0}{1:P1}", share < 0 ? "" : "+", share);
}

size_t ebb::countClones(const FitResult &result) {
  size_t count = 0;
  for (size_t clones : llvm::make_second_range(result.changes.clonesByName))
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
    if (loop.hostBytes > 0)
      os << ", with " << formatBytes(loop.hostBytes) << " on the host";
    if (loop.numLevels > 0)
      os << ", and its trips run up to " << loop.numLevels << " more time"
         << (loop.numLevels > 1 ? "s" : "");
    os << "\n";
  }
  if (loops.size() > kShown)
    os << "ebb-fit: and likewise " << loops.size() - kShown << " more loops\n";
}

std::vector<SplitGroup> ebb::groupSplits(ArrayRef<SplitChange> splits) {
  std::vector<SplitGroup> groups;
  for (const SplitChange &split : splits) {
    auto alike = llvm::find_if(groups, [&](const SplitGroup &group) {
      const SplitChange &first = *group.first;
      return first.sourceLine == split.sourceLine && first.type == split.type &&
             first.dimension == split.dimension &&
             first.getNumChunks() == split.getNumChunks();
    });
    if (alike == groups.end())
      groups.push_back({&split, 1});
    else
      ++alike->numLoops;
  }
  llvm::sort(groups, [](SplitGroup lhs, SplitGroup rhs) {
    return std::tie(rhs.first->bytes, lhs.first) <
           std::tie(lhs.first->bytes, rhs.first);
  });
  return groups;
}

static void printSplits(raw_ostream &os, ArrayRef<SplitChange> splits) {
  std::vector<SplitGroup> groups = groupSplits(splits);
  size_t numLeft = splits.size();
  for (auto [split, numLoops] : ArrayRef(groups).take_front(kShown)) {
    os << "ebb-fit: split " << split->type << " (" << formatBytes(split->bytes)
       << ")" << (split->sourceLine.empty() ? "" : " at ") << split->sourceLine
       << " along dimension " << split->dimension << " into "
       << split->getNumChunks() << " chunks";
    if (numLoops > 1)
      os << ", in " << numLoops << " loops";
    os << "\n";
    numLeft -= numLoops;
  }
  if (numLeft > 0)
    os << "ebb-fit: and split smaller values in " << numLeft << " more loop"
       << (numLeft > 1 ? "s" : "") << "\n";
}

static void printOffloads(raw_ostream &os, const FitResult &result) {
  OffloadChange all;
  std::map<std::string, size_t> counts;
  for (const auto &[line, offload] : result.changes.offloadsByLine) {
    all.count += counts[line] = offload.count;
    all.bytes += offload.bytes;
  }
  if (all.count > 0) {
    os << "ebb-fit: offloaded " << all.count << " (" << formatBytes(all.bytes)
       << ")";
    if (counts.count("") == 0)
      printCommonest(os << " at ", counts);
    else
      os << "\n";
  }
  if (result.after.hostPeak == 0)
    return;
  os << "ebb-fit: host peak " << formatBytes(result.after.hostPeak);
  if (result.hostBudget)
    os << " (host budget " << formatBytes(*result.hostBudget) << ")";
  os << "\n";
}

void ebb::printSummary(raw_ostream &os, const FitResult &result) {
  os << "ebb-fit: ";
  if (!result.devices.empty())
    os << "@" << result.entry << " on " << result.devices << ": ";
  os << "peak " << formatBytes(result.before.peak);
  if (result.changed)
    os << " -> " << formatBytes(result.after.peak);
  os << " (budget " << (result.budget ? formatBytes(*result.budget) : "min")
     << ", target " << result.target << ")\n";
  if (!result.changed) {
    bool fits = result.budget && result.isMet;
    os << "ebb-fit: " << (fits ? "it fits already" : "no lower peak was found")
       << ", so the " << (result.devices.empty() ? "module" : "function")
       << " is unchanged\n";
    return;
  }
  if (result.changes.numGrownWorkspaces > 0 || !result.planned)
    os << "ebb-fit: RNN ops with room for faster algorithms: "
       << result.changes.numGrownWorkspaces << "\n";
  if (!result.planned)
    return;

  os << "ebb-fit: extra work: "
     << formatExtra(result.after.getExtraTime(result.before))
     << " estimated time, "
     << formatExtra(result.after.getExtraMatrixFlops(result.before))
     << " matrix flops\n";
  printSplits(os, result.changes.splits);
  printLoops(os, result.changes.loops);
  printOffloads(os, result);
  if (result.changes.clonesByName.empty()) {
    if (result.changes.loops.empty() && result.changes.splits.empty() &&
        result.changes.offloadsByLine.empty())
      os << "ebb-fit: recomputed no instruction; the new order is enough\n";
    return;
  }
  os << "ebb-fit: recomputed " << countClones(result) << ": ";
  printCommonest(os, result.changes.clonesByName);
  if (result.changes.clonesByLine.count("") == 0) {
    os << "ebb-fit: recomputed at ";
    printCommonest(os, result.changes.clonesByLine);
  }
}

void ebb::emitFitRemark(Location loc, StringRef passName,
                        const FitResult &result) {
  auto options =
      remark::RemarkOpts::name("Fit").category(passName).function(result.entry);
  auto figures = !result.isMet    ? remark::missed(loc, options)
                 : result.changed ? remark::passed(loc, options)
                                  : remark::analysis(loc, options);
  if (result.budget)
    figures << remark::metric("BudgetBytes", *result.budget);
  figures << remark::metric("PeakBytesBefore", result.before.peak)
          << remark::metric("PeakBytesAfter", result.after.peak)
          << remark::metric("NanosecondsBefore", result.before.nanoseconds)
          << remark::metric("NanosecondsAfter", result.after.nanoseconds)
          << remark::metric("Recomputed", countClones(result));
}

void ebb::emitMiss(const FitResult &result, double maxWork, bool bestEffort) {
  const PeakMemory &lowest = *result.lowest;
  std::string goal = "the least peak";
  if (result.budget)
    goal = "the budget of " + formatExactBytes(*result.budget);
  if (!result.devices.empty())
    goal += (" for @" + result.entry + " on " + result.devices).str();
  if (!bestEffort && result.budget &&
      *result.budget < lowest.getArgumentBytes()) {
    emitError(getSourceLocation(lowest.getContexts().getEntry().getLoc()))
        << "cannot fit " << goal << ": the arguments alone take "
        << formatExactBytes(lowest.getArgumentBytes())
        << (result.shardedNote.empty() ? "" : " (" + result.shardedNote + ")")
        << ", and a budget covers them too; budget=min finds the least peak";
    return;
  }

  if (result.stop == FitResult::Stop::HostBudget) {
    Location loc = getSourceLocation(lowest.getContexts().getEntry().getLoc());
    (bestEffort ? emitWarning(loc) : emitError(loc))
        << "cannot fit the host budget of "
        << formatExactBytes(*result.hostBudget) << ": the program itself holds "
        << formatExactBytes(result.reading ? result.reading->hostBytes
                                           : lowest.getHostPeak())
        << " on the host, and the budget covers that too";
    return;
  }

  PeakExplanation explanation = explainPeak(lowest);
  Location loc = getSourceLocation(explanation.path.back()->getLoc());
  InFlightDiagnostic message = bestEffort ? emitWarning(loc) : emitError(loc);
  message << "cannot fit " << goal << ": the least peak found is "
          << formatExactBytes(lowest.getPeak()) << ", at '"
          << explanation.path.back()->getName() << "'";
  message.attachNote()
      << "max-work=" << llvm::formatv("{0}", llvm::format("%g", maxWork)).str()
      << (result.limitedByWork
              ? " stopped the search; a higher one may go lower"
              : " did not stop the search");
  attachExplanation(message, lowest, explanation);
  if (result.withHost)
    message.attachNote() << "with host-budget=" << result.withHost->hostBudget
                         << " (" << formatBytes(result.withHost->hostBudget)
                         << ") the peak would be about "
                         << formatBytes(result.withHost->peak);
  else if (result.hasTriedHost)
    message.attachNote() << "no host budget was found to meet it either";
}

static StringRef getName(FitResult::Stop stop) {
  switch (stop) {
  case FitResult::Stop::Budget:
    return "budget";
  case FitResult::Stop::Resident:
    return "resident";
  case FitResult::Stop::HostBudget:
    return "host-budget";
  case FitResult::Stop::MaxWork:
    return "max-work";
  case FitResult::Stop::LeastPeak:
    return "least-peak";
  }
  llvm_unreachable("unknown stop");
}

static void writeFootprint(llvm::json::OStream &json,
                           const Footprint &footprint) {
  json.attribute("peak_bytes", footprint.peak);
  json.attribute("estimated_nanoseconds", footprint.nanoseconds);
  json.attribute("matrix_flops", footprint.matrixFlops);
  json.attribute("host_peak_bytes", footprint.hostPeak);
}

static void writeChanges(llvm::json::OStream &json, const Changes &changes) {
  auto writeCounts = [&](StringRef key, const auto &counts) {
    json.attributeObject(key, [&] {
      for (const auto &[name, count] : counts)
        json.attribute(toUTF8(name), count);
    });
  };
  writeCounts("recomputed_by_op", changes.clonesByName);
  writeCounts("recomputed_by_source", changes.clonesByLine);
  json.attributeArray("loops", [&] {
    for (const LoopChange &loop : changes.loops)
      json.value(llvm::json::Object{{"source", toUTF8(loop.sourceLine)},
                                    {"stack_bytes_before", loop.bytesBefore},
                                    {"stack_bytes_after", loop.bytesAfter},
                                    {"host_bytes", loop.hostBytes},
                                    {"reruns", loop.numLevels}});
  });
  json.attributeArray("offloads", [&] {
    for (const auto &[line, offload] : changes.offloadsByLine)
      json.value(llvm::json::Object{{"source", toUTF8(line)},
                                    {"count", offload.count},
                                    {"bytes", offload.bytes}});
  });
  json.attributeArray("splits", [&] {
    for (const SplitChange &split : changes.splits)
      json.value(llvm::json::Object{
          {"source", toUTF8(split.sourceLine)},
          {"shape", llvm::json::Array(split.type.getShape())},
          {"bytes", split.bytes},
          {"dimension", split.dimension},
          {"chunks", split.getNumChunks()}});
  });
  json.attribute("grown_workspaces", changes.numGrownWorkspaces);
}

static void writeResult(llvm::json::OStream &json, const FitResult &result) {
  json.attribute("target", result.target);
  json.attribute("entry", toUTF8(result.entry));
  json.attribute("budget_bytes", result.budget);
  json.attribute("met", result.isMet);
  json.attribute("stopped_by", getName(result.stop));
  json.attribute("host_budget_bytes", result.hostBudget);
  writeFootprint(json, result.after);
  json.attributeObject("original",
                       [&] { writeFootprint(json, result.before); });
  json.attribute("changed", result.changed);
  writeChanges(json, result.changes);
  if (result.lowest) {
    json.attributeBegin("lowest");
    writeJSONReport(json, *result.lowest, explainPeak(*result.lowest),
                    /*devices=*/{}, /*withFrames=*/true);
    json.attributeEnd();
  }
  if (result.withHost)
    json.attribute(
        "with_host",
        llvm::json::Object{{"host_budget_bytes", result.withHost->hostBudget},
                           {"peak_bytes", result.withHost->peak}});
  if (result.reading)
    json.attribute("measured", llvm::json::Object{
                                   {"host_bytes", result.reading->hostBytes},
                                   {"id", result.reading->id},
                                   {"peak_bytes", result.reading->getPeak()}});
}

void ebb::writeJSONFit(raw_ostream &os, ArrayRef<FitResult> results) {
  llvm::json::OStream json(os, /*IndentSize=*/2);
  json.object([&] {
    json.attribute("format", "ebb-fit");
    json.attribute("version", kFitVersion);
    // The top level tells of the first miss, if there is one.
    const auto *miss =
        llvm::find_if_not(results, std::mem_fn(&FitResult::isMet));
    writeResult(json, miss == results.end() ? results.front() : *miss);
    if (results.front().devices.empty())
      return;
    json.attributeArray("functions", [&] {
      for (const FitResult &result : results)
        json.object([&] {
          json.attribute("devices", toUTF8(result.devices));
          writeResult(json, result);
        });
    });
  });
  os << "\n";
}
