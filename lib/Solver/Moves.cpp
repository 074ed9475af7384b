//===- Moves.cpp - Random edits that keep a plan valid --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Moves.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace mlir::ebb::solver;

static constexpr Timeline::StepId kNone = Timeline::kNone;

MoveTables::MoveTables(const Problem &problem)
    : followers(problem.nodes.size()) {
  // Going by the nodes makes the search blind to how values are numbered.
  std::vector<std::pair<ValueId, double>> weights;
  double total = 0;
  for (auto [id, node] : llvm::enumerate(problem.nodes)) {
    for (NodeId earlier : node.after)
      followers[earlier].push_back(id);
    if (node.variants.size() > 1)
      nodesWithVariants.push_back(id);
    for (ValueId result : node.results) {
      bool canDrop = node.repeatable || node.isDecision;
      weights.emplace_back(
          result, canDrop ? std::sqrt(problem.values[result].size) : 0);
      total += weights.back().second;
    }
  }
  double entriesPerWeight =
      16 * static_cast<double>(weights.size()) / std::max(total, 1.0);
  for (auto [value, weight] : weights)
    weightedValues.insert(
        weightedValues.end(),
        static_cast<size_t>(std::ceil(weight * entriesPerWeight)), value);
}

Moves::Moves(const Problem &problem, const MoveTables &tables,
             Timeline &timeline, Random &random)
    : problem(problem), followers(tables.followers),
      weightedValues(tables.weightedValues),
      nodesWithVariants(tables.nodesWithVariants), timeline(timeline),
      random(random), roles(problem.nodes.size()) {}

//===----------------------------------------------------------------------===//
// Recomputing and keeping
//===----------------------------------------------------------------------===//

ValueId Moves::pickValue() {
  return weightedValues[random.below(weightedValues.size())];
}

bool Moves::recomputeAcross(StepId crowded) {
  if (weightedValues.empty())
    return false;
  Time time = timeline.getTime(crowded);
  for (int attempt = 0; attempt < 48; ++attempt) {
    ValueId value = pickValue();
    if (!timeline.isLive(value, time))
      continue;
    StepId reader =
        timeline.getReads(value)[timeline.findRead(value, time)].step;
    if (reader != crowded)
      return recompute(value, reader, time);
  }
  return false;
}

bool Moves::recomputeAnywhere() {
  if (weightedValues.empty())
    return false;
  ValueId value = pickValue();
  llvm::ArrayRef<Timeline::Read> reads = timeline.getReads(value);
  if (reads.empty())
    return false;
  Timeline::Read read = reads[random.below(reads.size())];
  return recompute(value, read.step, read.time);
}

bool Moves::recompute(ValueId value, StepId reader, Time gap) {
  NodeId producer = problem.values[value].producer;
  if ((problem.nodes[producer].isDecision && !delayReaders(producer, reader)) ||
      !delayFollowers(producer, reader))
    return false;

  Reach reach;
  reach.time = timeline.getTime(reader);
  reach.cheapAfter = random.chance(70) ? gap : reach.time;
  reach.keepUpTo = problem.values[value].size >> random.below(7);
  reach.nodesLeft = size_t(1) << random.below(8);
  bool replacesNext = random.chance(50);
  chain.clear();
  collectChain(producer, reach);
  bool isHopeless = costsTooMuch(reach.time, replacesNext);
  for (NodeId node : chain)
    roles[node] = Role::None;
  if (isHopeless)
    return false;

  Time spacing = findSpacing(reader, chain.size());
  if (spacing == 0)
    return false;
  Time start = timeline.getTime(timeline.getPrevious(reader)), time = start;
  for (NodeId node : chain) {
    Step step = timeline.getStep(timeline.findRunBefore(node, reach.time).step);
    timeline.insert(step, reader, time += spacing);
  }

  // The new steps take over readers from earlier runs, and can also serve those
  // of the next run.
  for (NodeId node : llvm::reverse(chain)) {
    StepId next = timeline.findRunAfter(node, time).step;
    if (replacesNext && next != Timeline::kExit)
      eraseWithInputs(next);
    StepId earlier = timeline.findRunBefore(node, start + 1).step;
    if (earlier != kNone && isRedundant(earlier))
      eraseWithInputs(earlier);
  }
  return true;
}

void Moves::collectChain(NodeId node, Reach &reach) {
  roles[node] = Role::Cloned;
  --reach.nodesLeft;
  numInputsSeen += problem.nodes[node].inputs.size();
  for (Input input : problem.nodes[node].inputs) {
    const Value &value = problem.values[input.value];
    if (reach.nodesLeft == 0)
      break;
    if (value.size <= reach.keepUpTo || roles[value.producer] != Role::None ||
        !problem.nodes[value.producer].repeatable ||
        timeline.isLive(input.value, reach.time) ||
        isTooLate(value.producer, reach.time))
      continue;
    size_t index = timeline.findRead(input.value, reach.time);
    if (index == 0 ||
        timeline.getReads(input.value)[index - 1].time < reach.cheapAfter)
      collectChain(value.producer, reach);
  }
  chain.push_back(node);
}

bool Moves::costsTooMuch(Time time, bool replacesNext) {
  Cost cost = timeline.getCost();
  for (NodeId node : llvm::reverse(chain)) {
    // Erasing a later run can take many others with it.
    if (replacesNext && timeline.getRuns(node).back().time > time)
      return false;
    Timeline::Run earlier = timeline.findRunBefore(node, time);
    auto staysRead = [&](ValueId result) {
      llvm::ArrayRef<Timeline::Read> reads = timeline.getReads(result);
      for (size_t index = timeline.findRead(result, earlier.time);
           index < reads.size() && reads[index].time < time; ++index)
        if (roles[timeline.getStep(reads[index].step).node] != Role::Moved)
          return true;
      return false;
    };
    if (llvm::none_of(problem.nodes[node].results, staysRead)) {
      roles[node] = Role::Moved;
      continue;
    }
    uint32_t variant = timeline.getStep(earlier.step).variant;
    cost += problem.nodes[node].variants[variant].cost;
    if (cost > costLimit)
      return true;
  }
  return false;
}

bool Moves::delayReaders(NodeId node, StepId &next) {
  // More early readers mean that the decision is needed where it is.
  constexpr int kMaxReaders = 4;
  for (int count = 0; count < kMaxReaders; ++count) {
    StepId first =
        timeline.findFirstReader(timeline.getRuns(node).front().step);
    if (first == kNone || timeline.getTime(first) >= timeline.getTime(next))
      return true;
    if (timeline.getTime(findUpperBound(first)) < timeline.getTime(next))
      return false;
    next = moveBefore(first, next);
    if (next == kNone)
      return false;
  }
  return false;
}

bool Moves::isTooLate(NodeId node, Time time) const {
  return llvm::any_of(followers[node], [&](NodeId follower) {
    return timeline.getRuns(follower).front().time < time;
  });
}

bool Moves::delayFollowers(NodeId node, StepId next) {
  Time time = timeline.getTime(next);
  for (NodeId follower : followers[node]) {
    StepId run = timeline.getRuns(follower).front().step;
    if (timeline.getTime(run) >= time)
      continue;
    if (timeline.getTime(findUpperBound(run)) <= time ||
        problem.nodes[follower].repeatable ||
        moveBefore(run, timeline.getNext(next)) == kNone)
      return false;
  }
  // Moving a step can make others redundant.
  return followers[node].empty() || timeline.findStep(time) == next;
}

bool Moves::keep() {
  llvm::ArrayRef<NodeId> nodes = timeline.getRepeatedNodes();
  if (nodes.empty())
    return false;
  llvm::ArrayRef<Timeline::Run> runs =
      timeline.getRuns(nodes[random.below(nodes.size())]);
  // Moves that were made apart can together leave the first run unread.
  size_t index =
      isRedundant(runs[0].step) ? 0 : 1 + random.below(runs.size() - 1);
  eraseWithInputs(runs[index].step);
  return true;
}

bool Moves::isRedundant(StepId step) const {
  return timeline.getRuns(timeline.getStep(step).node).size() > 1 &&
         timeline.findFirstReader(step) == kNone;
}

void Moves::eraseWithInputs(StepId step) {
  llvm::SmallVector<StepId, 16> erased = {step};
  timeline.erase(step);
  while (!erased.empty()) {
    StepId reader = erased.pop_back_val();
    for (Input input : problem.nodes[timeline.getStep(reader).node].inputs) {
      NodeId producer = problem.values[input.value].producer;
      if (timeline.getRuns(producer).size() == 1)
        continue;
      StepId run =
          timeline.findRunBefore(producer, timeline.getTime(reader)).step;
      if (run != kNone && isRedundant(run)) {
        timeline.erase(run);
        erased.push_back(run);
      }
    }
  }
}

//===----------------------------------------------------------------------===//
// Reordering
//===----------------------------------------------------------------------===//

Moves::StepId Moves::findLowerBound(StepId step) {
  NodeId id = timeline.getStep(step).node;
  numInputsSeen += problem.nodes[id].inputs.size();
  Timeline::Run bound = {0, Timeline::kEntry};
  auto follow = [&](NodeId node) {
    Timeline::Run run = timeline.findRunBefore(node, timeline.getTime(step));
    if (run.time > bound.time)
      bound = run;
  };
  follow(id);
  for (Input input : problem.nodes[id].inputs)
    follow(problem.values[input.value].producer);
  for (NodeId earlier : problem.nodes[id].after)
    follow(earlier);
  return bound.step;
}

Moves::StepId Moves::findUpperBound(StepId step) const {
  NodeId id = timeline.getStep(step).node;
  StepId bound = timeline.findFirstReader(step);
  if (bound == kNone)
    bound = timeline.findRunAfter(id, timeline.getTime(step)).step;
  for (NodeId follower : followers[id]) {
    StepId run = timeline.getRuns(follower).front().step;
    if (timeline.getTime(run) < timeline.getTime(bound))
      bound = run;
  }
  return bound;
}

Moves::Time Moves::findSpacing(StepId next, size_t count) {
  Time room =
      timeline.getTime(next) - timeline.getTime(timeline.getPrevious(next));
  outOfRoom |= room <= count;
  return room / (count + 1);
}

Moves::StepId Moves::moveBefore(StepId step, StepId next) {
  if (next == step || next == timeline.getNext(step))
    return kNone;
  Time spacing = findSpacing(next, 1);
  if (spacing == 0)
    return kNone;
  StepId moved = timeline.insert(timeline.getStep(step), next,
                                 timeline.getTime(next) - spacing);
  eraseWithInputs(step);
  return moved;
}

void Moves::pullReaders(StepId step) {
  llvm::SmallVector<NodeId, 16> nodes = {timeline.getStep(step).node};
  Time time = timeline.getTime(step);
  for (size_t index = 0; index < nodes.size() && index < 8; ++index) {
    for (ValueId result : problem.nodes[nodes[index]].results) {
      size_t first = timeline.findRead(result, time);
      // Reads change places as they move, so this may visit one twice.
      for (size_t read = first;
           read < std::min(first + 4, timeline.getReads(result).size());
           ++read) {
        StepId reader = timeline.getReads(result)[read].step;
        if (reader == Timeline::kExit)
          break;
        NodeId node = timeline.getStep(reader).node;
        if (moveBefore(reader, timeline.getNext(findLowerBound(reader))) !=
            kNone)
          nodes.push_back(node);
      }
    }
  }
}

bool Moves::shift() {
  llvm::ArrayRef<Timeline::Run> runs =
      timeline.getRuns(random.below(problem.nodes.size()));
  StepId step = runs[random.below(runs.size())].step;
  bool earlier = random.chance(50);
  StepId farthest =
      earlier ? timeline.getNext(findLowerBound(step)) : findUpperBound(step);
  StepId next = farthest;
  if (random.chance(40)) {
    next = earlier ? step : timeline.getNext(step);
    for (size_t hops = 1 + random.below(8); hops > 0 && next != farthest;
         --hops)
      next = earlier ? timeline.getPrevious(next) : timeline.getNext(next);
  }
  StepId moved = moveBefore(step, next);
  if (moved == kNone)
    return false;
  if (earlier && random.chance(30))
    pullReaders(moved);
  return true;
}

bool Moves::setVariant(StepId step, uint32_t variant) {
  Time spacing = findSpacing(step, 1);
  if (spacing == 0)
    return false;
  timeline.insert({timeline.getStep(step).node, variant}, step,
                  timeline.getTime(step) - spacing);
  timeline.erase(step);
  return true;
}

bool Moves::switchVariant() {
  NodeId id = nodesWithVariants[random.below(nodesWithVariants.size())];
  const Node &node = problem.nodes[id];
  llvm::ArrayRef<Timeline::Run> runs = timeline.getRuns(id);
  StepId step = runs[random.below(runs.size())].step;
  auto variant = static_cast<uint32_t>(random.below(node.variants.size()));
  return variant != timeline.getStep(step).variant &&
         setVariant(step, variant) &&
         (!node.partner ||
          setVariant(timeline.getRuns(*node.partner).front().step, variant));
}

//===----------------------------------------------------------------------===//
// Repeating
//===----------------------------------------------------------------------===//

bool Moves::canInsert(NodeId id, Time time) const {
  const Node &node = problem.nodes[id];
  auto isComputed = [&](Input input) {
    NodeId producer = problem.values[input.value].producer;
    return timeline.getRuns(producer).front().time < time;
  };
  auto isOver = [&](NodeId earlier) {
    return timeline.getRuns(earlier).back().time < time;
  };
  return llvm::all_of(node.inputs, isComputed) &&
         llvm::all_of(node.after, isOver) && !isTooLate(id, time) &&
         timeline.getTime(timeline.findStep(time)) != time;
}

bool Moves::canErase(Step step, Time time) const {
  Timeline::Run run = timeline.findRunBefore(step.node, time + 1);
  return run.time == time && timeline.getStep(run.step) == step &&
         (timeline.getRuns(step.node).front().time < time ||
          isRedundant(run.step));
}

bool Moves::repeat(llvm::ArrayRef<Timeline::Edit> edits) {
  for (const Timeline::Edit &edit : edits) {
    if (edit.inserts ? !canInsert(edit.step.node, edit.time)
                     : !canErase(edit.step, edit.time))
      return false;
    timeline.apply(edit);
  }
  return true;
}
