//===- Timeline.cpp - A plan that is cheap to edit ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Timeline.h"

#include <cmath>

using namespace mlir::ebb::solver;

/// The lists are so short that a call of `memmove` would take most of the time.
template <typename List, typename T>
static void insertAt(List &list, size_t index, T element) {
  list.push_back(element);
  for (T *slot = list.begin() + index; slot != list.end(); ++slot)
    std::swap(*slot, element);
}

template <typename List>
static void eraseAt(List &list, size_t index) {
  auto element = list.pop_back_val();
  for (auto *slot = list.end(); slot != list.begin() + index;)
    std::swap(*--slot, element);
}

/// The work of adding or removing a read that has `numLater` others to shift.
static size_t getEditWork(size_t numLater) { return 1 + numLater / 8; }

Timeline::Timeline(const Problem &problem, const Plan &plan)
    : problem(&problem), runs(problem.nodes.size()),
      reads(problem.values.size()) {
  reset(plan);
}

void Timeline::reset(const Plan &plan) {
  for (auto &list : runs)
    list.clear();
  for (auto &list : reads)
    list.clear();
  freeSlots.clear();
  staleSpans.clear();
  totals = {};

  auto stepsPerSpan = static_cast<Time>(std::sqrt(plan.size()) / 4) + 1;
  Time spacing = (Time(1) << 32) / stepsPerSpan;
  slots.assign(2, Slot());
  slots[kEntry].next = kExit;
  slots[kExit].previous = kEntry;
  slots[kExit].time = (plan.size() + 1) * spacing;
  groups.assign(getSpanIndex(slots[kExit].time) / kGroupSize + 1, Span());
  spans.assign(groups.size() * kGroupSize, Span());

  for (auto [index, step] : llvm::enumerate(plan)) {
    insert(step, kExit, (index + 1) * spacing);
    clearLog();
  }
  for (ValueId output : problem->outputs) {
    reads[output].push_back({slots[kExit].time, kExit, false});
    accountForRead(output, reads[output].size() - 1, +1);
  }
  repeated.clear();
  for (auto [node, list] : llvm::enumerate(runs))
    if (list.size() > 1)
      repeated.push_back(node);
  refresh();
  clearLog();
}

Plan Timeline::getPlan() const {
  Plan plan;
  plan.reserve(getNumSteps());
  for (StepId step = getNext(kEntry); step != kExit; step = getNext(step))
    plan.push_back(getStep(step));
  assignKinds(*problem, plan);
  return plan;
}

//===----------------------------------------------------------------------===//
// Edits
//===----------------------------------------------------------------------===//

Timeline::StepId Timeline::insert(Step step, StepId next, Time time) {
  if (freeSlots.empty()) {
    freeSlots.push_back(slots.size());
    slots.emplace_back();
  }
  StepId id = freeSlots.back();
  freeSlots.pop_back();
  const Node &node = problem->nodes[step.node];
  const Variant &variant = node.variants[step.variant];
  Slot &slot = slots[id];
  slot.time = time;
  slot.previous = getPrevious(next);
  slot.next = next;
  slot.step = step;
  slot.workspace = variant.workspace;
  slot.inPlace = node.inPlaceBytes;
  slot.allocated = std::max<Bytes>(variant.held, 0);
  slot.released = std::max<Bytes>(-variant.held, 0);
  slot.reusable = 0;
  for (ValueId result : node.results)
    slot.allocated += problem->values[result].size;

  markStale(time);
  link(id);
  log.links.push_back({id, true});
  for (Input input : node.inputs) {
    size_t index = findRead(input.value, time);
    log.positions.push_back(index);
    workDone += getEditWork(reads[input.value].size() - index);
    insertAt(reads[input.value], index, Read{time, id, input.reusable});
    accountForRead(input.value, index, +1);
  }
  accountForRun(id, +1);
  log.positions.push_back(countBefore(getRuns(step.node), time));
  insertAt(runs[step.node], log.positions.back(), Run{time, id});
  return id;
}

void Timeline::erase(StepId step) {
  NodeId node = getStep(step).node;
  Time time = getTime(step);
  size_t position = countBefore(getRuns(node), time);
  eraseAt(runs[node], position);
  accountForRun(step, -1);
  for (Input input : problem->nodes[node].inputs) {
    size_t index = findRead(input.value, time);
    log.positions.push_back(index);
    accountForRead(input.value, index, -1);
    eraseAt(reads[input.value], index);
    workDone += getEditWork(reads[input.value].size() - index);
  }
  log.positions.push_back(position);
  log.links.push_back({step, false});
  markStale(time);
  unlink(step);
}

void Timeline::apply(const Edit &edit) {
  if (edit.inserts)
    insert(edit.step, findStep(edit.time), edit.time);
  else
    erase(findRunBefore(edit.step.node, edit.time + 1).step);
}

void Timeline::commit(std::vector<Edit> *journal) {
  for (auto [step, inserted] : log.links) {
    if (journal)
      journal->push_back({getTime(step), getStep(step), inserted});
    if (!inserted)
      freeSlots.push_back(step);
    NodeId node = getStep(step).node;
    auto place = llvm::lower_bound(repeated, node);
    bool isListed = place != repeated.end() && *place == node;
    if (!isListed && runs[node].size() > 1)
      repeated.insert(place, node);
    else if (isListed && runs[node].size() == 1)
      repeated.erase(place);
  }
  refresh();
  clearLog();
}

void Timeline::rollback() {
  for (UndoLog::Link change : llvm::reverse(log.links))
    undo(change);
  for (const UndoLog::Release &change : log.releases) {
    slots[change.step].released -= change.released;
    slots[change.step].reusable -= change.reusable;
  }
  for (const auto &[index, span] : llvm::reverse(log.spans)) {
    groups[index / kGroupSize].stale |=
        span.peak != spans[index].peak || span.growth != spans[index].growth;
    spans[index] = span;
  }
  staleSpans.clear();
  totals = log.totals;
  clearLog();
}

void Timeline::undo(UndoLog::Link change) {
  auto [step, inserted] = change;
  NodeId node = getStep(step).node;
  auto inputs = llvm::reverse(problem->nodes[node].inputs);
  if (inserted) {
    eraseAt(runs[node], log.positions.pop_back_val());
    for (Input input : inputs)
      eraseAt(reads[input.value], log.positions.pop_back_val());
    unlink(step);
    freeSlots.push_back(step);
    return;
  }
  insertAt(runs[node], log.positions.pop_back_val(), Run{getTime(step), step});
  for (Input input : inputs)
    insertAt(reads[input.value], log.positions.pop_back_val(),
             Read{getTime(step), step, input.reusable});
  // In reverse order, an erased step's old neighbours are adjacent again.
  link(step);
}

void Timeline::clearLog() {
  log.links.clear();
  log.positions.clear();
  log.releases.clear();
  log.spans.clear();
  totals.areaChange = 0;
  log.totals = totals;
}

void Timeline::link(StepId step) {
  const Slot &slot = slots[step];
  slots[slot.previous].next = step;
  slots[slot.next].previous = step;
  Span &span = spans[getSpanIndex(slot.time)];
  if (span.first == kNone || span.first == slot.next)
    span.first = step;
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
}

void Timeline::accountForRead(ValueId value, size_t index, int sign) {
  const auto &list = reads[value];
  Bytes size = problem->values[value].size;
  NodeId producer = problem->values[value].producer;
  const Read &read = list[index];
  bool hasLater = index + 1 < list.size();
  // Most values are computed once, and most reads are not the last.
  if (size == 0 || (hasLater && runs[producer].size() == 1) ||
      (hasLater &&
       list[index + 1].time <= findRunAfter(producer, read.time).time))
    return;

  // This is the last read of its computation, so the value dies here instead.
  Run run = findRunBefore(producer, read.time);
  if (index > 0 && list[index - 1].time > run.time)
    release(-sign * size, list[index - 1].step, list[index - 1].reusable);
  else
    release(-sign * size, run.step, false);
  release(sign * size, read.step, read.reusable);
}

void Timeline::accountForRun(StepId step, int sign) {
  const Slot &slot = slots[step];
  const Node &node = problem->nodes[slot.step.node];
  const Variant &variant = node.variants[slot.step.variant];
  totals.cost += sign * variant.cost;
  totals.hostBytes += sign * variant.host;
  totals.numSteps += sign;
  Bytes growth = slot.allocated + std::min<Bytes>(variant.held, 0);
  totals.areaChange -=
      static_cast<double>(sign * growth) * static_cast<double>(slot.time);

  Run earlier = findRunBefore(slot.step.node, slot.time);
  Time end = findRunAfter(slot.step.node, slot.time).time;
  for (ValueId result : node.results) {
    Bytes size = sign * problem->values[result].size;
    if (size == 0)
      continue;
    const auto &list = reads[result];
    size_t index = findRead(result, slot.time);
    // A run that takes over readers inherits the earlier run's death, and the
    // earlier run needs a new one.
    if (index == list.size() || list[index].time > end)
      release(size, step, false);
    else if (index > 0 && list[index - 1].time > earlier.time)
      release(size, list[index - 1].step, list[index - 1].reusable);
    else
      release(size, earlier.step, false);
  }
}

void Timeline::release(Bytes size, StepId step, bool reusable) {
  Slot &slot = slots[step];
  log.releases.push_back({step, size, reusable ? size : 0});
  slot.released += size;
  slot.reusable += reusable ? size : 0;
  totals.areaChange +=
      static_cast<double>(size) * static_cast<double>(slot.time);
  markStale(slot.time);
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

inline void Timeline::markStale(Time time) {
  size_t index = getSpanIndex(time);
  if (spans[index].stale)
    return;
  log.spans.emplace_back(index, spans[index]);
  spans[index].stale = true;
  staleSpans.push_back(index);
}

void Timeline::rescan(size_t index) {
  Span &span = spans[index];
  Bytes growth = 0, peak = 0;
  StepId fullest = span.first;
  if (span.first != kNone) {
    Time end = std::min(Time(index + 1) << 32, getTime(kExit));
    for (StepId step = span.first; getTime(step) < end; step = getNext(step)) {
      const Slot &slot = slots[step];
      Bytes memory = growth + slot.getRise();
      fullest = memory > peak ? step : fullest;
      peak = std::max(peak, memory);
      growth += slot.allocated - slot.released;
    }
  }
  span = {growth, peak, span.first, fullest};
  groups[index / kGroupSize].stale = true;
}

void Timeline::refresh() {
  for (size_t index : staleSpans)
    rescan(index);
  staleSpans.clear();
}

template <typename Visitor>
Bytes Timeline::visitSpansOver(Bytes limit, Visitor visit) {
  refresh();
  Bytes live = problem->resident, peak = live;
  for (auto [index, group] : llvm::enumerate(groups)) {
    auto members = llvm::ArrayRef(spans).slice(index * kGroupSize, kGroupSize);
    if (group.stale) {
      Span sum;
      for (const Span &span : members) {
        sum.peak = std::max(sum.peak, sum.growth + span.peak);
        sum.growth += span.growth;
      }
      group = sum;
    }
    peak = std::max(peak, live + group.peak);
    if (live + group.peak <= limit) {
      live += group.growth;
      continue;
    }
    for (const Span &span : members) {
      if (live + span.peak > limit && span.first != kNone &&
          !visit(span, live + span.peak))
        return peak;
      live += span.growth;
    }
  }
  return peak;
}

Timeline::Pressure Timeline::getPressure(Bytes limit) {
  double squares = 0;
  Bytes peak = visitSpansOver(limit, [&](const Span &, Bytes memory) {
    auto excess = static_cast<double>(memory - limit);
    squares += excess * excess;
    return true;
  });
  return {peak, std::sqrt(squares)};
}

Timeline::StepId Timeline::findCrowdedStep(Bytes limit, Pressure pressure,
                                           double pick) {
  double remaining = pick * pressure.excess * pressure.excess;
  StepId chosen = getNext(kEntry);
  visitSpansOver(std::min(limit, pressure.peak - 1),
                 [&](const Span &span, Bytes memory) {
                   chosen = span.fullest;
                   auto excess = static_cast<double>(memory - limit);
                   return (remaining -= excess * excess) >= 0;
                 });
  return chosen;
}

//===----------------------------------------------------------------------===//
// Lookups
//===----------------------------------------------------------------------===//

Timeline::StepId Timeline::findStep(Time time) const {
  size_t index = getSpanIndex(time);
  while (index < spans.size() && spans[index].first == kNone)
    ++index;
  StepId step = index < spans.size() ? spans[index].first : kExit;
  while (getTime(step) < time)
    step = getNext(step);
  return step;
}

Timeline::StepId Timeline::findFirstReader(StepId step) const {
  NodeId node = getStep(step).node;
  Time end = findRunAfter(node, getTime(step)).time;
  StepId first = kNone;
  for (ValueId result : problem->nodes[node].results) {
    size_t index = findRead(result, getTime(step));
    if (index < reads[result].size() && reads[result][index].time <= end) {
      end = reads[result][index].time;
      first = reads[result][index].step;
    }
  }
  return first;
}

bool Timeline::isLive(ValueId value, Time time) const {
  const auto &list = reads[value];
  if (list.empty() || list.back().time < time)
    return false;
  llvm::ArrayRef<Run> made = getRuns(problem->values[value].producer);
  if (made.size() == 1)
    return made.front().time < time;
  return countBefore(made, list[findRead(value, time)].time) ==
         countBefore(made, time);
}
