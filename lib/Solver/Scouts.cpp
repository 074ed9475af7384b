//===- Scouts.cpp - Walks on several threads, as if on one ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/Scouts.h"

#include "llvm/Support/ThreadPool.h"

#include <atomic>

using namespace mlir::ebb::solver;

/// Waking a thread takes about as long as this many moves.
static constexpr size_t kLeastMovesPerThread = 128;

Scouts::Scouts(const Problem &problem, const Plan &start,
               const SearchOptions &options, size_t movesEach)
    : options(options), tables(problem), movesEach(movesEach) {
  size_t numThreads = std::min<size_t>(
      {options.threads ? options.threads->getMaxConcurrency() : 1, kNumScouts,
       kNumScouts * movesEach / kLeastMovesPerThread});
  walkers.push_back(std::make_unique<Walker>(problem, tables, options,
                                             Timeline(problem, start)));
  while (walkers.size() < numThreads)
    walkers.push_back(
        std::make_unique<Walker>(problem, tables, options, getTimeline()));
}

void Scouts::restart(const Plan &plan) {
  getTimeline().reset(plan);
  wasRestarted = true;
  journal.clear();
  movesSinceRestart = 0;
}

void Scouts::scoutAll(const Climate &climate) {
  std::atomic<size_t> next = 0;
  auto work = [&](Walker &walker) {
    for (size_t scout = next++; scout < kNumScouts; scout = next++)
      walker.scout(climate, numRounds * kNumScouts + scout, movesEach,
                   trails[scout]);
  };
  if (walkers.size() == 1)
    return work(*walkers.front());

  llvm::ThreadPoolTaskGroup group(*options.threads);
  for (std::unique_ptr<Walker> &other : llvm::drop_begin(walkers)) {
    if (wasRestarted)
      other->timeline = getTimeline();
    group.async([&, walker = other.get()] {
      for (const Timeline::Edit &edit : journal)
        walker->timeline.apply(edit);
      walker->timeline.commit();
      work(*walker);
    });
  }
  work(*walkers.front());
  group.wait();
}

Scouts::Report Scouts::runRound(const Climate &climate,
                                llvm::function_ref<void(Bytes peak)> onMove) {
  scoutAll(climate);
  ++numRounds;
  wasRestarted = false;
  journal.clear();

  llvm::SmallVector<const Trail *, kNumScouts> ranking(
      llvm::make_pointer_range(trails));
  llvm::sort(ranking, [](const Trail *lhs, const Trail *rhs) {
    return std::pair(lhs->finalEnergy, lhs) < std::pair(rhs->finalEnergy, rhs);
  });
  Report report;
  bool outOfRoom = false;
  for (const Trail *trail : ranking) {
    walkers.front()->follow(climate, *trail, journal, [&](Bytes peak) {
      ++movesSinceRestart;
      onMove(peak);
    });
    report.shareWithinGoal += static_cast<double>(trail->numWithinGoal) /
                              static_cast<double>(kNumScouts * movesEach);
    report.leastRefusedPeak =
        std::min(report.leastRefusedPeak, trail->leastRefusedPeak);
    outOfRoom |= trail->outOfRoom;
  }
  // Spans grow uneven, and the times between steps run out.
  if (outOfRoom || movesSinceRestart > getTimeline().getNumSteps() / 8)
    restart(getTimeline().getPlan());
  return report;
}
