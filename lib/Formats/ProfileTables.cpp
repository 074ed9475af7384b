//===- ProfileTables.cpp - A profile, for people --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Formats/ProfileTables.h"

#include "Formats/LayerNames.h"
#include "Formats/Transfers.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

using namespace mlir::ebb;
using namespace mlir::ebb::formats;

static std::string printFixed(double value, int decimals) {
  std::ostringstream os;
  os << std::fixed << std::setprecision(decimals) << value;
  return os.str();
}

/// Returns three digits and one of `units`, each a thousand of the one before.
static std::string printScaled(double value,
                               std::initializer_list<const char *> units) {
  const auto *unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit)
    value /= 1000;
  if (unit == units.begin() || value >= 99.95)
    return printFixed(value, 0) + *unit;
  return printFixed(value, value >= 9.995 ? 1 : 2) + *unit;
}

static std::string printTime(int64_t nanoseconds) {
  return printScaled(static_cast<double>(nanoseconds),
                     {" ns", " us", " ms", " s"});
}

static std::string printAmount(double amount) {
  return amount > 0 ? printScaled(amount, {"", "k", "M", "G", "T", "P"}) : "-";
}

static std::string printShare(int64_t part, int64_t whole) {
  double share = static_cast<double>(part) /
                 static_cast<double>(std::max<int64_t>(whole, 1));
  return printFixed(100 * share, 1) + "%";
}

namespace {
/// Rows are ranked by self time, which is their first column. The last column
/// is text, and the others are figures.
class Table {
public:
  using Cells = std::vector<std::string>;

  explicit Table(Cells header) : header(std::move(header)) {}

  void add(int64_t self, Cells cells) { rows.emplace(self, std::move(cells)); }
  std::string print(int64_t whole, size_t maxRows) const;

private:
  Cells header;
  std::multimap<int64_t, Cells, std::greater<>> rows;
};
} // namespace

static std::string align(const std::vector<Table::Cells> &lines) {
  std::vector<size_t> widths(lines[0].size() - 1);
  for (const Table::Cells &line : lines)
    for (size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], line[i].size());

  std::string text = "\n";
  for (const Table::Cells &line : lines) {
    for (size_t i = 0; i < widths.size(); ++i)
      text.append(widths[i] - line[i].size(), ' ').append(line[i] + "  ");
    text += line.back() + '\n';
  }
  return text;
}

std::string Table::print(int64_t whole, size_t maxRows) const {
  if (rows.empty())
    return {};
  std::vector<Cells> lines = {{"share", "self"}};
  lines[0].insert(lines[0].end(), header.begin(), header.end());
  auto addLine = [&](int64_t self, const Cells &cells) {
    lines.push_back({printShare(self, whole), printTime(self)});
    lines.back().insert(lines.back().end(), cells.begin(), cells.end());
  };
  int64_t rest = 0;
  for (const auto &[self, cells] : rows) {
    if (lines.size() <= maxRows)
      addLine(self, cells);
    else
      rest += self;
  }
  if (rows.size() > maxRows) {
    Cells cells(header.size());
    cells.back() = "(" + std::to_string(rows.size() - maxRows) + " more)";
    addLine(rest, cells);
  }

  return align(lines);
}

static std::string describe(const Site &site) {
  std::string text = site.name;
  if (!site.detail.empty())
    text += " " + site.detail;
  if (!site.scope.empty())
    text += " in " + site.scope;
  if (!site.line.empty())
    text += " at " + site.line;
  return site.isRecomputed ? "[recomputed] " + text : text;
}

/// Folds repeated layers, and gives each name its costliest line.
static Table tabulateNames(const Profile &profile) {
  struct Group {
    std::set<std::string> names;
    std::map<std::string, int64_t> byPhase, byLine;
    int64_t self = 0;
  };
  std::map<std::string, Group> groups;
  for (const auto &[site, timing] : profile.entries) {
    Group &group = groups[getNamePattern(site.scope)];
    group.names.insert(site.scope);
    group.byPhase[site.isRecomputed ? "recomputed" : site.phase] += timing.self;
    group.byLine[site.line] += timing.self;
    group.self += timing.self;
  }
  Table::Cells phases = {"forward", "backward", "recomputed"}, header = phases;
  header.emplace_back("name");
  Table table(header);
  if (groups.size() == groups.count(""))
    return table;
  for (auto &[pattern, group] : groups) {
    Table::Cells cells;
    for (const std::string &phase : phases)
      cells.push_back(group.byPhase[phase] ? printTime(group.byPhase[phase])
                                           : "-");
    const std::string &line =
        std::max_element(group.byLine.begin(), group.byLine.end(),
                         [](const auto &lhs, const auto &rhs) {
                           return lhs.second < rhs.second;
                         })
            ->first;
    cells.push_back(pattern.empty() ? "(no name)"
                                    : withCount(foldNames(group.names),
                                                group.names.size()) +
                                          (line.empty() ? "" : " at ") + line);
    table.add(group.self, std::move(cells));
  }
  return table;
}

std::string formats::printTables(const Profile &profile, size_t maxRows) {
  struct Sum {
    int64_t self = 0, recomputed = 0, count = 0;
  };
  Table instructions({"total", "count", "least", "most", "cycles", "flop/s",
                      "B/s", "instruction"});
  Table computations(
      {"total", "count", "least", "most", "cycles", "computation"});
  std::map<std::string, Sum> sums;
  Sum all;
  for (const auto &[site, timing] : profile.entries) {
    Table::Cells cells = {printTime(timing.total), std::to_string(timing.count),
                          printTime(timing.least), printTime(timing.most),
                          printAmount(profile.getCycles(timing))};
    if (!site.isComputation)
      for (int64_t amount : {site.flops, site.bytes})
        cells.push_back(printAmount(timing.getRate(amount)));
    cells.push_back(describe(site));
    (site.isComputation ? computations : instructions)
        .add(timing.self, std::move(cells));
    for (Sum *sum : {&all, &sums[site.line]}) {
      sum->self += timing.self;
      sum->recomputed += site.isRecomputed ? timing.self : 0;
      sum->count += timing.count;
    }
  }
  Table lines({"recomputed", "count", "source line"});
  for (const auto &[line, sum] : sums)
    lines.add(sum.self,
              {sum.recomputed ? printTime(sum.recomputed) : "-",
               std::to_string(sum.count), line.empty() ? "(unknown)" : line});

  std::string text =
      "profile: " + printTime(all.self) + " on " + profile.device;
  if (all.recomputed)
    text += ", of which " + printTime(all.recomputed) + " (" +
            printShare(all.recomputed, all.self) + ") is recomputation";
  text += '\n';
  Table names = tabulateNames(profile);
  for (Table *table : {&instructions, &computations, &lines, &names})
    text += table->print(all.self, maxRows);
  return text;
}

std::string formats::printTable(const std::vector<Link> &links) {
  std::vector<Table::Cells> lines = {
      {"transfers", "bytes", "time", "B/s", "link"}};
  for (const Link &link : links)
    lines.push_back({std::to_string(link.count), std::to_string(link.bytes),
                     printTime(link.nanoseconds),
                     printAmount(link.getBytesPerSecond()),
                     link.source + " -> " + link.destination});
  return links.empty() ? "" : align(lines);
}
