//===- ExactCopies.cpp - The best plan with copies ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A* over the nodes that have run, the values in either memory, and the copies
// that are under way. A move runs a node, drops a value, starts a copy, or
// waits for the next copy in one direction to end.
//
//===----------------------------------------------------------------------===//

#include "Solver/Offload/ExactCopies.h"

#include "Solver/PlanCheck.h"
#include "llvm/ADT/Hashing.h"

#include <queue>
#include <unordered_map>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;
using Kind = Step::Kind;

static constexpr size_t kMaxNodes = 8;
static constexpr double kMaxStates = 150'000;

namespace {

/// A set of nodes, each of which has one value.
using Mask = uint32_t;

/// The copies on one direction of the link.
struct Queue {
  /// Four bits for each: its node plus 1. The first to end is in the lowest.
  uint32_t nodes = 0;
  /// The time that the first still needs.
  Cost left = 0;

  NodeId front() const { return (nodes & 15) - 1; }
  Mask getMask() const {
    Mask mask = 0;
    for (uint32_t rest = nodes; rest; rest >>= 4)
      mask |= Mask(1) << ((rest & 15) - 1);
    return mask;
  }
};

struct State {
  /// Both `held` and `stored` include what is on its way.
  Mask done = 0, held = 0, stored = 0;
  Queue queues[2];

  auto tie() const {
    return std::tie(done, held, stored, queues[0].nodes, queues[0].left,
                    queues[1].nodes, queues[1].left);
  }
  bool operator==(const State &other) const { return tie() == other.tie(); }
};

struct StateHash {
  size_t operator()(const State &state) const {
    return llvm::hash_value(state.tie());
  }
};

class CopySearch {
public:
  CopySearch(const Problem &problem, const Task &task, Cost maxCost);
  std::optional<Plan> run(size_t maxStates);

private:
  struct Visit {
    State state;
    /// The time so far, plus the least cost of the nodes that have yet to run.
    Cost cost;
    size_t parent;
    llvm::SmallVector<Step, 2> steps;
  };

  Bytes getSize(Mask nodes) const;
  /// The values that a node which has yet to run, or the exit, could need.
  Mask getUseful(Mask done) const;
  void startCopy(Visit visit, NodeId node, Direction direction);
  /// Lets `time` pass, and ends the copies that are over by then.
  void advance(Visit &visit, Cost time) const;
  void runNode(const Visit &from, NodeId id);
  void expand(size_t index);
  void reach(Visit visit);

  const Problem &problem;
  const Task &task;
  Cost maxCost;
  std::vector<Mask> inputs, descendants;
  Mask outputs = 0;

  std::vector<Visit> visits;
  std::unordered_map<State, size_t, StateHash> cheapest;
  /// The least cost first, then the most nodes run, then the oldest.
  std::priority_queue<std::tuple<Cost, int, int64_t>> open;
};

} // namespace

static Mask bit(NodeId node) { return Mask(1) << node; }

CopySearch::CopySearch(const Problem &problem, const Task &task, Cost maxCost)
    : problem(problem), task(task), maxCost(maxCost),
      inputs(problem.nodes.size()), descendants(problem.nodes.size()) {
  for (NodeId id = problem.nodes.size(); id-- > 0;) {
    for (Input input : problem.nodes[id].inputs) {
      NodeId producer = problem.values[input.value].producer;
      inputs[id] |= bit(producer);
      descendants[producer] |= bit(id) | descendants[id];
    }
  }
  for (ValueId output : problem.outputs)
    outputs |= bit(problem.values[output].producer);
}

Bytes CopySearch::getSize(Mask nodes) const {
  Bytes size = 0;
  for (; nodes; nodes &= nodes - 1)
    size +=
        problem.values[problem.nodes[llvm::countr_zero(nodes)].results[0]].size;
  return size;
}

Mask CopySearch::getUseful(Mask done) const {
  Mask useful = outputs;
  for (auto [id, later] : llvm::enumerate(descendants))
    if (later & (~done | outputs))
      useful |= bit(id);
  return useful;
}

void CopySearch::reach(Visit visit) {
  if (visit.cost > maxCost)
    return;
  auto [known, isNew] = cheapest.try_emplace(visit.state, visits.size());
  if (!isNew && visits[known->second].cost <= visit.cost)
    return;
  known->second = visits.size();
  open.emplace(-visit.cost, llvm::popcount(visit.state.done),
               -static_cast<int64_t>(visits.size()));
  visits.push_back(std::move(visit));
}

void CopySearch::advance(Visit &visit, Cost time) const {
  visit.cost += time;
  for (Queue &queue : visit.state.queues) {
    Cost rest = time;
    while (queue.nodes && queue.left <= rest) {
      rest -= queue.left;
      visit.steps.push_back({queue.front(), 0, Kind::Wait});
      queue.nodes >>= 4;
      queue.left =
          queue.nodes ? problem.link.getCost(getSize(bit(queue.front()))) : 0;
    }
    if (queue.nodes)
      queue.left -= rest;
  }
}

void CopySearch::startCopy(Visit visit, NodeId node, Direction direction) {
  bool isStore = direction == Direction::ToHost;
  Mask &place = isStore ? visit.state.stored : visit.state.held;
  place |= bit(node);
  Mask pending =
      visit.state.queues[0].getMask() | visit.state.queues[1].getMask();
  if (static_cast<size_t>(llvm::popcount(pending)) >= problem.link.maxPending ||
      getSize(place) >
          (isStore ? task.options.hostBudget : *task.budget - problem.resident))
    return;
  Queue &queue = visit.state.queues[static_cast<size_t>(direction)];
  if (!queue.nodes)
    queue.left = problem.link.getCost(getSize(bit(node)));
  queue.nodes |= (node + 1) << (4 * llvm::popcount(queue.getMask()));
  visit.steps.push_back({node, 0, isStore ? Kind::ToHost : Kind::FromHost});
  reach(std::move(visit));
}

void CopySearch::runNode(const Visit &from, NodeId id) {
  const Node &node = problem.nodes[id];
  Mask reusable = 0;
  for (Input input : node.inputs)
    if (input.reusable)
      reusable |= bit(problem.values[input.value].producer);
  reusable &= ~from.state.queues[0].getMask();

  // Tries each set of the reusable inputs as those that die here.
  for (Mask dying = reusable;; dying = (dying - 1) & reusable) {
    Bytes memory = problem.resident + getSize(from.state.held | bit(id)) -
                   std::min(node.inPlaceBytes, getSize(dying));
    for (auto [index, variant] : llvm::enumerate(node.variants)) {
      if (memory + variant.workspace > *task.budget)
        continue;
      Visit next = from;
      State &state = next.state;
      next.cost -= state.done & bit(id) ? 0 : node.getLeastCost();
      next.steps.push_back({id, static_cast<uint32_t>(index)});
      advance(next, variant.cost);
      state.done |= bit(id);
      Mask kept = getUseful(state.done) | state.queues[0].getMask() |
                  state.queues[1].getMask();
      state.held = ((state.held & ~dying) | bit(id)) & kept;
      state.stored &= kept;
      reach(std::move(next));
    }
    if (dying == 0)
      break;
  }
}

void CopySearch::expand(size_t index) {
  const Visit from = {visits[index].state, visits[index].cost, index, {}};
  const State &state = from.state;
  Mask arriving = state.queues[1].getMask();
  Mask busy = arriving | state.queues[0].getMask();
  Mask useful = getUseful(state.done);
  for (auto [id, node] : llvm::enumerate(problem.nodes)) {
    Mask own = bit(id);
    if (busy & own)
      continue;
    if (!(state.held & own) && !(inputs[id] & (~state.held | arriving)) &&
        (!(state.done & own) || (node.repeatable && useful & own)))
      runNode(from, id);
    for (Mask State::*place : {&State::held, &State::stored}) {
      Visit dropped = from;
      dropped.state.*place &= ~own;
      reach(std::move(dropped));
    }
    if (problem.values[node.results[0]].canOffload &&
        (state.held ^ state.stored) & own)
      startCopy(from, id,
                state.held & own ? Direction::ToHost : Direction::FromHost);
  }
  for (const Queue &queue : state.queues) {
    Visit waited = from;
    advance(waited, queue.left);
    reach(std::move(waited));
  }
}

std::optional<Plan> CopySearch::run(size_t maxStates) {
  reach({{}, getLeastCost(problem), 0, {}});
  while (!open.empty() && visits.size() < maxStates) {
    auto index = static_cast<size_t>(-std::get<2>(open.top()));
    open.pop();
    const State &state = visits[index].state;
    if (cheapest[state] != index)
      continue;
    if (state.done != bit(problem.nodes.size()) - 1 || outputs & ~state.held ||
        state.queues[0].nodes || state.queues[1].nodes) {
      expand(index);
      continue;
    }
    Plan plan;
    for (; index != 0; index = visits[index].parent)
      llvm::append_range(plan, llvm::reverse(visits[index].steps));
    std::reverse(plan.begin(), plan.end());
    assignKinds(problem, plan);
    return plan;
  }
  return std::nullopt;
}

static bool isSimple(const Node &node) {
  return node.results.size() == 1 && node.after.empty() && !node.partner &&
         !node.copies &&
         llvm::none_of(node.variants, [](Variant any) { return any.host > 0; });
}

void solver::improveCopiesExactly(const Problem &problem, const Task &task,
                                  Solution &solution) {
  if (!task.budget || !task.options.reorder || !task.options.recompute ||
      problem.nodes.size() > kMaxNodes ||
      !llvm::all_of(problem.nodes, isSimple))
    return;
  double effort = task.options.effort;
  std::optional<Plan> plan =
      CopySearch(problem, task,
                 solution.peak <= *task.budget ? solution.cost - 1
                                               : task.options.maxCost)
          .run(static_cast<size_t>(std::min(effort, effort * effort * effort) *
                                   kMaxStates));
  if (!plan)
    return;
  Measurement measured = measure(problem, *plan);
  solution = {std::move(*plan), measured.peak, measured.cost};
  solution.hostPeak = measured.hostPeak;
}
