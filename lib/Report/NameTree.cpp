//===- NameTree.cpp - Names as a tree, with layers folded -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/NameTree.h"

#include "Formats/LayerNames.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// A layer, with the parts of its name that are still to place.
struct Entry {
  ArrayRef<std::string_view> parts;
  const Layer *layer;
};
using Entries = std::vector<Entry>;
/// By the part that they have just left.
using Siblings = std::map<std::string, Entries>;
} // namespace

/// Numbers also tell apart what is no repetition, such as the members of a
/// tuple, or `Dense_0` and `Dense_1` of an MLP. Those are few, and differ.
static bool areRepeated(const Siblings &siblings) {
  constexpr size_t kMaxUnlike = 4;
  auto getOutline = [](const Entries &entries) {
    std::set<std::string> outline;
    for (auto [parts, layer] : entries) {
      if (!parts.empty())
        outline.emplace(parts.front());
      else
        outline.insert(layer->line.empty()
                           ? std::to_string(layer->usage.getBytes())
                           : layer->line);
    }
    return outline;
  };
  if (siblings.size() == 1 || siblings.size() > kMaxUnlike)
    return siblings.size() > 1;
  // The first and the last layer may lack a part.
  std::set<std::string> all;
  size_t least = SIZE_MAX;
  for (const Entries &entries : llvm::make_second_range(siblings)) {
    std::set<std::string> outline = getOutline(entries);
    least = std::min(least, outline.size());
    all.merge(outline);
  }
  return 3 * least >= 2 * all.size();
}

static void sortChildren(NameTree &tree) {
  auto getKey = [](const NameTree &any) {
    return std::tuple(-any.usage.getBytes(), -any.usage.bytesBefore,
                      -any.usage.getNanoseconds(), StringRef(any.label));
  };
  llvm::sort(tree.children, [&](const NameTree &lhs, const NameTree &rhs) {
    return getKey(lhs) < getKey(rhs);
  });
}

static NameTree buildNode(std::string label, const Entries &entries,
                          bool withMembers, size_t count = 1);

static void addChildren(NameTree &tree, const Siblings &siblings,
                        bool withMembers) {
  if (!areRepeated(siblings)) {
    for (const auto &[part, entries] : siblings)
      tree.children.push_back(buildNode(part, entries, withMembers));
    return;
  }
  std::set<std::string> parts;
  Entries all;
  for (const auto &[part, entries] : siblings) {
    parts.insert(part);
    llvm::append_range(all, entries);
  }
  NameTree &folded = tree.children.emplace_back(
      buildNode(formats::foldNames(parts), all, withMembers, parts.size()));
  if (!withMembers)
    return;
  for (const auto &[part, entries] : siblings)
    folded.members.push_back(buildNode(part, entries, /*withMembers=*/false));
  llvm::sort(folded.members, [](const NameTree &lhs, const NameTree &rhs) {
    return StringRef(lhs.label).compare_numeric(rhs.label) < 0;
  });
}

static NameTree buildNode(std::string label, const Entries &entries,
                          bool withMembers, size_t count) {
  NameTree tree;
  tree.label = std::move(label);
  tree.count = count;
  std::map<std::string, Siblings> byPattern;
  std::map<std::string, Usage> byLine;
  for (auto [parts, layer] : entries) {
    tree.usage += layer->usage;
    if (parts.empty())
      byLine[layer->line] += layer->usage;
    else
      byPattern[formats::getNamePattern(parts.front())]
               [std::string(parts.front())]
                   .push_back({parts.drop_front(), layer});
  }
  for (const Siblings &siblings : llvm::make_second_range(byPattern))
    addChildren(tree, siblings, withMembers);
  for (const auto &[line, usage] : byLine)
    if (!line.empty() || !tree.children.empty() || byLine.size() > 1)
      tree.children.push_back({line, true, usage, {}, 1, {}});
  sortChildren(tree);

  if (tree.label.empty() || count > 1 || tree.children.size() != 1 ||
      tree.children.front().isLine)
    return tree;
  NameTree only = std::move(tree.children.front());
  only.label = tree.label + "/" + only.label;
  return only;
}

NameTree NameTree::build(ArrayRef<Layer> layers) {
  constexpr size_t kMaxDepth = 32;
  auto names = llvm::map_to_vector(
      layers, [](const Layer &any) { return formats::splitName(any.name); });
  Entries entries;
  for (auto [parts, layer] : llvm::zip_equal(names, layers))
    entries.push_back({ArrayRef(parts).take_front(kMaxDepth), &layer});
  return buildNode("", entries, /*withMembers=*/true);
}

std::vector<Layer> NameTree::cut(size_t maxRows) const {
  struct Row {
    const NameTree *node;
    std::string name;
    size_t count;
  };
  int64_t total = usage.getBytes();
  auto open = [&](const Row &row, int64_t leastBytes) {
    std::vector<Row> rows;
    for (const NameTree &child : row.node->children)
      if (!child.isLine && child.usage.getBytes() >= leastBytes)
        rows.push_back({&child,
                        row.name + (row.name.empty() ? "" : "/") + child.label,
                        row.count * child.count});
    return rows;
  };
  std::multimap<int64_t, Row, std::greater<>> pending, done;
  auto add = [](auto &rows, ArrayRef<Row> more) {
    for (const Row &row : more)
      rows.emplace(row.node->usage.getBytes(), row);
  };
  add(pending, open({this, "", 1}, 1));
  while (!pending.empty() && pending.begin()->first >= total / 10) {
    // Rows of about one size, such as Adam's two moments, open together.
    auto end = pending.upper_bound(pending.begin()->first / 10 * 9);
    std::vector<Row> inner, closed;
    for (const auto &[bytes, row] : llvm::make_range(pending.begin(), end)) {
      std::vector<Row> parts = open(row, total / 100);
      int64_t shown = 0;
      for (const Row &part : parts)
        shown += part.node->usage.getBytes();
      if (shown > bytes / 10 * 9)
        llvm::append_range(inner, parts);
      else
        closed.push_back(row);
    }
    auto numOthers = static_cast<size_t>(std::distance(end, pending.end()));
    if (done.size() + numOthers + closed.size() + inner.size() > maxRows)
      break;
    pending.erase(pending.begin(), end);
    add(pending, inner);
    add(done, closed);
  }
  done.merge(pending);
  std::vector<Layer> layers;
  for (const Row &row : llvm::make_second_range(done))
    if (layers.size() < maxRows)
      layers.push_back({row.name, "", row.node->usage, row.count});
  return layers;
}
