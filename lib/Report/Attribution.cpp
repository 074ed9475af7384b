//===- Attribution.cpp - Memory and time by name --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report/Attribution.h"

#include "Formats/LayerNames.h"

using namespace mlir;
using namespace mlir::ebb;

Usage &Usage::operator+=(const Usage &other) {
  for (size_t phase : llvm::seq(kNumPhases)) {
    bytes[phase] += other.bytes[phase];
    nanoseconds[phase] += other.nanoseconds[phase];
  }
  bytesBefore += other.bytesBefore;
  offloadedBytes += other.offloadedBytes;
  fetchedBytes += other.fetchedBytes;
  waitNanoseconds += other.waitNanoseconds;
  numBuffers += other.numBuffers;
  // An explanation lists the larger buffers first.
  if (!largest || (other.largest && other.largest < largest))
    largest = other.largest;
  numRecomputed += other.numRecomputed;
  recomputedOps.insert(other.recomputedOps.begin(), other.recomputedOps.end());
  return *this;
}

std::string Layer::getLabel() const { return formats::withCount(name, count); }

Attribution::Attribution(const PeakMemory &memory,
                         const PeakExplanation &explanation) {
  for (const LiveBuffer &buffer : explanation.buffers) {
    if (buffer.isResident)
      continue;
    const ModelPlace &place = getPlace(buffer.maker);
    Usage &usage = getUsage(place);
    usage.bytes[llvm::to_underlying(place.phase)] += buffer.size;
    if (usage.numBuffers++ == 0)
      usage.largest = &buffer;
  }
  addTimes(memory, memory.getEntry(), {}, 1);
}

const ModelPlace &Attribution::getPlace(Origin origin) {
  std::unique_ptr<ModelPlace> &place = places[origin.isClone][origin.loc];
  if (!place)
    place = std::make_unique<ModelPlace>(findPlace(origin));
  return *place;
}

void Attribution::addTimes(const PeakMemory &memory, const Schedule &schedule,
                           Origin origin, double numRuns) {
  // A callee is visited for each way to reach it, which can be beyond counting.
  // Past this many instructions, a call answers for its callees.
  constexpr size_t kMaxVisited = 500'000;
  numVisited += schedule.order.size();
  for (auto [instruction, node] :
       llvm::zip_equal(schedule.graph.instructions, schedule.problem.nodes)) {
    Operation *root = instruction.root;
    const ModelPlace &place = getPlace(origin.of(root));
    Usage &usage = getUsage(place);
    if (place.phase == Phase::Recomputed) {
      ++usage.numRecomputed;
      usage.recomputedOps.insert(root->getName().getStringRef());
    }
    if (std::optional<MemorySpace> space = getDestinationSpace(root))
      (space == MemorySpace::Host ? usage.offloadedBytes
                                  : usage.fetchedBytes) +=
          numRuns *
          static_cast<double>(memory.getMachine().getBytes(root->getResults()));

    // A copy takes time only where it is waited for.
    if (node.copies)
      continue;

    CalleeUse use = memory.getCalleeUse(schedule.graph, instruction);
    bool descends = !use.blocks.empty() && numVisited < kMaxVisited;
    usage.nanoseconds[llvm::to_underlying(place.phase)] +=
        numRuns * (descends ? instruction.seconds * 1e9
                            : static_cast<double>(node.variants[0].cost));
    if (!descends)
      continue;
    auto isFaster = [&](Block *lhs, Block *rhs) {
      return memory.getSchedule(lhs).measurement.cost <
             memory.getSchedule(rhs).measurement.cost;
    };
    if (use.isBranch)
      use.blocks = ArrayRef(llvm::max_element(use.blocks, isFaster), 1);
    // The bound keeps a product of many trip counts finite.
    for (Block *callee : use.blocks)
      addTimes(memory, memory.getSchedule(callee), origin.enter(root),
               std::min(numRuns * use.trips, 0x1p200));
  }
  addWaits(schedule, origin, numRuns);
}

/// The wait of a step goes to the copies that must end there, by their lengths.
void Attribution::addWaits(const Schedule &schedule, Origin origin,
                           double numRuns) {
  const solver::Measurement &measurement = schedule.measurement;
  auto getStep = [&](const solver::Transfer &transfer) {
    return std::min(transfer.end, measurement.waits.size() - 1);
  };
  DenseMap<size_t, double> durations;
  for (const solver::Transfer &transfer : measurement.transfers)
    durations[getStep(transfer)] += static_cast<double>(transfer.duration);
  for (const solver::Transfer &transfer : measurement.transfers) {
    size_t step = getStep(transfer);
    double wait = numRuns * static_cast<double>(measurement.waits[step]) *
                  static_cast<double>(transfer.duration) /
                  std::max(durations[step], 1.0);
    const ModelPlace &place = getPlace(origin.of(
        schedule.graph.instructions[schedule.order[transfer.start].node].root));
    getUsage(place).waitNanoseconds += wait;
    getUsage(place).nanoseconds[llvm::to_underlying(place.phase)] += wait;
  }
}

void Attribution::addBefore(const MemoryCurve &before) {
  for (auto [maker, bytes] : before.getPeak().temporaries)
    getUsage(getPlace(before.makers[maker])).bytesBefore += bytes;
}

std::vector<Layer> Attribution::getLayers() const {
  std::vector<Layer> layers;
  layers.reserve(usages.size());
  for (const auto &[key, usage] : usages)
    layers.push_back({key.first, key.second, usage});
  return layers;
}

std::vector<Layer>
Attribution::fold(function_ref<double(const Usage &)> getWeight) const {
  struct Group {
    std::set<std::string> names;
    Usage usage;
  };
  std::map<std::pair<std::string, std::string>, Group> groups;
  for (const auto &[key, usage] : usages) {
    if (getWeight(usage) <= 0)
      continue;
    Group &group = groups[{formats::getNamePattern(key.first), key.second}];
    group.names.insert(key.first);
    group.usage += usage;
  }
  // A multimap keeps layers of one weight in the order of their names.
  std::multimap<double, Layer, std::greater<>> byWeight;
  for (const auto &[key, group] : groups)
    byWeight.emplace(getWeight(group.usage),
                     Layer{formats::foldNames(group.names), key.second,
                           group.usage, group.names.size()});
  auto layers = llvm::make_second_range(byWeight);
  return {layers.begin(), layers.end()};
}

std::vector<Layer> Attribution::foldByBytes() const {
  return fold(
      [](const Usage &usage) { return static_cast<double>(usage.getBytes()); });
}

std::vector<Layer> Attribution::foldByTime() const {
  return fold([](const Usage &usage) { return usage.getNanoseconds(); });
}

std::vector<Layer> Attribution::foldByCopies() const {
  return fold([](const Usage &usage) {
    return usage.offloadedBytes + usage.fetchedBytes;
  });
}

Usage Attribution::getTotal() const {
  Usage total;
  for (const Usage &usage : llvm::make_second_range(usages))
    total += usage;
  return total;
}
