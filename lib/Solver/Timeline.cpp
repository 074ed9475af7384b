//===- Timeline.cpp - A plan that is cheap to edit ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Timeline.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using namespace mlir::ebb::solver;

Timeline::Timeline(const Problem &problem, const Plan &plan)
    : problem(problem), runs(problem.nodes.size()),
      reads(problem.values.size()), indexInRepeated(problem.nodes.size()) {
  reset(plan);
}

void Timeline::reset(const Plan &plan) {
  for (auto &list : runs)
    list.clear();
  for (auto &list : reads)
    list.clear();
  repeated.clear();
  freeSlots.clear();
  staleSpans.clear();
  edits.clear();
  cost = 0;
  numSteps = 0;

  auto stepsPerSpan = static_cast<Time>(std::sqrt(plan.size()) / 4) + 1;
  Time spacing = (Time(1) << 32) / stepsPerSpan;
  slots.assign(2, Slot());
  slots[kEntry].next = kExit;
  slots[kExit].previous = kEntry;
  slots[kExit].time = (plan.size() + 1) * spacing;
  spans.assign(getSpanIndex(slots[kExit].time) + 1, Span());

  for (auto [index, step] : llvm::enumerate(plan))
    insert(step, kExit, (index + 1) * spacing);
  for (ValueId output : problem.outputs) {
    reads[output].push_back({slots[kExit].time, kExit, false});
    accountForRead(output, reads[output].size() - 1, +1);
  }
  commit();
}

Plan Timeline::getPlan() const {
  Plan plan;
  plan.reserve(numSteps);
  for (StepId step = getNext(kEntry); step != kExit; step = getNext(step))
    plan.push_back(getStep(step));
  return plan;
}

//===----------------------------------------------------------------------===//
// Edits
//===----------------------------------------------------------------------===//

Timeline::StepId Timeline::insert(Step step, StepId next, Time time) {
  const Node &node = problem.nodes[step.node];
  Slot slot;
  slot.time = time;
  slot.previous = getPrevious(next);
  slot.next = next;
  slot.step = step;
  const Variant &variant = node.variants[step.variant];
  slot.workspace = variant.workspace;
  slot.allocated = std::max<Bytes>(variant.held, 0);
  slot.released = std::max<Bytes>(-variant.held, 0);
  slot.inPlace = node.inPlaceBytes;
  for (ValueId result : node.results)
    slot.allocated += problem.values[result].size;

  StepId id = slots.size();
  if (freeSlots.empty()) {
    slots.push_back(slot);
  } else {
    id = freeSlots.back();
    freeSlots.pop_back();
    slots[id] = slot;
  }
  attach(id);
  edits.push_back({id, true});
  return id;
}

void Timeline::erase(StepId step) {
  detach(step);
  edits.push_back({step, false});
}

void Timeline::commit() {
  for (Edit edit : edits)
    if (!edit.inserted)
      freeSlots.push_back(edit.step);
  edits.clear();
  areaChange = 0;
}

void Timeline::rollback() {
  // In reverse order, an erased step's old neighbours are adjacent again.
  for (Edit edit : llvm::reverse(edits)) {
    if (edit.inserted) {
      detach(edit.step);
      freeSlots.push_back(edit.step);
    } else {
      attach(edit.step);
    }
  }
  edits.clear();
  areaChange = 0;
}

void Timeline::attach(StepId step) {
  link(step);
  NodeId id = getStep(step).node;
  Time time = getTime(step);
  for (Input input : problem.nodes[id].inputs) {
    size_t index = findRead(input.value, time);
    auto &list = reads[input.value];
    list.insert(list.begin() + index, {time, step, input.reusable});
    accountForRead(input.value, index, +1);
  }
  accountForRun(step, +1);
  auto &list = runs[id];
  list.insert(llvm::partition_point(
                  list, [&](StepId run) { return getTime(run) < time; }),
              step);
  if (list.size() == 2) {
    indexInRepeated[id] = repeated.size();
    repeated.push_back(id);
  }
}

void Timeline::detach(StepId step) {
  NodeId id = getStep(step).node;
  runs[id].erase(llvm::find(runs[id], step));
  if (runs[id].size() == 1) {
    indexInRepeated[repeated.back()] = indexInRepeated[id];
    repeated[indexInRepeated[id]] = repeated.back();
    repeated.pop_back();
  }
  accountForRun(step, -1);
  for (Input input : problem.nodes[id].inputs) {
    size_t index = findRead(input.value, getTime(step));
    accountForRead(input.value, index, -1);
    reads[input.value].erase(reads[input.value].begin() + index);
  }
  unlink(step);
}

void Timeline::link(StepId step) {
  const Slot &slot = slots[step];
  slots[slot.previous].next = step;
  slots[slot.next].previous = step;
  Span &span = spans[getSpanIndex(slot.time)];
  if (span.first == kNone || span.first == slot.next)
    span.first = step;
  markStale(slot.time);
  ++numSteps;
}

void Timeline::unlink(StepId step) {
  const Slot &slot = slots[step];
  slots[slot.previous].next = slot.next;
  slots[slot.next].previous = slot.previous;
  size_t index = getSpanIndex(slot.time);
  if (spans[index].first == step) {
    bool hasMore =
        slot.next != kExit && getSpanIndex(getTime(slot.next)) == index;
    spans[index].first = hasMore ? slot.next : kNone;
  }
  markStale(slot.time);
  --numSteps;
}

void Timeline::accountForRead(ValueId value, size_t index, int sign) {
  const auto &list = reads[value];
  NodeId producer = problem.values[value].producer;
  const Read &read = list[index];
  if (index + 1 < list.size() &&
      list[index + 1].time <= getTime(findRunAfter(producer, read.time)))
    return;

  // This is the last read of its computation, so the value dies here instead.
  StepId run = findRunBefore(producer, read.time);
  if (index > 0 && list[index - 1].time > getTime(run))
    release(value, list[index - 1].step, list[index - 1].reusable, -sign);
  else
    release(value, run, false, -sign);
  release(value, read.step, read.reusable, sign);
}

void Timeline::accountForRun(StepId step, int sign) {
  const Slot &slot = slots[step];
  const Node &node = problem.nodes[slot.step.node];
  const Variant &variant = node.variants[slot.step.variant];
  cost += sign * variant.cost;
  Bytes growth = slot.allocated + std::min<Bytes>(variant.held, 0);
  areaChange -=
      static_cast<double>(sign * growth) * static_cast<double>(slot.time);

  StepId earlier = findRunBefore(slot.step.node, slot.time);
  Time end = getTime(findRunAfter(slot.step.node, slot.time));
  for (ValueId result : node.results) {
    const auto &list = reads[result];
    size_t index = findRead(result, slot.time);
    // A run that takes over readers inherits the earlier run's death, and the
    // earlier run needs a new one.
    if (index == list.size() || list[index].time > end)
      release(result, step, false, sign);
    else if (index > 0 && list[index - 1].time > getTime(earlier))
      release(result, list[index - 1].step, list[index - 1].reusable, sign);
    else
      release(result, earlier, false, sign);
  }
}

void Timeline::release(ValueId value, StepId step, bool reusable, int sign) {
  Bytes size = sign * problem.values[value].size;
  if (size == 0)
    return;
  Slot &slot = slots[step];
  slot.released += size;
  if (reusable)
    slot.reusable += size;
  areaChange += static_cast<double>(size) * static_cast<double>(slot.time);
  markStale(slot.time);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

void Timeline::markStale(Time time) {
  size_t index = getSpanIndex(time);
  if (!std::exchange(spans[index].stale, true))
    staleSpans.push_back(index);
}

Timeline::StepId Timeline::rescan(size_t index) {
  Span &span = spans[index];
  Bytes growth = 0, peak = 0;
  StepId fullest = span.first;
  if (span.first != kNone) {
    Time end = std::min(Time(index + 1) << 32, getTime(kExit));
    for (StepId step = span.first; getTime(step) < end; step = getNext(step)) {
      const Slot &slot = slots[step];
      if (Bytes memory = growth + slot.getRise(); memory > peak) {
        peak = memory;
        fullest = step;
      }
      growth += slot.allocated - slot.released;
    }
  }
  span.growth = growth;
  span.peak = peak;
  span.stale = false;
  return fullest;
}

void Timeline::refresh() {
  for (size_t index : staleSpans)
    rescan(index);
  staleSpans.clear();
}

Timeline::Pressure Timeline::getPressure(Bytes limit) {
  refresh();
  Bytes live = problem.resident, peak = live;
  double squares = 0;
  for (const Span &span : spans) {
    Bytes memory = live + span.peak;
    peak = std::max(peak, memory);
    if (memory > limit) {
      auto excess = static_cast<double>(memory - limit);
      squares += excess * excess;
    }
    live += span.growth;
  }
  return {peak, std::sqrt(squares)};
}

Timeline::StepId Timeline::findCrowdedStep(Bytes limit, double pick) {
  Pressure pressure = getPressure(limit);
  double remaining = pick * pressure.excess * pressure.excess;
  Bytes live = problem.resident;
  size_t chosen = 0;
  for (auto [index, span] : llvm::enumerate(spans)) {
    Bytes memory = live + span.peak;
    live += span.growth;
    if (span.first == kNone || (memory <= limit && memory < pressure.peak))
      continue;
    chosen = index;
    auto excess = static_cast<double>(memory - limit);
    remaining -= excess * excess;
    if (remaining < 0)
      break;
  }
  StepId step = rescan(chosen);
  return step == kNone ? getNext(kEntry) : step;
}

//===----------------------------------------------------------------------===//
// Lookups
//===----------------------------------------------------------------------===//

size_t Timeline::findRead(ValueId value, Time time) const {
  const auto &list = reads[value];
  return llvm::partition_point(
             list, [&](const Read &read) { return read.time < time; }) -
         list.begin();
}

Timeline::StepId Timeline::findRunBefore(NodeId node, Time time) const {
  for (StepId run : llvm::reverse(runs[node]))
    if (getTime(run) < time)
      return run;
  return kNone;
}

Timeline::StepId Timeline::findRunAfter(NodeId node, Time time) const {
  for (StepId run : runs[node])
    if (getTime(run) > time)
      return run;
  return kExit;
}

Timeline::StepId Timeline::findFirstReader(StepId step) const {
  NodeId node = getStep(step).node;
  Time end = getTime(findRunAfter(node, getTime(step)));
  StepId first = kNone;
  for (ValueId result : problem.nodes[node].results) {
    size_t index = findRead(result, getTime(step));
    if (index < reads[result].size() && reads[result][index].time <= end) {
      end = reads[result][index].time;
      first = reads[result][index].step;
    }
  }
  return first;
}

bool Timeline::isLive(ValueId value, Time time) const {
  size_t index = findRead(value, time);
  if (index == reads[value].size())
    return false;
  NodeId producer = problem.values[value].producer;
  return findRunBefore(producer, reads[value][index].time) ==
         findRunBefore(producer, time);
}
