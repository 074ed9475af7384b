//===- GreedyOrder.cpp - A quick order for little memory ------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/GreedyOrder.h"

#include "Solver/PlanCheck.h"
#include "llvm/ADT/STLExtras.h"

#include <queue>
#include <tuple>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

namespace {
class ListScheduler {
public:
  explicit ListScheduler(const Problem &problem);
  Plan run();

private:
  void postponeProducers();
  /// The bytes that stay taken if `node` runs now.
  Bytes getGrowth(NodeId node) const;
  void enqueue(NodeId node);
  void retire(NodeId node);

  const Problem &problem;
  std::vector<llvm::SmallVector<NodeId, 2>> successors, readers;
  /// Per node, the predecessors that have yet to run.
  std::vector<size_t> waitingFor;
  /// Per value, the readers that have yet to run. An output has one more.
  std::vector<size_t> unread;
  /// Per node, the listed position at which it is wanted.
  std::vector<NodeId> due;
  std::vector<bool> done;
  /// Growth that is not worth waiting for, such as a step count's: all the
  /// weight updates may hang on it.
  Bytes negligible = 0;

  /// Whether the node takes memory, when it is due, and the node.
  using Entry = std::tuple<bool, NodeId, NodeId>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
};
} // namespace

ListScheduler::ListScheduler(const Problem &problem)
    : problem(problem), successors(problem.nodes.size()),
      readers(problem.values.size()), waitingFor(problem.nodes.size()),
      unread(problem.values.size()), due(problem.nodes.size()),
      done(problem.nodes.size()) {
  for (auto [id, node] : llvm::enumerate(problem.nodes)) {
    for (Input input : node.inputs) {
      successors[problem.values[input.value].producer].push_back(id);
      readers[input.value].push_back(id);
      ++unread[input.value];
    }
    for (NodeId earlier : node.after)
      successors[earlier].push_back(id);
    waitingFor[id] = node.inputs.size() + node.after.size();
  }
  for (ValueId output : problem.outputs)
    ++unread[output];
  for (const Value &value : problem.values)
    negligible = std::max(negligible, value.size / 4096);
  postponeProducers();
}

/// Makes a node due with its first successor if its results are larger than
/// the inputs that this keeps alive.
void ListScheduler::postponeProducers() {
  NodeId end = problem.nodes.size();
  std::vector<NodeId> lastRead(problem.values.size());
  for (ValueId output : problem.outputs)
    lastRead[output] = end;
  for (NodeId id = end; id-- > 0;) {
    const Node &node = problem.nodes[id];
    NodeId needed = end;
    for (NodeId successor : successors[id])
      needed = std::min(needed, due[successor]);
    Bytes saved = 0;
    for (ValueId result : node.results)
      saved += problem.values[result].size;
    for (Input input : node.inputs)
      if (lastRead[input.value] < needed)
        saved -= problem.values[input.value].size;
    due[id] = saved > 0 ? needed : id;
    for (Input input : node.inputs)
      lastRead[input.value] = std::max(lastRead[input.value], due[id]);
  }
}

Bytes ListScheduler::getGrowth(NodeId node) const {
  Bytes growth = 0;
  for (ValueId result : problem.nodes[node].results)
    if (unread[result] > 0)
      growth += problem.values[result].size;
  for (Input input : problem.nodes[node].inputs)
    if (unread[input.value] == 1)
      growth -= problem.values[input.value].size;
  return growth;
}

void ListScheduler::enqueue(NodeId node) {
  if (!done[node] && waitingFor[node] == 0)
    ready.emplace(getGrowth(node) > negligible, due[node], node);
}

void ListScheduler::retire(NodeId node) {
  done[node] = true;
  // The one reader that is left of a value now frees it, and may go sooner.
  for (Input input : problem.nodes[node].inputs)
    if (--unread[input.value] == 1)
      for (NodeId reader : readers[input.value])
        enqueue(reader);
  for (NodeId successor : successors[node]) {
    --waitingFor[successor];
    enqueue(successor);
  }
}

Plan ListScheduler::run() {
  for (NodeId node = 0; node < problem.nodes.size(); ++node)
    enqueue(node);
  Plan plan;
  while (!ready.empty()) {
    NodeId node = std::get<2>(ready.top());
    ready.pop();
    if (done[node])
      continue;
    plan.push_back({node});
    retire(node);
  }
  return plan;
}

Plan solver::orderGreedily(const Problem &problem) {
  Plan listed = getListedOrder(problem);
  Plan greedy = ListScheduler(problem).run();
  return measure(problem, greedy).peak < measure(problem, listed).peak ? greedy
                                                                       : listed;
}

Plan solver::hastenFreeSteps(const Problem &problem, const Plan &plan) {
  // Steps are sorted by the step that they go with, and then as before.
  std::vector<std::pair<size_t, size_t>> places;
  std::vector<size_t> latestPlace(problem.nodes.size());
  for (auto [index, step] : llvm::enumerate(plan)) {
    const Node &node = problem.nodes[step.node];
    size_t place = index;
    if (!node.repeatable && !node.partner && !node.inputs.empty() &&
        !node.results.empty() && node.variants[step.variant].workspace == 0 &&
        llvm::all_of(node.results, [&](ValueId result) {
          return problem.values[result].size == 0;
        })) {
      place = 0;
      for (Input input : node.inputs)
        place =
            std::max(place, latestPlace[problem.values[input.value].producer]);
      for (NodeId earlier : node.after)
        place = std::max(place, latestPlace[earlier]);
    }
    latestPlace[step.node] = place;
    places.emplace_back(place, index);
  }
  llvm::sort(places);
  Plan result;
  for (auto [place, index] : places)
    result.push_back(plan[index]);
  return result;
}
