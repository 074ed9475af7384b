//===- MinCut.h - The cheapest cut of a graph -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_MINCUT_H
#define EBB_LIB_SOLVER_MINCUT_H

#include <cstddef>
#include <limits>
#include <vector>

namespace mlir::ebb::solver {

/// Finds a minimum cut by Dinic's algorithm.
class MinCut {
public:
  static constexpr size_t kSource = 0, kSink = 1;
  static constexpr double kUncuttable = std::numeric_limits<double>::infinity();

  size_t addVertex();
  void addEdge(size_t from, size_t to, double capacity);

  /// Returns, for each vertex, whether it is on the sink's side. Of equal cuts,
  /// this is the one nearest the sink. Some finite cut must exist.
  std::vector<bool> solve();

private:
  struct Edge {
    size_t to;
    double room;
  };

  /// Numbers the vertices by their distance to the sink along edges with room.
  /// Returns whether the source has one.
  bool findDistances();
  /// Sends flow along one shortest path. Returns whether there was one.
  bool augment();

  /// An edge's reverse is at its index with the lowest bit flipped.
  std::vector<Edge> edges;
  std::vector<std::vector<size_t>> outgoing{2};
  std::vector<size_t> distances, nextEdges;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_MINCUT_H
