//===- MinCut.cpp - The cheapest cut of a graph ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/MinCut.h"

#include <algorithm>

using namespace mlir::ebb::solver;

static constexpr size_t kUnreached = ~size_t(0);

size_t MinCut::addVertex() {
  outgoing.emplace_back();
  return outgoing.size() - 1;
}

void MinCut::addEdge(size_t from, size_t to, double capacity) {
  outgoing[from].push_back(edges.size());
  edges.push_back({to, capacity});
  outgoing[to].push_back(edges.size());
  edges.push_back({from, 0});
}

bool MinCut::findDistances() {
  distances.assign(outgoing.size(), kUnreached);
  distances[kSink] = 0;
  std::vector<size_t> queue = {kSink};
  for (size_t next = 0; next < queue.size(); ++next) {
    for (size_t index : outgoing[queue[next]]) {
      size_t from = edges[index].to;
      if (edges[index ^ 1].room > 0 && distances[from] == kUnreached) {
        distances[from] = distances[queue[next]] + 1;
        queue.push_back(from);
      }
    }
  }
  return distances[kSource] != kUnreached;
}

bool MinCut::augment() {
  std::vector<size_t> path;
  size_t vertex = kSource;
  while (vertex != kSink) {
    if (nextEdges[vertex] == outgoing[vertex].size()) {
      if (path.empty())
        return false;
      // A dead end: step back, and never take that edge again.
      vertex = edges[path.back() ^ 1].to;
      path.pop_back();
      ++nextEdges[vertex];
      continue;
    }
    size_t index = outgoing[vertex][nextEdges[vertex]];
    if (edges[index].room > 0 &&
        distances[edges[index].to] == distances[vertex] - 1) {
      path.push_back(index);
      vertex = edges[index].to;
    } else {
      ++nextEdges[vertex];
    }
  }
  double flow = kUncuttable;
  for (size_t index : path)
    flow = std::min(flow, edges[index].room);
  for (size_t index : path) {
    edges[index].room -= flow;
    edges[index ^ 1].room += flow;
  }
  return true;
}

std::vector<bool> MinCut::solve() {
  while (findDistances()) {
    nextEdges.assign(outgoing.size(), 0);
    while (augment()) {
    }
  }
  std::vector<bool> reachesSink;
  reachesSink.reserve(distances.size());
  for (size_t distance : distances)
    reachesSink.push_back(distance != kUnreached);
  return reachesSink;
}
