//===- NameTree.h - Names as a tree, with layers folded ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_NAMETREE_H
#define EBB_LIB_REPORT_NAMETREE_H

#include "Report/Attribution.h"

namespace mlir::ebb {

struct NameTree {
  /// One or more parts of a name, or for a leaf of a name, its source line.
  std::string label;
  bool isLine = false;
  Usage usage;
  /// The largest first.
  std::vector<NameTree> children;
  /// How many repeated layers this stands for, and each of them. Those hold no
  /// `members` in their turn.
  size_t count = 1;
  std::vector<NameTree> members;

  /// The root has no label.
  static NameTree build(ArrayRef<Layer> layers);

  /// Returns about `maxRows` nodes that share no bytes, under their full names,
  /// the largest first. Small ones are left out.
  std::vector<Layer> cut(size_t maxRows) const;
};

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_NAMETREE_H
