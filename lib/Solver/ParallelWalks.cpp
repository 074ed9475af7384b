//===- ParallelWalks.cpp - Walks from one plan, on threads ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Solver/ParallelWalks.h"

#include "llvm/Support/ThreadPool.h"

#include <atomic>

using namespace mlir::ebb::solver;

/// Waking a thread takes about as long as this many moves.
static constexpr size_t kLeastMovesPerThread = 128;

ParallelWalks::ParallelWalks(const Problem &problem, const Plan &start,
                             const SearchOptions &options, size_t movesEach)
    : options(options), tables(problem), movesEach(movesEach) {
  size_t numThreads = std::min<size_t>(
      {options.threads ? options.threads->getMaxConcurrency() : 1, kNumWalks,
       kNumWalks * movesEach / kLeastMovesPerThread});
  walkers.push_back(std::make_unique<Walker>(problem, tables, options,
                                             Timeline(problem, start)));
  while (walkers.size() < numThreads)
    walkers.push_back(
        std::make_unique<Walker>(problem, tables, options, getTimeline()));
}

void ParallelWalks::restart(const Plan &plan) {
  getTimeline().reset(plan);
  wasRestarted = true;
  journal.clear();
  movesSinceRestart = 0;
}

void ParallelWalks::walkAll(const Acceptance &acceptance) {
  std::atomic<size_t> next = 0;
  auto work = [&](Walker &walker) {
    for (size_t index = next++; index < kNumWalks; index = next++)
      walker.explore(acceptance, numRounds * kNumWalks + index, movesEach,
                     walks[index]);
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

ParallelWalks::Report
ParallelWalks::runRound(const Acceptance &acceptance,
                        llvm::function_ref<void(Bytes peak)> onMove) {
  walkAll(acceptance);
  ++numRounds;
  wasRestarted = false;
  journal.clear();

  llvm::SmallVector<const Walk *, kNumWalks> ranking(
      llvm::make_pointer_range(walks));
  llvm::sort(ranking, [](const Walk *lhs, const Walk *rhs) {
    return std::pair(lhs->finalEnergy, lhs) < std::pair(rhs->finalEnergy, rhs);
  });
  Report report;
  bool outOfRoom = false;
  for (const Walk *walk : ranking) {
    walkers.front()->follow(acceptance, *walk, journal, [&](Bytes peak) {
      ++movesSinceRestart;
      onMove(peak);
    });
    report.shareWithinGoal += static_cast<double>(walk->numWithinGoal) /
                              static_cast<double>(kNumWalks * movesEach);
    report.leastRefusedPeak =
        std::min(report.leastRefusedPeak, walk->leastRefusedPeak);
    outOfRoom |= walk->outOfRoom;
  }
  // Spans grow uneven, and the times between steps run out.
  if (outOfRoom || movesSinceRestart > getTimeline().getNumSteps() / 8)
    restart(getTimeline().getPlan());
  return report;
}
