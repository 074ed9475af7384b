//===- GapPicker.cpp - Picks what goes to the host ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Offload/GapPicker.h"

#include "Solver/Offload/CopyPlacer.h"
#include "Solver/Random.h"

using namespace mlir::ebb;
using namespace mlir::ebb::solver;

namespace {

class GapPicker {
public:
  GapPicker(const Problem &problem, const Plan &runs, const Task &task);

  /// Picks greedily for `limit`.
  Solution pickFor(Bytes limit);
  /// Exchanges gaps while that shortens the waits of the last pick.
  void improve(Solution &solution);

private:
  /// Some of the gaps, and the memory that is left if their copies take no
  /// time.
  struct Picks {
    std::vector<bool> isPicked;
    std::vector<Bytes> memory;
    /// Counts every copy on the host as if all were there at once.
    Bytes hostBytes = 0;
  };

  Bytes getSize(size_t gap) const {
    return problem.values[gaps[gap].value].size;
  }
  /// What picking `gap` adds on the host: nothing if the value is there anyway.
  Bytes getHostBytes(const Picks &picks, size_t gap) const;
  void toggle(Picks &picks, size_t gap) const;
  /// Adds gaps other than `banned` until the peak is within `limit`, or none
  /// lowers it, and then drops those that are not needed.
  void complete(Picks &picks, Bytes limit, size_t banned = SIZE_MAX) const;
  std::optional<size_t> findBest(const Picks &picks, Bytes limit,
                                 size_t banned) const;
  Solution evaluate(const Picks &picks, Bytes limit) const;

  const Problem &problem;
  const Task &task;
  CopyPlacer placer;
  std::vector<Gap> gaps;
  /// For each gap, the others of the same computation of its value.
  std::vector<llvm::SmallVector<size_t, 2>> siblings;
  Picks last;
};

} // namespace

GapPicker::GapPicker(const Problem &problem, const Plan &runs, const Task &task)
    : problem(problem), task(task),
      placer(problem, runs, task.budget.value_or(0)) {
  const Measurement &base = placer.getBase();
  Bytes excess = base.peak - task.budget.value_or(problem.resident);
  if (excess <= 0 || problem.link.bytesPerCost <= 0 ||
      task.options.hostBudget <= base.hostPeak)
    return;
  gaps = placer.findGaps();

  // Each pick looks at all steps, and each copy takes a barrier. So only the
  // gaps that free the most are weighed.
  size_t most = std::clamp<size_t>(20'000'000 / (runs.size() + 1), 256, 2048);
  auto getArea = [&](const Gap &gap) {
    return static_cast<double>(problem.values[gap.value].size) *
           static_cast<double>(gap.to - gap.from - 1);
  };
  llvm::erase_if(gaps, [&](const Gap &gap) {
    return problem.values[gap.value].size < excess / 2048;
  });
  if (gaps.size() > most) {
    auto getOrder = [](const Gap &gap) { return std::pair(gap.to, gap.value); };
    llvm::sort(gaps, [&](const Gap &lhs, const Gap &rhs) {
      return std::pair(-getArea(lhs), getOrder(lhs)) <
             std::pair(-getArea(rhs), getOrder(rhs));
    });
    gaps.resize(most);
    llvm::sort(gaps, [&](const Gap &lhs, const Gap &rhs) {
      return getOrder(lhs) < getOrder(rhs);
    });
  }
  siblings.resize(gaps.size());
  for (auto [index, gap] : llvm::enumerate(gaps))
    for (auto [other, sibling] : llvm::enumerate(gaps))
      if (other != index && gap.value == sibling.value &&
          gap.born == sibling.born)
        siblings[index].push_back(other);
}

Bytes GapPicker::getHostBytes(const Picks &picks, size_t gap) const {
  auto isPicked = [&](size_t other) { return picks.isPicked[other]; };
  return llvm::any_of(siblings[gap], isPicked) ? 0 : getSize(gap);
}

void GapPicker::toggle(Picks &picks, size_t gap) const {
  int sign = picks.isPicked[gap] ? -1 : 1;
  picks.isPicked[gap] = sign > 0;
  picks.hostBytes += sign * getHostBytes(picks, gap);
  for (size_t step = gaps[gap].from + 1; step < gaps[gap].to; ++step)
    picks.memory[step] -= sign * getSize(gap);
}

std::optional<size_t> GapPicker::findBest(const Picks &picks, Bytes limit,
                                          size_t banned) const {
  auto peak = llvm::max_element(picks.memory);
  if (*peak <= limit)
    return std::nullopt;
  size_t peakStep = peak - picks.memory.begin();
  std::vector<double> excessBefore = {0};
  for (Bytes bytes : picks.memory)
    excessBefore.push_back(
        excessBefore.back() +
        static_cast<double>(std::max<Bytes>(bytes - limit, 0)));

  std::optional<size_t> best;
  double highest = 0;
  for (auto [index, gap] : llvm::enumerate(gaps)) {
    if (gap.from >= peakStep || gap.to <= peakStep || picks.isPicked[index] ||
        index == banned ||
        picks.hostBytes + getHostBytes(picks, index) > task.options.hostBudget)
      continue;
    // A good gap spans all of the excess, leaves time for both of its copies,
    // and is no larger than it has to be.
    double spanned = (excessBefore[gap.to] - excessBefore[gap.from + 1]) /
                     excessBefore.back();
    auto time = static_cast<double>(
        std::min(placer.getStart(peakStep) - placer.getStart(gap.born + 1),
                 placer.getStart(gap.to) - placer.getStart(peakStep + 1)) +
        1);
    auto duration = static_cast<double>(problem.link.getCost(getSize(index)));
    auto size = static_cast<double>(getSize(index));
    auto excess = static_cast<double>(*peak - limit);
    double score =
        spanned * std::min(1.0, time / duration) *
        (1 +
         time / static_cast<double>(placer.getStart(picks.memory.size()) + 1)) *
        std::sqrt(std::min({1.0, excess / size, 64 * size / excess}));
    if (score > highest) {
      highest = score;
      best = index;
    }
  }
  return best;
}

void GapPicker::complete(Picks &picks, Bytes limit, size_t banned) const {
  std::vector<size_t> added;
  while (std::optional<size_t> gap = findBest(picks, limit, banned)) {
    toggle(picks, *gap);
    added.push_back(*gap);
  }
  limit = std::max(limit, *llvm::max_element(picks.memory));
  for (size_t gap : llvm::reverse(added))
    if (llvm::all_of(
            llvm::ArrayRef(picks.memory)
                .take_front(gaps[gap].to)
                .drop_front(gaps[gap].from + 1),
            [&](Bytes bytes) { return bytes + getSize(gap) <= limit; }))
      toggle(picks, gap);
}

Solution GapPicker::evaluate(const Picks &picks, Bytes limit) const {
  std::vector<Gap> picked;
  for (auto [gap, isPicked] : llvm::zip_equal(gaps, picks.isPicked))
    if (isPicked)
      picked.push_back(gap);
  Solution solution = {placer.place(picked, limit)};
  Measurement measured = measure(problem, solution.plan);
  solution.peak = measured.peak;
  solution.cost = measured.cost;
  solution.hostPeak = measured.hostPeak;
  return solution;
}

Solution GapPicker::pickFor(Bytes limit) {
  const Measurement &base = placer.getBase();
  last = {std::vector<bool>(gaps.size()), base.memory, base.hostPeak};
  if (!gaps.empty())
    complete(last, limit);
  return evaluate(last, limit);
}

void GapPicker::improve(Solution &solution) {
  size_t numRuns = placer.getRuns().size();
  auto numMoves = static_cast<size_t>(
      task.options.effort *
      static_cast<double>(std::min(8 * gaps.size(), 400'000 / (numRuns + 1))));
  Bytes limit = task.rank(solution.peak, solution.cost).first;
  Random random(1);
  for (size_t move = 0;
       move < numMoves && solution.cost > placer.getStart(numRuns); ++move) {
    std::vector<size_t> picked;
    for (auto [gap, isPicked] : llvm::enumerate(last.isPicked))
      if (isPicked)
        picked.push_back(gap);
    Picks next = last;
    size_t gap = random.below(gaps.size());
    if (!next.isPicked[gap] && random.chance(50))
      toggle(next, gap);
    if (!picked.empty() && random.chance(75)) {
      toggle(next, gap = picked[random.below(picked.size())]);
      complete(next, limit, gap);
    }
    if (next.hostBytes > task.options.hostBudget)
      continue;
    Solution other = evaluate(next, limit);
    if (other.peak <= limit && other.cost < solution.cost) {
      solution = std::move(other);
      last = std::move(next);
    }
  }
}

Solution solver::addCopies(const Problem &problem, const Plan &runs,
                           const Task &task) {
  GapPicker picker(problem, runs, task);
  Solution solution = picker.pickFor(task.budget.value_or(0));
  picker.improve(solution);
  if (solution.cost <= task.options.maxCost)
    return solution;

  // The lowest limit that is within the cap on work.
  Bytes low = solution.peak, high = measure(problem, runs).peak;
  solution = picker.pickFor(high);
  for (int round = 0; round < 8 && low + 1 < high; ++round) {
    Bytes middle = low + (high - low) / 2;
    Solution other = picker.pickFor(middle);
    bool isAffordable = other.cost <= task.options.maxCost;
    (isAffordable ? high : low) = middle;
    if (isAffordable)
      solution = std::move(other);
  }
  solution.limitedByCost = true;
  return solution;
}
