//===- Offsets.cpp - Lays buffers out in one stretch of memory ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// Allocations are placed one by one, each as low as it fits. Only the order is
// searched: a few plain ones first, and then the best of them again and again,
// with the allocations that stuck out moved forward.

#include "Solver/Offsets.h"

#include "Solver/Random.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

using namespace mlir::ebb::solver;
using llvm::ArrayRef;

namespace {
/// The spare buffers and then the frame lie in one space of addresses.
class Packer {
public:
  Packer(ArrayRef<Allocation> allocations, ArrayRef<SpareBuffer> spares);

  /// Places the allocations in this order, and returns the size of the frame.
  Bytes pack(ArrayRef<unsigned> order);
  /// Returns where `id` ends in the frame, or at most 0 if it lies elsewhere.
  Bytes getTop(unsigned id) const {
    return addresses[id] + allocations[id].size - starts.back();
  }
  Layout getLayout(Bytes size) const;
  /// No frame is smaller.
  Bytes getLowerBound() const;
  /// How many pairs of allocations have been looked at.
  size_t getWork() const { return work; }

private:
  struct Placed {
    size_t first, last;
    Bytes begin, end;
  };
  static constexpr size_t kStepsPerPeriod = 128;

  Bytes findAddress(const Allocation &allocation);

  ArrayRef<Allocation> allocations;
  ArrayRef<SpareBuffer> spares;
  size_t numSteps = 1, work = 0;
  /// The address of each spare buffer, and last that of the frame.
  std::vector<Bytes> starts = {0};
  std::vector<Bytes> addresses;
  /// For each period of steps, what begins in it and what lasts into it.
  std::vector<std::vector<Placed>> beginning, lasting;
  std::vector<std::pair<Bytes, Bytes>> taken;
};
} // namespace

Packer::Packer(ArrayRef<Allocation> allocations, ArrayRef<SpareBuffer> spares)
    : allocations(allocations), spares(spares), addresses(allocations.size()) {
  for (const Allocation &allocation : allocations)
    numSteps = std::max(numSteps, allocation.last + 1);
  for (const SpareBuffer &spare : spares)
    starts.push_back(llvm::alignTo(starts.back() + spare.size, kMaxAlignment));
}

Bytes Packer::findAddress(const Allocation &allocation) {
  taken.clear();
  auto collect = [&](ArrayRef<Placed> others) {
    work += others.size();
    for (const Placed &other : others)
      if (other.first <= allocation.last && allocation.first <= other.last)
        taken.emplace_back(other.begin, other.end);
  };
  size_t period = allocation.first / kStepsPerPeriod;
  collect(lasting[period]);
  for (; period <= allocation.last / kStepsPerPeriod; ++period)
    collect(beginning[period]);
  llvm::sort(taken);

  auto next = taken.begin();
  auto findGap = [&](Bytes address, Bytes limit) {
    for (; next != taken.end() && next->first < limit; ++next) {
      if (address + allocation.size <= next->first)
        break;
      address = std::max<Bytes>(
          address, llvm::alignTo(next->second, allocation.alignment));
    }
    return address;
  };
  for (auto [spare, start] : llvm::zip(spares, starts)) {
    if (spare.until <= allocation.last || spare.size < allocation.size ||
        spare.alignment < allocation.alignment)
      continue;
    Bytes address = findGap(start, start + spare.size);
    if (address + allocation.size <= start + spare.size)
      return address;
  }
  return findGap(starts.back(), std::numeric_limits<Bytes>::max());
}

Bytes Packer::pack(ArrayRef<unsigned> order) {
  beginning.assign(llvm::divideCeil(numSteps, kStepsPerPeriod), {});
  lasting.assign(beginning.size(), {});
  Bytes size = 0;
  for (unsigned id : order) {
    const Allocation &allocation = allocations[id];
    if (allocation.size == 0) {
      addresses[id] = starts.back();
      continue;
    }
    Bytes address = addresses[id] = findAddress(allocation);
    Placed placed = {allocation.first, allocation.last, address,
                     address + allocation.size};
    size_t period = allocation.first / kStepsPerPeriod;
    beginning[period].push_back(placed);
    while (++period <= allocation.last / kStepsPerPeriod)
      lasting[period].push_back(placed);
    size = std::max(size, getTop(id));
  }
  return size;
}

Layout Packer::getLayout(Bytes size) const {
  Layout layout;
  layout.size = size;
  for (auto [allocation, address] : llvm::zip_equal(allocations, addresses)) {
    size_t index = llvm::upper_bound(starts, address) - starts.begin() - 1;
    Position &position = layout.positions.emplace_back();
    position.offset = address - starts[index];
    if (index < spares.size())
      position.spare = index;
    else
      layout.alignment = std::max(layout.alignment, allocation.alignment);
  }
  return layout;
}

Bytes Packer::getLowerBound() const {
  std::vector<Bytes> changes(numSteps + 1);
  for (const Allocation &allocation : allocations) {
    changes[allocation.first] += allocation.size;
    changes[allocation.last + 1] -= allocation.size;
  }
  for (const SpareBuffer &spare : spares) {
    changes[0] -= spare.size;
    changes[std::min(spare.until, numSteps)] += spare.size;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return *llvm::max_element(changes);
}

Layout mlir::ebb::solver::assignOffsets(ArrayRef<Allocation> allocations,
                                        ArrayRef<SpareBuffer> spares) {
  constexpr size_t kMaxWork = 16'000'000, kMaxRounds = 1024;
  constexpr size_t kSteadyRounds = 128, kRoundsPerStart = 32;
  Packer packer(allocations, spares);
  Bytes bound = packer.getLowerBound();
  std::optional<Layout> best;
  std::vector<unsigned> order(allocations.size()), bestOrder;
  auto isDone = [&] { return best && best->size <= bound + bound / 1024; };
  auto attempt = [&] {
    Bytes size = packer.pack(order);
    if (!best || size <= best->size) {
      best = packer.getLayout(size);
      bestOrder = order;
    }
    return size;
  };
  auto attemptLargestFirst = [&](auto getKey) {
    if (isDone())
      return;
    std::iota(order.begin(), order.end(), 0);
    llvm::sort(order, [&](unsigned lhs, unsigned rhs) {
      return std::pair(getKey(allocations[rhs]), lhs) <
             std::pair(getKey(allocations[lhs]), rhs);
    });
    attempt();
  };
  auto getLength = [](const Allocation &any) {
    return static_cast<double>(any.last - any.first + 1);
  };
  attemptLargestFirst([&](const Allocation &any) {
    return std::pair(any.size, getLength(any));
  });
  attemptLargestFirst([&](const Allocation &any) {
    return std::pair(getLength(any), any.size);
  });
  attemptLargestFirst([&](const Allocation &any) {
    return getLength(any) * static_cast<double>(any.size);
  });

  Random random(0);
  order = bestOrder;
  for (size_t round = 0;
       round < kMaxRounds && !isDone() && packer.getWork() < kMaxWork;
       ++round) {
    // Steady moves can go round in a circle, so later ones are random.
    bool isSteady = round < kSteadyRounds;
    if (!isSteady && round % kRoundsPerStart == 0)
      order = bestOrder;
    Bytes limit = bound + (attempt() - bound) / 2;
    for (size_t index = 1; index < order.size(); ++index)
      if (packer.getTop(order[index]) > limit)
        std::rotate(order.begin() +
                        (isSteady ? index / 2 : random.below(index)),
                    order.begin() + index, order.begin() + index + 1);
  }
  return std::move(*best);
}
