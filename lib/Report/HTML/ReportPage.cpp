//===- ReportPage.cpp - The report as a web page --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/HTML/ReportPage.h"

#include "Analysis/Describe.h"
#include "Analysis/MemoryCurve.h"
#include "Analysis/Recomputation.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Report/FitReport.h"
#include "Report/HTML/Markup.h"
#include "Report/PeakReport.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::html;
using llvm::formatv;
using Shape = Series::Shape;

namespace {
/// All the fits of the module, as one.
struct CombinedFits {
  explicit CombinedFits(ArrayRef<FitResult> fits) {
    for (const FitResult &result : fits) {
      // A fit without a budget only lowers the peak, so the earlier one holds.
      if (result.modelBudget)
        budget = result.modelBudget;
      if (!result.changed)
        continue;
      if (!first)
        first = result;
      // A profile may have given the times, so only their ratios compare.
      timeRatio *= 1 + result.after.getExtraTime(result.before);
      flopsRatio *= 1 + result.after.getExtraMatrixFlops(result.before);
      llvm::append_range(loops, result.changes.loops);
      llvm::append_range(splits, result.changes.splits);
    }
  }

  /// The first that changed the module.
  std::optional<FitResult> first;
  std::optional<int64_t> budget;
  double timeRatio = 1, flopsRatio = 1;
  std::vector<LoopChange> loops;
  std::vector<SplitChange> splits;
};

/// The unit of an axis of memory.
struct Unit {
  explicit Unit(int64_t largest) {
    for (StringRef next : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
      if (convert(largest) < 2048)
        break;
      bytes *= 1024;
      name = next;
    }
  }
  double convert(int64_t count) const {
    return static_cast<double>(count) / bytes;
  }

  double bytes = 1;
  StringRef name = "bytes";
};
} // namespace

static std::string formatSize(double bytes) {
  return formatBytes(static_cast<int64_t>(bytes));
}

static std::string joinSome(const std::set<StringRef> &names) {
  constexpr size_t kMaxNames = 4;
  SmallVector<StringRef> all(names.begin(), names.end());
  return llvm::join(ArrayRef(all).take_front(kMaxNames), ", ") +
         (all.size() > kMaxNames ? ", ..." : "");
}

static void printHeadlines(raw_ostream &os, const PeakMemory &memory,
                           const CombinedFits &fits) {
  SmallVector<Tile> tiles;
  if (fits.first)
    tiles.push_back({"Peak before", formatBytes(fits.first->before.peak)});
  tiles.push_back(
      {fits.first ? "Peak after" : "Peak", formatBytes(memory.getPeak())});
  if (fits.budget) {
    bool missed = memory.getPeak() > *fits.budget;
    tiles.push_back({missed ? "Budget, missed" : "Budget",
                     formatBytes(*fits.budget), missed});
  }
  if (fits.first) {
    tiles.push_back({"Estimated time", formatExtra(fits.timeRatio - 1)});
    tiles.push_back({"Matrix flops", formatExtra(fits.flopsRatio - 1)});
  }
  tiles.push_back({"Target", memory.getMachine().getName().str()});
  printTiles(os, tiles);
  if (std::string note = getShardedNote(memory); !note.empty())
    printElement(os, "p", "The peak is " + note + ".");
}

/// Returns the outline of bars of equal width that end at `duration`.
static std::vector<Series::Point> getOutline(ArrayRef<int64_t> slices,
                                             double duration, Unit unit) {
  std::vector<Series::Point> points;
  auto add = [&](size_t slice, int64_t bytes) {
    points.push_back({duration * static_cast<double>(slice) /
                          static_cast<double>(slices.size()),
                      unit.convert(bytes)});
  };
  int64_t level = 0;
  for (size_t slice = 0; slice <= slices.size(); ++slice) {
    int64_t bytes = slice < slices.size() ? slices[slice] : 0;
    if (bytes == level && slice > 0)
      continue;
    add(slice, level);
    add(slice, level = bytes);
  }
  return points;
}

static void printMemory(raw_ostream &os, const PeakMemory &memory,
                        const CombinedFits &fits) {
  Unit unit(std::max({memory.getPeak(), fits.budget.value_or(0),
                      fits.first ? fits.first->before.peak : 0}));
  Chart chart{"memory",
              fits.first ? "estimated time, % of the run before fitting"
                         : "estimated time, % of the run",
              unit.name.str(),
              {}};
  if (fits.first)
    chart.series.push_back({Shape::Area, "before", "before",
                            getOutline(fits.first->memoryBefore, 100, unit)});
  chart.series.push_back(
      {Shape::Area, "after", fits.first ? "after" : "in use",
       getOutline(sampleMemory(memory), 100 * fits.timeRatio, unit)});
  auto addLevel = [&](StringRef style, StringRef label, int64_t bytes) {
    chart.series.push_back(
        {Shape::Horizontal, style, label.str(), {{0, unit.convert(bytes)}}});
  };
  if (fits.budget)
    addLevel("budget", "budget", *fits.budget);
  addLevel("resident", "arguments, results and constants",
           memory.getResidentBytes());
  printElement(os, "h2", "Memory over the program");
  printChart(os, chart);
}

static void printCurve(raw_ostream &os, const Tradeoff &tradeoff,
                       const CombinedFits &fits) {
  Unit unit(std::max(tradeoff.original.peak, fits.budget.value_or(0)));
  Series time{Shape::Line, "time", "estimated time", {}};
  Series flops{Shape::Line, "flops", "matrix flops", {}};
  // A looser budget's plan may have the lower peak.
  std::vector<Tradeoff::Point> points = tradeoff.points;
  llvm::sort(points, [](const auto &lhs, const auto &rhs) {
    return std::tie(lhs.best.peak, lhs.budget) <
           std::tie(rhs.best.peak, rhs.budget);
  });
  for (const Tradeoff::Point &point : points) {
    double peak = unit.convert(point.best.peak);
    time.points.push_back(
        {peak, 100 * point.best.getExtraTime(tradeoff.original)});
    flops.points.push_back(
        {peak, 100 * point.best.getExtraMatrixFlops(tradeoff.original)});
  }
  Chart chart{
      "tradeoff", ("peak, " + unit.name).str(), "extra work, %", {flops, time}};
  if (fits.budget)
    chart.series.push_back({Shape::Vertical,
                            "budget",
                            "budget",
                            {{unit.convert(*fits.budget), 0}}});
  printElement(os, "h2", "What a lower peak costs");
  printChart(os, chart);
}

static void printBuffersByLine(raw_ostream &os, ArrayRef<LiveBuffer> buffers) {
  struct Group {
    int64_t bytes = 0;
    size_t count = 0;
    std::set<StringRef> origins;
  };
  std::map<std::string, Group> byLine;
  for (const LiveBuffer &buffer : buffers) {
    if (buffer.isResident)
      continue;
    Group &group = byLine[getSourceLine(buffer.loc)];
    group.bytes += buffer.size;
    ++group.count;
    group.origins.insert(buffer.origin);
  }
  std::vector<Row> rows;
  rows.reserve(byLine.size());
  for (const auto &[line, group] : byLine)
    rows.push_back({static_cast<double>(group.bytes),
                    {formatBytes(group.bytes), line,
                     std::to_string(group.count), joinSome(group.origins)}});
  llvm::sort(rows, [](const Row &lhs, const Row &rhs) {
    return std::tie(rhs.weight, lhs.cells) < std::tie(lhs.weight, rhs.cells);
  });
  if (!rows.empty())
    printTable(os, "lines", {"Temporaries", "Source line", "Buffers", "From"},
               rows, formatSize);
}

static void printPeak(raw_ostream &os, const PeakMemory &memory,
                      const PeakExplanation &explanation) {
  printElement(os, "h2", "What holds the peak");
  auto path = llvm::map_to_vector(llvm::reverse(explanation.path),
                                  [](Operation *op) { return describe(op); });
  printElement(os, "p",
               "It falls in " + llvm::join(path, ", run by ") + ": " +
                   describeShares(memory) + ".");
  printBuffersByLine(os, explanation.buffers);

  std::vector<Row> rows;
  rows.reserve(explanation.buffers.size());
  for (const LiveBuffer &buffer : explanation.buffers)
    rows.push_back({static_cast<double>(buffer.size),
                    {formatBytes(buffer.size), getSourceLine(buffer.loc),
                     describeContents(buffer), buffer.reason}});
  printElement(os, "h2", "The buffers at the peak");
  printTable(os, "buffers", {"Size", "Source line", "What", "Why it is alive"},
             rows, formatSize);
}

static void printLoops(raw_ostream &os, ArrayRef<LoopChange> loops) {
  std::vector<Row> rows;
  for (const LoopChange &loop : loops) {
    int64_t saved = std::max<int64_t>(loop.bytesBefore - loop.bytesAfter, 0);
    rows.push_back(
        {static_cast<double>(saved),
         {formatBytes(saved), loop.sourceLine, formatBytes(loop.bytesAfter),
          std::to_string(loop.numLevels)}});
  }
  if (!rows.empty())
    printTable(os, "loops",
               {"Saved", "Loop", "Stacks kept", "Most reruns of a trip"}, rows,
               formatSize);
}

static void printSplits(raw_ostream &os, ArrayRef<SplitChange> splits) {
  std::vector<Row> rows;
  for (auto [split, numLoops] : groupSplits(splits))
    rows.push_back(
        {static_cast<double>(split->bytes),
         {formatBytes(split->bytes), split->sourceLine,
          llvm::to_string(split->type), std::to_string(split->dimension),
          std::to_string(split->getNumChunks()), std::to_string(numLoops)}});
  if (rows.empty())
    return;
  printElement(os, "h2", "What is split");
  printTable(
      os, "splits",
      {"Size", "Source line", "Largest value", "Dimension", "Chunks", "Loops"},
      rows, formatSize);
}

static void printRecomputation(raw_ostream &os, const PeakMemory &memory,
                               const CombinedFits &fits) {
  auto total = static_cast<double>(
      std::max<solver::Cost>(memory.getEntry().measurement.cost, 1));
  auto formatShare = [&](double nanoseconds) {
    return formatv("{0:F2}%", 100 * nanoseconds / total).str();
  };
  std::vector<Row> rows;
  for (const RecomputedLine &line : findRecomputation(memory))
    rows.push_back(
        {line.nanoseconds,
         {formatShare(line.nanoseconds), line.sourceLine,
          std::to_string(line.numInstructions), joinSome(line.ops)}});
  printElement(os, "h2", "What is recomputed");
  if (rows.empty())
    printElement(os, "p", "No instruction is recomputed.");
  else
    printTable(os, "recomputed",
               {"Share of time", "Source line", "Instructions", "Ops"}, rows,
               formatShare);
  printLoops(os, fits.loops);
}

static void printDevice(raw_ostream &os, const PeakMemory &memory,
                        const FitHistory &history) {
  CombinedFits fits(history.getFits(memory));
  std::vector<Tradeoff> tradeoffs = history.getTradeoffs(memory);
  printHeadlines(os, memory, fits);
  printMemory(os, memory, fits);
  if (!tradeoffs.empty())
    printCurve(os, tradeoffs.back(), fits);
  printSplits(os, fits.splits);
  printRecomputation(os, memory, fits);
  printPeak(os, memory, explainPeak(memory));
}

void ebb::writeHTMLReport(raw_ostream &os, ArrayRef<DevicePeak> devices,
                          const FitHistory &history) {
  auto getTitle = [&](const DevicePeak &peak) {
    return "Memory of " +
           (devices.size() > 1
                ? peak.task.describe()
                : describe(peak.memory->getContexts().getEntryBlock()));
  };
  printPage(os, getTitle(devices.front()), [&] {
    for (const DevicePeak &peak : devices) {
      printElement(os, "h1", getTitle(peak));
      printDevice(os, *peak.memory, history);
    }
  });
}
