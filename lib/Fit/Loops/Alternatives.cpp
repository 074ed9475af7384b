//===- Alternatives.cpp - Reversals worth offering ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Loops/Alternatives.h"

#include "Analysis/Copies.h"
#include "Fit/Loops/Residuals.h"
#include "Solver/Search.h"

using namespace mlir;
using namespace mlir::ebb;

/// Each level runs the forward loop once more.
static constexpr unsigned kMaxLevels = 6;

/// Returns the spans, `numLevels` of them, that take the least memory when a
/// state that waits for the backward loop counts `weight` times.
static SmallVector<int64_t> chooseSpans(int64_t trips, double stateBytes,
                                        double residualBytes,
                                        unsigned numLevels, double weight) {
  SmallVector<int64_t> best;
  double least = std::numeric_limits<double>::infinity();
  auto next = [](int64_t number) { return number + 1 + number / 32; };
  for (int64_t first = 1; first <= trips;
       first = std::min(next(first), std::max(trips, first + 1))) {
    for (int64_t factor = 2; factor <= trips; factor = next(factor)) {
      SmallVector<int64_t> spans = {first};
      while (spans.size() < numLevels && spans.back() <= trips)
        spans.push_back(spans.back() * factor);
      if (spans.back() > trips)
        break;
      // Trips that are left over need loops of their own, so they count extra.
      int64_t whole = trips / spans.back();
      double states = weight * (static_cast<double>(whole) +
                                (trips % spans.back() ? 1.5 : 0)) +
                      static_cast<double>((numLevels - 1) * factor);
      double bytes =
          states * stateBytes + static_cast<double>(first) * residualBytes;
      if (bytes < least) {
        least = bytes;
        best = spans;
      }
      if (numLevels == 1)
        break;
    }
  }
  return best;
}

/// Appends the reversals that stack `residuals` for only a few trips at a time.
static void addReruns(const LoopPair &pair, ArrayRef<Value> residuals,
                      const Machine &machine,
                      std::vector<Reversal> &reversals) {
  const CountedLoop &loop = pair.forward;
  SmallVector<Value> state = getYielded(loop, findNeededState(loop, residuals));
  TypeRange types = ValueRange(state).getTypes();
  if (residuals.empty() || !llvm::all_of(types, [&](Type type) {
        return loop.model->canStack(type);
      }))
    return;
  auto stateBytes = static_cast<double>(machine.getBytes(state) + 1);
  auto residualBytes = static_cast<double>(machine.getBytes(residuals) + 1);
  for (unsigned numLevels = 1; numLevels <= kMaxLevels; ++numLevels) {
    SmallVector<int64_t> last;
    // The peak may fall in the backward loop, or while other loops run.
    for (double weight : {1, 16}) {
      SmallVector<int64_t> spans = chooseSpans(
          loop.getTrips(), stateBytes, residualBytes, numLevels, weight);
      if (!spans.empty() && spans != last)
        reversals.push_back({SmallVector<Value>(residuals), spans});
      last = spans;
    }
  }
}

static int64_t getPeak(const MeasuredReversal &entry) {
  return entry.forward.held +
         std::max(entry.forward.workspace, entry.backward.workspace);
}

static solver::Cost getCost(const MeasuredReversal &entry) {
  return entry.forward.cost + entry.backward.cost;
}

static bool isNoWorse(const MeasuredReversal &lhs,
                      const MeasuredReversal &rhs) {
  return lhs.forward.held <= rhs.forward.held &&
         lhs.forward.host <= rhs.forward.host && getPeak(lhs) <= getPeak(rhs) &&
         getCost(lhs) <= getCost(rhs);
}

/// Adds `entry` unless another is as good, and removes those that it beats.
static void keepIfBest(std::vector<MeasuredReversal> &kept,
                       MeasuredReversal entry) {
  if (llvm::any_of(kept, [&](const MeasuredReversal &other) {
        return isNoWorse(other, entry);
      }))
    return;
  llvm::erase_if(kept, [&](const MeasuredReversal &other) {
    return isNoWorse(entry, other);
  });
  kept.push_back(std::move(entry));
}

/// Returns `head` with the last `numTail` of `trips` done as in `tail`. Its
/// figures lie between theirs, so it is not built to be measured.
static MeasuredReversal blend(MeasuredReversal head,
                              const MeasuredReversal &tail, int64_t numTail,
                              int64_t trips) {
  auto scale = [&](int64_t figure, int64_t count) {
    return static_cast<int64_t>(static_cast<double>(figure) *
                                static_cast<double>(count) /
                                static_cast<double>(trips));
  };
  ArrayRef<int64_t> spans = head.reversal.spans;
  int64_t numHead = trips - numTail;
  int64_t tailBytes = scale(tail.forward.held, numTail);
  // Trips that are left over keep one more state.
  int64_t numKept =
      spans.empty()
          ? numHead
          : llvm::divideCeilSigned(numHead, spans.back()) * spans.back();
  int64_t held = tailBytes + scale(head.forward.held, numKept);
  auto mix = [&](solver::Variant first, solver::Variant last) {
    return scale(first.cost, numHead) + scale(last.cost, numTail);
  };
  head.reversal.tailTrips = numTail;
  head.reversal.tailResiduals = tail.reversal.residuals;
  head.forward = {std::max(head.forward.workspace, tail.forward.workspace),
                  mix(head.forward, tail.forward), held,
                  scale(head.forward.host, numKept)};
  // The tail's stacks are gone by the time that the head is reversed.
  head.backward = {
      std::max(head.backward.workspace - tailBytes, tail.backward.workspace),
      mix(head.backward, tail.backward), -held};
  return head;
}

/// The fewest trips that `reversal` can apply to. A stack on the host must be
/// filled by a loop.
static int64_t getLeastTrips(const Reversal &reversal) {
  return (reversal.spans.empty() ? 1 : reversal.spans.back()) *
         (reversal.onHost.empty() ? 1 : 2);
}

/// Fills the gaps between the sizes of `kept`, in steps of a few percent.
static void addBlends(std::vector<MeasuredReversal> &kept, int64_t trips) {
  const auto pure =
      llvm::filter_to_vector<0>(kept, [](const MeasuredReversal &any) {
        return any.reversal.tailTrips == 0;
      });
  for (const MeasuredReversal &head : pure) {
    // The time that another alternative saves, for each byte that it adds.
    auto getGain = [&](const MeasuredReversal &tail) {
      if (!tail.reversal.spans.empty() || tail.forward.host > 0 ||
          tail.forward.held <= head.forward.held)
        return 0.0;
      return static_cast<double>(getCost(head) - getCost(tail)) /
             static_cast<double>(tail.forward.held - head.forward.held);
    };
    const MeasuredReversal &tail =
        *llvm::max_element(pure, [&](const auto &lhs, const auto &rhs) {
          return getGain(lhs) < getGain(rhs);
        });
    if (getGain(tail) <= 0)
      continue;
    int64_t leastHead = getLeastTrips(head.reversal);
    int64_t each = (tail.forward.held - head.forward.held) / trips + 1;
    int64_t least = getPeak(head) / each / 16;
    for (int64_t numTail = least + 1; numTail <= trips - leastHead;
         numTail += std::max(least, numTail / 16) + 1)
      keepIfBest(kept, blend(head, tail, numTail, trips));
  }
}

/// Returns the values of which the forward loop stacks one slice at a time.
static SmallVector<Value> getStacked(const CountedLoop &loop,
                                     const Reversal &reversal) {
  if (reversal.spans.empty())
    return reversal.residuals;
  return getYielded(loop, findNeededState(loop, reversal.residuals));
}

/// Returns which of `stacked` go to the host: the largest, up to `maxBytes` in
/// all. Returns nothing if none does.
static SmallVector<bool> pickForHost(ArrayRef<Value> stacked, int64_t maxBytes,
                                     const Machine &machine) {
  auto order = llvm::to_vector(llvm::seq(stacked.size()));
  llvm::sort(order, [&](size_t lhs, size_t rhs) {
    return std::pair(-machine.getBytes(stacked[lhs]), lhs) <
           std::pair(-machine.getBytes(stacked[rhs]), rhs);
  });
  SmallVector<bool> onHost(stacked.size());
  int64_t least = machine.getBytes(stacked) / 128;
  for (size_t index : order) {
    int64_t bytes = machine.getBytes(stacked[index]);
    onHost[index] = least <= bytes && bytes <= maxBytes &&
                    canCopyToHost(stacked[index].getType());
    maxBytes -= onHost[index] ? bytes : 0;
  }
  return llvm::is_contained(onHost, true) ? onHost : SmallVector<bool>();
}

/// Adds the forms of `entry` that keep stacks on the host.
static void addOffloads(const LoopPair &pair, const MeasuredReversal &entry,
                        const PeakMemory &memory, int64_t hostRoom,
                        std::vector<MeasuredReversal> &kept) {
  const Machine &machine = memory.getMachine();
  const Reversal &reversal = entry.reversal;
  int64_t trips = pair.forward.getTrips();
  int64_t numSlices = trips / getLeastTrips(reversal);
  if (numSlices < 2)
    return;
  SmallVector<Value> stacked = getStacked(pair.forward, reversal);
  int64_t hidden = solver::scaleCost(entry.forward.cost / numSlices,
                                     getHostLink(machine).bytesPerCost);

  // As much as there is room for, and as much of that as the forward loop
  // hides.
  SmallVector<bool> last;
  for (int64_t bytes :
       {hostRoom / numSlices, std::min(hidden, hostRoom / numSlices)}) {
    Reversal offloaded = reversal;
    offloaded.onHost = pickForHost(stacked, bytes, machine);
    if (std::exchange(last, offloaded.onHost) != offloaded.onHost &&
        !last.empty())
      if (auto measured = measureReversal(pair, std::move(offloaded), memory))
        keepIfBest(kept, std::move(*measured));
  }

  // If a large stack is left for lack of room, its first trips may still fit.
  Reversal all = reversal;
  all.onHost = pickForHost(stacked, kMaxBytes, machine);
  if (!reversal.spans.empty() ||
      all.onHost == pickForHost(stacked, hostRoom / numSlices, machine))
    return;
  if (auto head = measureReversal(pair, std::move(all), memory))
    if (int64_t numHead = hostRoom / (head->forward.host / trips);
        numHead >= 2 && numHead < trips)
      keepIfBest(kept, blend(*head, entry, trips - numHead, trips));
}

std::vector<MeasuredReversal> ebb::findReversals(const LoopPair &pair,
                                                 const PeakMemory &memory,
                                                 int64_t hostRoom) {
  const Machine &machine = memory.getMachine();
  std::vector<SmallVector<Value>> sets = findResidualSets(pair, memory);
  bool canRerun = canRerunTrips(pair, memory.getContexts());
  std::vector<Reversal> reversals;
  for (auto [index, residuals] : llvm::enumerate(sets)) {
    reversals.push_back({residuals, {}});
    if (canRerun &&
        (index == 0 || index == sets.size() / 2 || index + 1 == sets.size()))
      addReruns(pair, residuals, machine, reversals);
  }

  std::vector<MeasuredReversal> kept;
  for (Reversal &reversal : reversals)
    if (std::optional<MeasuredReversal> entry =
            measureReversal(pair, std::move(reversal), memory))
      keepIfBest(kept, std::move(*entry));
  if (hostRoom > 0)
    for (const MeasuredReversal &entry : std::vector(kept))
      addOffloads(pair, entry, memory, hostRoom, kept);
  addBlends(kept, pair.forward.getTrips());
  return kept;
}
