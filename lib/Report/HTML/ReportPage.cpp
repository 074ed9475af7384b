//===- ReportPage.cpp - The report as a web page --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/HTML/ReportPage.h"

#include "Analysis/Describe.h"
#include "Formats/LayerNames.h"
#include "Model/Sizes.h"
#include "Report/FitReport.h"
#include "Report/HTML/CurveCharts.h"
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
} // namespace

static std::string joinSome(const std::set<StringRef> &names) {
  constexpr size_t kMaxNames = 4;
  SmallVector<StringRef> all(names.begin(), names.end());
  return llvm::join(ArrayRef(all).take_front(kMaxNames), ", ") +
         (all.size() > kMaxNames ? ", ..." : "");
}

/// Leaves a cell empty rather than fill a table with zeros.
static std::string formatCell(int64_t bytes) {
  return bytes ? formatSignedBytes(bytes) : "";
}

static std::optional<int64_t> getBudget(const Findings &findings,
                                        const CombinedFits &fits) {
  return findings.measured ? findings.measured->budgetBytes : fits.budget;
}

static void printHeadlines(raw_ostream &os, const Findings &findings,
                           const CombinedFits &fits) {
  const PeakMemory &memory = findings.memory;
  SmallVector<Tile> tiles;
  const Measured *measured = findings.measured;
  if (fits.first && measured && measured->peakBytesBefore)
    tiles.push_back({"Peak before", formatBytes(*measured->peakBytesBefore)});
  else if (fits.first)
    tiles.push_back({measured ? "Peak before, by ebb's model" : "Peak before",
                     formatBytes(fits.first->before.peak)});
  tiles.push_back(
      {fits.first ? "Peak after" : "Peak", formatBytes(findings.peakBytes)});
  if (std::optional<int64_t> budget = getBudget(findings, fits)) {
    bool missed = findings.peakBytes > *budget;
    tiles.push_back(
        {missed ? "Budget, missed" : "Budget", formatBytes(*budget), missed});
  }
  if (int64_t host = memory.getHostPeak())
    tiles.push_back({"On the host", formatBytes(host)});
  if (fits.first) {
    tiles.push_back({"Estimated time", formatExtra(fits.timeRatio - 1)});
    tiles.push_back({"Matrix flops", formatExtra(fits.flopsRatio - 1)});
  }
  if (!findings.measured)
    tiles.push_back({"Target", memory.getMachine().getName().str()});
  printTiles(os, tiles);
  if (std::string note = getShardedNote(memory); !note.empty())
    printElement(os, "p", "The peak is " + note + ".");
}

static void printAdvice(raw_ostream &os, const Findings &findings) {
  std::vector<std::string> items;
  items.reserve(findings.advice.size());
  for (const Advice &advice : findings.advice)
    items.push_back(advice.text);
  if (findings.measured && findings.measured->advice)
    items = *findings.measured->advice;
  if (items.empty())
    return;
  printElement(os, "h2", "What would help");
  printList(os, "advice", items);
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

/// Returns the phases of a gradient that hold any memory.
static SmallVector<size_t> getPhases(const Usage &total) {
  SmallVector<size_t> phases;
  for (size_t phase : llvm::seq(kNumPhases - 1))
    if (total.bytes[phase] > 0)
      phases.push_back(phase);
  return phases;
}

static constexpr StringLiteral kPhaseTitles[] = {"Forward", "Backward",
                                                 "Recomputed"};

static void printNames(raw_ostream &os, const Findings &findings,
                       const CurveCharts &charts) {
  SmallVector<size_t> phases = getPhases(findings.attribution.getTotal());
  SmallVector<StringRef> header = {"Temporaries", "Name", "Source line"};
  for (size_t phase : phases)
    header.push_back(kPhaseTitles[phase]);
  std::vector<Row> rows;
  for (const Layer &layer : findings.attribution.foldByBytes()) {
    int64_t bytes = layer.usage.getBytes();
    rows.push_back(
        {static_cast<double>(bytes),
         {formatBytes(bytes), layer.getLabel(), shortenLine(layer.line)},
         charts.getStyle(findPlace(layer.usage.largest->maker))});
    for (size_t phase : phases)
      rows.back().cells.push_back(formatCell(layer.usage.bytes[phase]));
  }
  if (!rows.empty())
    printTable(os, "names", header, rows, formatAmount);
}

namespace {
/// Turns trees of names into the rows of one table.
class TreeWriter {
public:
  TreeWriter(const Findings &findings, const CombinedFits &fits)
      : findings(findings), total(findings.attribution.getTotal()),
        phases(getPhases(total)), hasBefore(fits.first.has_value()) {}

  void print(raw_ostream &os) const;

private:
  Branch makeRow(std::string label, const Usage &usage) const;
  Branch makeRow(std::string label, int64_t bytes) const;
  /// `whole` is the usage of the root.
  Branch convert(const NameTree &tree, const Usage &whole) const;
  std::vector<Branch> convert(ArrayRef<NameTree> trees,
                              const Usage &whole) const;

  const Findings &findings;
  Usage total;
  SmallVector<size_t> phases;
  bool hasBefore;
};
} // namespace

static double getShare(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

static double getShare(int64_t part, int64_t whole) {
  return getShare(static_cast<double>(part), static_cast<double>(whole));
}

Branch TreeWriter::makeRow(std::string label, const Usage &usage) const {
  Branch row{std::move(label),
             "",
             getShare(usage.getBytes(), findings.peakBytes),
             {formatCell(usage.getBytes())}};
  for (size_t phase : phases)
    row.cells.push_back(formatCell(usage.bytes[phase]));
  if (hasBefore)
    row.cells.push_back(formatCell(usage.bytesBefore));
  double time = getShare(usage.getNanoseconds(), total.getNanoseconds());
  row.cells.push_back(time > 0 ? formatv("{0:P1}", time).str() : "");
  return row;
}

Branch TreeWriter::makeRow(std::string label, int64_t bytes) const {
  Usage usage;
  usage.bytes.back() = bytes;
  return makeRow(std::move(label), usage);
}

std::vector<Branch> TreeWriter::convert(ArrayRef<NameTree> trees,
                                        const Usage &whole) const {
  // This bounds the size of the page, however many names there are.
  constexpr double kLeastShare = 1.0 / 500;
  std::vector<Branch> rows;
  Usage rest;
  size_t numLeft = 0;
  for (const NameTree &tree : trees) {
    const Usage &usage = tree.usage;
    if (std::max({getShare(usage.getBytes(), whole.getBytes()),
                  getShare(usage.bytesBefore, whole.bytesBefore),
                  getShare(usage.getNanoseconds(), whole.getNanoseconds())}) >=
        kLeastShare) {
      rows.push_back(convert(tree, whole));
      continue;
    }
    rest += usage;
    numLeft +=
        usage.getBytes() + usage.bytesBefore > 0 || usage.getNanoseconds() > 0;
  }
  if (numLeft > 0 && !rows.empty()) {
    rows.push_back(makeRow("", rest));
    rows.back().note = formatv("{0} smaller", numLeft);
  }
  return rows;
}

Branch TreeWriter::convert(const NameTree &tree, const Usage &whole) const {
  Branch row = makeRow(formats::withCount(tree.label, tree.count), tree.usage);
  if (tree.isLine) {
    row.label = "";
    row.note = tree.label.empty() ? "itself" : shortenLine(tree.label);
  }
  if (tree.children.size() == 1 && tree.children.front().isLine)
    row.note = shortenLine(tree.children.front().label);
  else
    row.children = convert(tree.children, whole);
  if (std::vector<Branch> members = convert(tree.members, whole);
      !members.empty())
    row.children.push_back(
        {"",
         formatv("the same, for each of the {0}", tree.count),
         0,
         {},
         std::move(members)});
  // The way to the cause is open from the start.
  row.isOpen = 2 * tree.usage.getBytes() > findings.peakBytes;
  return row;
}

void TreeWriter::print(raw_ostream &os) const {
  std::vector<Branch> roots;
  auto addTree = [&](StringRef label, const NameTree &tree) {
    Branch &root = roots.emplace_back(makeRow(label.str(), tree.usage));
    root.children = convert(tree.children, tree.usage);
    root.isOpen = true;
  };
  addTree("Temporaries", NameTree::build(findings.attribution.getLayers()));
  addTree("Arguments", findings.argumentTree);
  std::string unmodelled = findings.describeUnmodelled().str();
  unmodelled.front() = llvm::toUpper(unmodelled.front());
  for (const auto &[label, bytes] :
       {std::pair<std::string, int64_t>("Results", findings.resultBytes),
        {"Constants", findings.constantBytes},
        {unmodelled, findings.unmodelledBytes}})
    if (bytes != 0)
      roots.push_back(makeRow(label, bytes));
  roots.push_back(makeRow("Peak", findings.peakBytes));

  SmallVector<StringRef> header = {"At the peak"};
  for (size_t phase : phases)
    header.push_back(kPhaseTitles[phase]);
  if (hasBefore)
    header.push_back("Before");
  header.push_back("Time");
  printTree(os, "layers", header, roots);
}

static void printPeak(raw_ostream &os, const Findings &findings,
                      const CombinedFits &fits, const CurveCharts &charts) {
  printElement(os, "h2", "What holds the peak");
  SmallVector<std::string> path;
  for (Operation *op : llvm::reverse(findings.explanation.path)) {
    ModelPlace place = findPlace({op->getLoc()});
    path.push_back(
        op->getName().stripDialect().str() +
        (place.name.empty() ? "" : " of " + place.name) +
        (place.line.empty() ? "" : " at " + shortenLine(place.line)));
  }
  printElement(os, "p", "It falls in " + llvm::join(path, ", run by ") + ".");
  printNames(os, findings, charts);
  printElement(os, "h2", "Layer by layer");
  TreeWriter(findings, fits).print(os);
}

static void printBuffers(raw_ostream &os, ArrayRef<LiveBuffer> buffers) {
  std::vector<Row> rows;
  rows.reserve(buffers.size());
  for (const LiveBuffer &buffer : buffers)
    rows.push_back(
        {static_cast<double>(buffer.size),
         {formatBytes(buffer.size), shortenLine(getSourceLine(buffer.loc)),
          describeContents(buffer), buffer.reason}});
  printElement(os, "h2", "The buffers at the peak");
  printTable(os, "buffers", {"Size", "Source line", "What", "Why it is alive"},
             rows, formatAmount);
}

static std::string getName(LocationAttr loc) {
  return loc ? findPlace({loc}).name : "";
}

static void printLoops(raw_ostream &os, ArrayRef<LoopChange> loops) {
  std::vector<Row> rows;
  for (const LoopChange &loop : loops) {
    int64_t saved = std::max<int64_t>(loop.bytesBefore - loop.bytesAfter, 0);
    rows.push_back(
        {static_cast<double>(saved),
         {formatBytes(saved), getName(loop.loc), shortenLine(loop.sourceLine),
          formatBytes(loop.bytesAfter), std::to_string(loop.numLevels)}});
  }
  if (!rows.empty())
    printTable(
        os, "loops",
        {"Saved", "Name", "Loop", "Stacks kept", "Most reruns of a trip"}, rows,
        formatAmount);
}

static void printSplits(raw_ostream &os, ArrayRef<SplitChange> splits) {
  std::vector<Row> rows;
  for (auto [split, numLoops] : groupSplits(splits))
    rows.push_back(
        {static_cast<double>(split->bytes),
         {formatBytes(split->bytes), getName(split->loc),
          shortenLine(split->sourceLine), llvm::to_string(split->type),
          std::to_string(split->dimension),
          std::to_string(split->getNumChunks()), std::to_string(numLoops)}});
  if (rows.empty())
    return;
  printElement(os, "h2", "What is split");
  printTable(os, "splits",
             {"Size", "Name", "Source line", "Largest value", "Dimension",
              "Chunks", "Loops"},
             rows, formatAmount);
}

static auto getShareFormatter(const Attribution &attribution) {
  return [total = attribution.getTotal().getNanoseconds()](double nanoseconds) {
    return formatv("{0:P2}", getShare(nanoseconds, total)).str();
  };
}

static void printRecomputation(raw_ostream &os, const Attribution &attribution,
                               const CombinedFits &fits) {
  auto formatShare = getShareFormatter(attribution);
  auto getTime = [](const Usage &usage) {
    return usage.nanoseconds[llvm::to_underlying(Phase::Recomputed)];
  };
  std::vector<Row> rows;
  for (const Layer &layer : attribution.fold(getTime))
    rows.push_back(
        {getTime(layer.usage),
         {formatShare(getTime(layer.usage)), layer.getLabel(),
          shortenLine(layer.line), std::to_string(layer.usage.numRecomputed),
          joinSome(layer.usage.recomputedOps)}});
  if (rows.empty() && !fits.first)
    return;
  printElement(os, "h2", "What is recomputed");
  if (rows.empty())
    printElement(os, "p", "No instruction is recomputed.");
  else
    printTable(os, "recomputed",
               {"Share of time", "Name", "Source line", "Instructions", "Ops"},
               rows, formatShare);
  printLoops(os, fits.loops);
}

static void printCopies(raw_ostream &os, const Attribution &attribution) {
  auto formatShare = getShareFormatter(attribution);
  std::vector<Row> rows;
  for (const Layer &layer : attribution.foldByCopies()) {
    const Usage &usage = layer.usage;
    double bytes = usage.offloadedBytes + usage.fetchedBytes;
    rows.push_back(
        {bytes,
         {formatAmount(bytes), layer.getLabel(), shortenLine(layer.line),
          formatAmount(usage.offloadedBytes), formatAmount(usage.fetchedBytes),
          formatShare(usage.waitNanoseconds)}});
  }
  if (rows.empty())
    return;
  printElement(os, "h2", "What is offloaded");
  printElement(os, "p",
               "For " + formatShare(attribution.getTotal().waitNanoseconds) +
                   " of the estimated time, the device waits for copies that "
                   "no work hides.");
  printTable(os, "copies",
             {"Copied", "Name", "Source line", "To the host", "To the device",
              "Not hidden"},
             rows, formatAmount);
}

static void printDevice(raw_ostream &os, Findings &findings,
                        const FitHistory &history) {
  CombinedFits fits(history.getFits(findings.memory));
  std::vector<Tradeoff> tradeoffs = history.getTradeoffs(findings.memory);
  const MemoryCurve *before =
      fits.first ? fits.first->memoryBefore.get() : nullptr;
  if (before)
    findings.attribution.addBefore(*before);
  CurveCharts charts(findings, before);

  printHeadlines(os, findings, fits);
  printElement(os, "h2", "Memory over the program");
  charts.print(os, getBudget(findings, fits), fits.timeRatio);
  printPeak(os, findings, fits, charts);
  if (!tradeoffs.empty())
    printCurve(os, tradeoffs.back(), fits);
  printSplits(os, fits.splits);
  printRecomputation(os, findings.attribution, fits);
  printCopies(os, findings.attribution);
  printBuffers(os, findings.explanation.buffers);
  printAdvice(os, findings);
}

void ebb::writeHTMLReport(raw_ostream &os, ArrayRef<DevicePeak> devices,
                          std::deque<Findings> &findings,
                          const FitHistory &history) {
  auto getTitle = [&](const DevicePeak &peak) {
    const Measured *measured = findings.front().measured;
    if (measured && !measured->title.empty() && devices.size() == 1)
      return "Memory of " + measured->title;
    return "Memory of " +
           (devices.size() > 1
                ? peak.task.describe()
                : describe(peak.memory->getContexts().getEntryBlock()));
  };
  printPage(os, getTitle(devices.front()), [&] {
    for (auto [peak, found] : llvm::zip_equal(devices, findings)) {
      printElement(os, "h1", getTitle(peak));
      printDevice(os, found, history);
    }
  });
}
