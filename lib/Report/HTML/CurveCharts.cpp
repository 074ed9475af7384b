//===- CurveCharts.cpp - Memory over time, stacked by name ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/HTML/CurveCharts.h"

#include "Formats/LayerNames.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::html;
using Shape = Series::Shape;

/// The page's style sheet has this many colours.
static constexpr size_t kMaxBands = 8;

Unit::Unit(int64_t largest) {
  for (StringRef next : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    if (convert(largest) < 2048)
      break;
    bytes *= 1024;
    name = next;
  }
}

std::string ebb::shortenLine(StringRef line) {
  return line.substr(line.starts_with("/") ? line.rfind('/') + 1 : 0).str();
}

CurveCharts::CurveCharts(Findings &findings, const MemoryCurve *before)
    : findings(findings), before(before), after(traceMemory(findings.memory)) {
  chooseBands();
}

void CurveCharts::chooseBands() {
  struct Group {
    std::set<std::string> names;
    double weight = 0;
  };
  std::map<Key, Group> groups;
  for (const MemoryCurve *curve : {after.get(), before}) {
    if (!curve)
      continue;
    // The peak counts as much as all the rest of the run.
    const MemoryCurve::Slice &peak = curve->getPeak();
    auto numSlices = static_cast<double>(curve->slices.size());
    std::vector<double> weights(curve->makers.size());
    for (const MemoryCurve::Slice &slice : curve->slices)
      for (auto [maker, bytes] : slice.temporaries)
        weights[maker] +=
            static_cast<double>(bytes) / (&slice == &peak ? 1 : numSlices);
    double total = llvm::sum_of(weights);
    for (auto [maker, weight] : llvm::zip_equal(curve->makers, weights)) {
      const ModelPlace &place = findings.attribution.getPlace(maker);
      Group &group = groups[{formats::getNamePattern(place.name), place.line}];
      group.names.insert(place.name);
      group.weight += weight / total;
    }
  }
  while (!groups.empty() && bands.size() < kMaxBands) {
    auto heaviest = groups.extract(
        llvm::max_element(groups, [](const auto &lhs, const auto &rhs) {
          return lhs.second.weight < rhs.second.weight;
        }));
    const std::set<std::string> &names = heaviest.mapped().names;
    bands.push_back(
        {heaviest.key(),
         formats::withCount(formats::foldNames(names), names.size())});
  }
  // The legend gives a line only where it takes that to tell bands apart.
  for (Band &band : bands) {
    auto isAlike = [&](const Band &any) {
      return any.key.first == band.key.first;
    };
    std::string line = shortenLine(band.key.second);
    if (band.label.empty())
      band.label = line.empty() ? "no name" : line;
    else if (llvm::count_if(bands, isAlike) > 1 && !line.empty())
      band.label += ", " + line;
  }
}

size_t CurveCharts::findBand(const ModelPlace &place) const {
  Key key = {formats::getNamePattern(place.name), place.line};
  return llvm::find_if(bands, [&](const Band &any) { return any.key == key; }) -
         bands.begin();
}

static std::string getBandStyle(size_t band, size_t numBands) {
  return band < numBands ? "c" + std::to_string(band) : "rest";
}

std::string CurveCharts::getStyle(const ModelPlace &place) const {
  return getBandStyle(findBand(place), bands.size());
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

/// Adds a strip that covers, of each slice, the share that `getShare` gives.
static void
addStrip(Chart &chart, StringRef style, StringRef label,
         const MemoryCurve &curve, double duration,
         function_ref<double(const MemoryCurve::Slice &)> getShare) {
  double width = duration / static_cast<double>(curve.slices.size());
  std::vector<Series::Point> points;
  for (auto [index, slice] : llvm::enumerate(curve.slices)) {
    double start = width * static_cast<double>(index), share = getShare(slice);
    if (share < 0.01)
      continue;
    if (points.empty() || points.back().x < start - width / 100)
      points.insert(points.end(), 2, {start, 0});
    points.back().x = start + share * width;
  }
  if (!points.empty())
    chart.series.push_back({Shape::Strip, style.str(), label.str(), points});
}

void CurveCharts::addPhases(Chart &chart, const MemoryCurve &curve,
                            double duration) const {
  static constexpr StringLiteral kStyles[] = {"forward", "backward", "again"};
  for (size_t phase : llvm::seq(std::size(kStyles)))
    addStrip(chart, kStyles[phase], kPhaseNames[phase], curve, duration,
             [&](const MemoryCurve::Slice &slice) {
               return slice.running.loc &&
                      findings.attribution.getPlace(slice.running).phase ==
                          static_cast<Phase>(phase);
             });
}

Chart CurveCharts::draw(const MemoryCurve &curve, StringRef name,
                        double duration, Unit unit) const {
  auto bandOf = llvm::map_to_vector(curve.makers, [&](Origin maker) {
    return findBand(findings.attribution.getPlace(maker));
  });
  // The top of the residents, of each band, and of the rest, by slice.
  std::vector<std::vector<int64_t>> tops(bands.size() + 2);
  for (const MemoryCurve::Slice &slice : curve.slices) {
    std::vector<int64_t> sizes(bands.size() + 1);
    for (auto [maker, bytes] : slice.temporaries)
      sizes[bandOf[maker]] += bytes;
    int64_t level = curve.residentBytes;
    for (auto [top, size] : llvm::zip_first(llvm::drop_end(tops), sizes)) {
      top.push_back(std::min(level, slice.bytes));
      level += size;
    }
    tops.back().push_back(slice.bytes);
  }

  Chart chart{"memory",
              before ? "estimated time, % of the run before fitting"
                     : "estimated time, % of the run",
              unit.name.str(),
              {}};
  // An empty band is still in the legend, which also serves the other chart.
  for (size_t band : llvm::reverse(llvm::seq(bands.size() + 1)))
    if (band < bands.size() || band == kMaxBands)
      chart.series.push_back(
          {Shape::Band, getBandStyle(band, bands.size()),
           band < bands.size() ? bands[band].label : "others",
           getOutline(tops[band + 1], duration, unit)});
  chart.series.push_back({Shape::Band, "resident",
                          "arguments, results and constants",
                          getOutline(tops.front(), duration, unit)});
  chart.series.push_back({Shape::Area, name.str(), "in use",
                          getOutline(tops.back(), duration, unit),
                          /*isInLegend=*/false});
  addPhases(chart, curve, duration);
  return chart;
}

void CurveCharts::printHost(raw_ostream &os, double duration,
                            double longest) const {
  auto bytes = llvm::map_to_vector(after->slices,
                                   std::mem_fn(&MemoryCurve::Slice::hostBytes));
  int64_t peak = *llvm::max_element(bytes);
  if (peak == 0)
    return;
  Unit unit(peak);
  Chart chart{"copied",
              "estimated time, as above",
              unit.name.str(),
              {{Shape::Area, "host", "in host memory",
                getOutline(bytes, duration, unit)}},
              {longest, 0},
              /*height=*/150};
  addStrip(chart, "wait", "the device waits for a copy", *after, duration,
           std::mem_fn(&MemoryCurve::Slice::waiting));
  printElement(os, "h3", "On the host");
  printChart(os, chart);
}

void CurveCharts::print(raw_ostream &os, std::optional<int64_t> budget,
                        double timeRatio) const {
  double duration = 100 * timeRatio, longest = std::max(duration, 100.0);
  auto addLevel = [](Chart &chart, StringRef style, StringRef label,
                     double level) {
    chart.series.push_back(
        {Shape::Horizontal, style.str(), label.str(), {{0, level}}});
  };
  int64_t highest = std::max(
      {after->getPeak().bytes, findings.peakBytes, budget.value_or(0)});
  double height = 270;
  if (before) {
    int64_t highestBefore = std::max(before->getPeak().bytes, highest);
    // On one scale the charts compare at a glance, unless one would be flat.
    bool sharesScale = highestBefore / 3 <= highest;
    highest = sharesScale ? highestBefore : highest;
    Unit unit(highestBefore);
    Chart chart = draw(*before, "before", 100, unit);
    if (budget)
      addLevel(chart, "budget", "budget", unit.convert(*budget));
    for (Series &series : chart.series)
      series.isInLegend = false;
    chart.xTitle = "estimated time, %";
    chart.corner = {longest, unit.convert(highestBefore)};
    chart.height = height = 220;
    printElement(os, "h3", "Before");
    printChart(os, chart);
    printElement(os, "h3", sharesScale ? "After" : "After, on a finer scale");
  }
  Unit unit(highest);
  Chart chart = draw(*after, "after", duration, unit);
  if (findings.measured)
    addLevel(chart, "measured", "XLA's peak", unit.convert(findings.peakBytes));
  if (budget)
    addLevel(chart, "budget", "budget", unit.convert(*budget));
  chart.corner = {longest, unit.convert(highest)};
  chart.height = height;
  printChart(os, chart);
  printHost(os, duration, longest);
}
