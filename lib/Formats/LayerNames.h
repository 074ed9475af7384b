//===- LayerNames.h - Folds the names of repeated layers --------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FORMATS_LAYERNAMES_H
#define EBB_LIB_FORMATS_LAYERNAMES_H

// A name is a path such as `blocks/3/attention`. Layers that are repeated have
// names that differ only in the numbers at the ends of their parts.

#include <algorithm>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace mlir::ebb::formats {

inline std::vector<std::string_view> splitName(std::string_view name) {
  std::vector<std::string_view> parts;
  while (!name.empty()) {
    parts.push_back(name.substr(0, name.find('/')));
    name.remove_prefix(std::min(parts.back().size() + 1, name.size()));
  }
  return parts;
}

inline std::string_view dropNumber(std::string_view part) {
  // A `*` stands for numbers that are folded already.
  return part.substr(0, part.find_last_not_of("0123456789*") + 1);
}

/// Returns what the names of repeated layers share. Keras calls them `dense`,
/// `dense_1` and so on, so the separator goes with the number.
inline std::string getNamePattern(std::string_view name) {
  std::string pattern;
  for (std::string_view part : splitName(name)) {
    part = dropNumber(part);
    pattern.append(part.substr(0, part.find_last_not_of("_-.") + 1)) += '/';
  }
  return pattern;
}

/// Takes names of one pattern, and puts a `*` where they differ.
inline std::string foldNames(const std::set<std::string> &names) {
  std::vector<std::string_view> shared = splitName(*names.begin());
  std::vector<bool> differs(shared.size());
  for (const std::string &name : names) {
    std::vector<std::string_view> parts = splitName(name);
    for (size_t i = 0; i < shared.size(); ++i) {
      differs[i] = differs[i] || parts[i] != shared[i];
      if (differs[i])
        shared[i] = std::min(dropNumber(shared[i]), dropNumber(parts[i]));
    }
  }
  std::string folded;
  for (size_t i = 0; i < shared.size(); ++i)
    folded.append(i ? "/" : "").append(shared[i]).append(differs[i] ? "*" : "");
  return folded;
}

/// Returns "NAME × COUNT", or only the name of a single layer.
inline std::string withCount(const std::string &name, size_t count) {
  return count > 1 ? name + " × " + std::to_string(count) : name;
}

} // namespace mlir::ebb::formats

#endif // EBB_LIB_FORMATS_LAYERNAMES_H
