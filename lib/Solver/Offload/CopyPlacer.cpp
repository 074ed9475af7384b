//===- CopyPlacer.cpp - Starts and ends copies ----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Offload/CopyPlacer.h"

#include "llvm/ADT/DenseMap.h"

#include <list>

using namespace mlir::ebb;
using namespace mlir::ebb::solver;
using Kind = Step::Kind;

/// Times are estimates, and a compiler moves work between neighbouring stages.
/// So where there is room, a copy gets several times as long as it should need.
static constexpr Cost kMargin = 4;

//===----------------------------------------------------------------------===//
// The runs
//===----------------------------------------------------------------------===//

/// Whether `node` is arithmetic on indices, or works on the host.
static bool isLight(const Problem &problem, const Node &node) {
  constexpr Bytes kSmall = 64;
  auto isSmall = [&](ValueId id) { return problem.values[id].size <= kSmall; };
  return !node.copies && !node.partner && node.variants[0].workspace == 0 &&
         llvm::all_of(node.results, isSmall) &&
         llvm::all_of(node.inputs, [&](Input in) { return isSmall(in.value); });
}

/// Moves each copy to the host as early as it can run, with the light nodes
/// that copies wait for. A light node that only stores a copy's result goes
/// last.
static Plan makeWayForCopies(const Problem &problem, const Plan &runs) {
  size_t numNodes = problem.nodes.size();
  std::vector<unsigned> numRuns(numNodes);
  for (Step step : runs)
    ++numRuns[step.node];
  std::vector<bool> isEager(numNodes), hasSuccessor(numNodes);
  for (NodeId id = numNodes; id-- > 0;) {
    const Node &node = problem.nodes[id];
    for (NodeId earlier : node.after)
      hasSuccessor[earlier] = true;
    for (Input input : node.inputs) {
      NodeId producer = problem.values[input.value].producer;
      hasSuccessor[producer] = true;
      if ((node.copies || isEager[id]) &&
          isLight(problem, problem.nodes[producer]))
        isEager[producer] = true;
    }
  }

  // A step that moves takes the place of the last step that it needs.
  std::vector<size_t> latest(numNodes);
  std::vector<std::pair<size_t, size_t>> placed;
  for (auto [index, step] : llvm::enumerate(runs)) {
    const Node &node = problem.nodes[step.node];
    size_t ready = 0, place = index + 1;
    bool readsCopy = false;
    for (NodeId earlier : node.after)
      ready = std::max(ready, latest[earlier]);
    for (Input input : node.inputs) {
      NodeId producer = problem.values[input.value].producer;
      ready = std::max(ready, latest[producer]);
      readsCopy |= problem.nodes[producer].copies == Direction::ToHost;
    }
    bool canMove = numRuns[step.node] == 1;
    if (canMove && (isEager[step.node] || node.copies == Direction::ToHost))
      place = ready;
    else if (canMove && readsCopy && !hasSuccessor[step.node] &&
             isLight(problem, node))
      place = runs.size() + 1;
    placed.emplace_back(latest[step.node] = place, index);
  }
  llvm::sort(placed);
  Plan moved;
  for (size_t index : llvm::make_second_range(placed))
    moved.push_back(runs[index]);
  return moved;
}

CopyPlacer::CopyPlacer(const Problem &problem, const Plan &given, Bytes limit)
    : problem(problem), runs(given), base(measure(problem, runs)) {
  if (hasCopyNodes(problem)) {
    Plan moved = makeWayForCopies(problem, runs);
    if (Measurement other = measure(problem, moved);
        other.peak <= std::max(limit, base.peak)) {
      runs = std::move(moved);
      base = std::move(other);
    }
    findNodeCopies();
  }
  starts.push_back(0);
  for (Step step : runs) {
    const Node &node = problem.nodes[step.node];
    starts.push_back(starts.back() +
                     (node.copies ? 0 : node.variants[step.variant].cost));
  }
}

void CopyPlacer::findNodeCopies() {
  std::vector<const Lifetime *> latest(problem.values.size());
  std::vector<size_t> ends(problem.nodes.size());
  llvm::DenseMap<NodeId, size_t> pending;
  auto lifetime = base.lifetimes.begin();
  for (auto [index, step] : llvm::enumerate(runs)) {
    const Node &node = problem.nodes[step.node];
    size_t earliest = 0;
    auto need = [&, index = index](NodeId other) {
      if (auto found = pending.find(other); found != pending.end()) {
        nodeCopies[found->second].needed = index;
        pending.erase(found);
      }
      earliest = std::max(earliest, ends[other]);
    };
    llvm::for_each(node.after, need);
    for (Input input : node.inputs)
      need(problem.values[input.value].producer);
    if (node.copies) {
      need(step.node);
      if (const Lifetime *before = latest[node.results.front()])
        earliest = std::max(earliest, before->last + 1);
      pending[step.node] = nodeCopies.size();
      nodeCopies.push_back({index, earliest, runs.size(), {}});
      // The last reader of an input may have counted on writing over it.
      for (Input input : node.inputs)
        nodeCopies.back().held.emplace_back(
            problem.values[input.value].size,
            std::max(latest[input.value]->last, index + 1));
      // A result that nothing reads is written all the same.
      nodeCopies.back().held.emplace_back(problem.values[lifetime->value].size,
                                          lifetime->last + 1);
    }
    for (ValueId result : node.results)
      latest[result] = &*lifetime++;
    ends[step.node] = index + 1;
  }
}

std::vector<Gap> CopyPlacer::findGaps() const {
  std::vector<Gap> gaps, open(problem.values.size());
  std::vector<bool> isCopied(problem.values.size());
  for (const Node &node : problem.nodes)
    for (Input input : node.inputs)
      if (node.copies)
        isCopied[input.value] = true;
  auto read = [&](ValueId id, size_t step) {
    Gap &gap = open[id];
    const Value &value = problem.values[id];
    if (value.canOffload && value.size > 0 && !isCopied[id] &&
        step > gap.from + 1)
      gaps.push_back({id, gap.born, gap.from, step});
    gap.from = step;
  };
  for (auto [index, step] : llvm::enumerate(runs)) {
    for (Input input : problem.nodes[step.node].inputs)
      read(input.value, index);
    for (ValueId result : problem.nodes[step.node].results)
      open[result] = {result, index, index, index};
  }
  for (ValueId output : problem.outputs)
    read(output, runs.size());
  return gaps;
}

//===----------------------------------------------------------------------===//
// The copies
//===----------------------------------------------------------------------===//

/// Goes through the runs with a clock, and decides before each.
class CopyPlacer::Simulation {
public:
  Simulation(const CopyPlacer &placer, llvm::ArrayRef<Gap> gaps, Bytes budget);
  Plan run();

private:
  struct Copy {
    ValueId value;
    Step start;
    Direction direction;
    Cost duration;
    /// It starts before one of the steps `earliest` to `latest`, and ends
    /// before the step `needed` at the latest.
    size_t earliest, latest, needed;
    /// As in `NodeCopy`.
    llvm::SmallVector<std::pair<Bytes, size_t>, 1> held = {};
    /// For a value that comes back: the copy that took it to the host.
    Copy *source = nullptr;
    /// When a copy from the host should start, by `getStart`.
    Cost due = 0;
    std::optional<Cost> end = {};
    bool isOver = false;

    Bytes getHeld(size_t step) const {
      Bytes sum = 0;
      for (auto [size, first] : held)
        sum += step >= first ? size : 0;
      return sum;
    }
  };

  /// If no more copies may be pending, returns the one that ends first.
  Copy *findBlocker() const;
  /// Whether a copy can start without a wait.
  bool hasSlot() const {
    Copy *blocker = findBlocker();
    return !blocker || *blocker->end <= now;
  }
  void start(Copy &copy);
  void wait(Copy &copy);
  void startStores();
  /// Ends copies until the step fits.
  void makeRoom();
  void prefetch();
  /// The memory that the step would take if all copies that are over by `time`
  /// were ended.
  Bytes getMemory(Cost time) const;

  const CopyPlacer &placer;
  const Problem &problem;
  /// What each step takes, leaving out what copies hold beyond their last use.
  std::vector<Bytes> memory;
  Bytes limit;

  std::list<Copy> copies;
  /// For each step, the copies whose `earliest` or `latest` it is.
  std::vector<llvm::SmallVector<Copy *, 0>> ready, late;
  /// Those that have yet to start, in the order in which they should, and those
  /// that have yet to end.
  std::vector<Copy *> stores, active;
  std::list<Copy *> fetches;

  size_t step = 0;
  Cost now = 0, linkFree[2] = {0, 0};
  Plan plan;
};

CopyPlacer::Simulation::Simulation(const CopyPlacer &placer,
                                   llvm::ArrayRef<Gap> gaps, Bytes budget)
    : placer(placer), problem(placer.problem), memory(placer.base.memory),
      limit(budget), ready(memory.size() + 1), late(memory.size() + 1) {
  std::vector<Bytes> changes(memory.size() + 1);
  llvm::DenseMap<std::pair<ValueId, size_t>, Copy *> stored;
  for (const Gap &gap : gaps) {
    Bytes size = problem.values[gap.value].size;
    Cost duration = problem.link.getCost(size);
    changes[gap.from + 1] -= size;
    changes[gap.to] += size;
    Copy *&store = stored[{gap.value, gap.born}];
    if (!store) {
      store = &copies.emplace_back(Copy{
          gap.value, makeCopyStep(problem, Kind::ToHost, gap.value),
          Direction::ToHost, duration, gap.born + 1, gap.from + 1, gap.to});
      store->held.emplace_back(size, gap.from + 1);
      ready[store->earliest].push_back(store);
    }
    copies.push_back({gap.value,
                      makeCopyStep(problem, Kind::FromHost, gap.value),
                      Direction::FromHost,
                      duration,
                      gap.from + 2,
                      gap.to,
                      gap.to,
                      {},
                      store});
  }
  Bytes absent = 0;
  for (auto [bytes, change] : llvm::zip(memory, changes))
    limit = std::max(limit, bytes += absent += change);

  for (const NodeCopy &copy : placer.nodeCopies) {
    Step run = placer.runs[copy.step];
    const Node &node = problem.nodes[run.node];
    copies.push_back({node.results.front(), run, *node.copies,
                      node.variants[0].cost, copy.earliest, copy.step,
                      copy.needed, copy.held});
  }
  for (Copy &copy : copies) {
    late[copy.latest].push_back(&copy);
    if (copy.direction == Direction::FromHost)
      fetches.push_back(&copy);
  }
  fetches.sort([](Copy *lhs, Copy *rhs) { return lhs->needed < rhs->needed; });
  Cost due = placer.starts.back();
  for (Copy *fetch : llvm::reverse(fetches)) {
    // It must also leave the link to the later ones in time.
    due = std::min(due, placer.starts[fetch->needed]) - fetch->duration;
    fetch->due = due - (kMargin - 1) * fetch->duration;
  }
}

CopyPlacer::Simulation::Copy *CopyPlacer::Simulation::findBlocker() const {
  Copy *first = nullptr;
  size_t count = 0;
  for (Copy *copy : active) {
    count += !copy->isOver;
    if (!copy->isOver && (!first || *copy->end < *first->end))
      first = copy;
  }
  return count >= problem.link.maxPending ? first : nullptr;
}

void CopyPlacer::Simulation::start(Copy &copy) {
  if (copy.end)
    return;
  if (copy.source)
    wait(*copy.source);
  // A copy node may read or overwrite what another run writes.
  if (copy.start.isRun()) {
    const Node &node = problem.nodes[copy.start.node];
    for (Copy *other : active)
      if (other->value == copy.value ||
          llvm::is_contained(node.after, other->start.node) ||
          llvm::any_of(node.inputs, [&](Input input) {
            return input.value == other->value;
          }))
        wait(*other);
  }
  if (Copy *blocker = findBlocker())
    wait(*blocker);
  Cost &free = linkFree[static_cast<size_t>(copy.direction)];
  copy.end = free = std::max(free, now) + copy.duration;
  active.push_back(&copy);
  plan.push_back(copy.start);
}

void CopyPlacer::Simulation::wait(Copy &copy) {
  if (std::exchange(copy.isOver, true))
    return;
  now = std::max(now, *copy.end);
  plan.push_back(makeCopyStep(problem, Kind::Wait, copy.value));
}

Bytes CopyPlacer::Simulation::getMemory(Cost time) const {
  Bytes bytes = memory[step];
  for (Copy *copy : active)
    if (!copy->isOver && *copy->end > time)
      bytes += copy->getHeld(step);
  return bytes;
}

void CopyPlacer::Simulation::startStores() {
  for (Copy *store : ready[step])
    stores.insert(llvm::partition_point(stores,
                                        [&](Copy *other) {
                                          return other->latest <= store->latest;
                                        }),
                  store);
  // A store that is not urgent must not keep the link from one that will be.
  Cost next = now + placer.starts[step + 1] - placer.starts[step];
  for (Copy *store : stores)
    if (store->latest <= step || (linkFree[0] <= next && hasSlot()))
      start(*store);
  llvm::erase_if(stores, [](Copy *store) { return store->end.has_value(); });
}

void CopyPlacer::Simulation::prefetch() {
  // One that cannot start yet lets a few others pass.
  unsigned numPassed = 0;
  for (auto next = fetches.begin(); next != fetches.end() && numPassed < 8;) {
    Copy &fetch = **next;
    if (fetch.end || fetch.latest <= step) {
      next = fetches.erase(next);
      continue;
    }
    if (fetch.due >= placer.starts[step + 1] || !hasSlot())
      return;
    ++next;
    if (step < fetch.earliest ||
        (fetch.source && (!fetch.source->end || *fetch.source->end > now))) {
      ++numPassed;
      continue;
    }
    Bytes size = problem.values[fetch.value].size;
    for (size_t later = fetch.latest; later-- > step;) {
      if (memory[later] + size > limit) {
        fetch.earliest = later + 1;
        return;
      }
    }
    if (getMemory(now) + size > limit)
      return;
    for (size_t later = step; later < fetch.latest; ++later)
      memory[later] += size;
    makeRoom();
    start(fetch);
  }
}

void CopyPlacer::Simulation::makeRoom() {
  while (getMemory(-1) > limit) {
    auto getEnd = [&](Copy *copy) {
      return copy->isOver || copy->getHeld(step) == 0 ? INT64_MAX : *copy->end;
    };
    wait(**llvm::min_element(active, [&](Copy *lhs, Copy *rhs) {
      return getEnd(lhs) < getEnd(rhs);
    }));
  }
}

Plan CopyPlacer::Simulation::run() {
  size_t numRuns = placer.runs.size();
  auto waitForNeeded = [&] {
    for (Copy *copy : active)
      if (copy->needed <= step)
        wait(*copy);
  };
  for (; step < numRuns; ++step) {
    startStores();
    for (Copy *copy : active)
      if (copy->direction == Direction::ToHost &&
          *copy->end + (kMargin - 1) * copy->duration <= now)
        wait(*copy);
    makeRoom();
    for (Copy *copy : late[step])
      if (!copy->start.isRun())
        start(*copy);
    Step run = placer.runs[step];
    if (!problem.nodes[run.node].copies)
      prefetch();
    waitForNeeded();
    if (problem.nodes[run.node].copies)
      start(*late[step].back());
    else
      plan.push_back(run);
    now += placer.starts[step + 1] - placer.starts[step];
    llvm::erase_if(active, [](Copy *copy) { return copy->isOver; });
  }
  // What is fetched for the exit needs the memory that stores still hold.
  for (Copy *copy : active)
    wait(*copy);
  for (Copy *copy : late[step])
    start(*copy);
  waitForNeeded();
  return std::move(plan);
}

Plan CopyPlacer::place(llvm::ArrayRef<Gap> gaps, Bytes limit) const {
  return Simulation(*this, gaps, limit).run();
}
