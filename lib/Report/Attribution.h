//===- Attribution.h - Memory and time by name ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_REPORT_ATTRIBUTION_H
#define EBB_LIB_REPORT_ATTRIBUTION_H

#include "Analysis/MemoryCurve.h"
#include "Analysis/PeakExplanation.h"

#include <array>
#include <map>
#include <set>

namespace mlir::ebb {

/// What a part of a model takes.
struct Usage {
  /// By phase: the bytes at the peak, and the time over all trips of loops.
  std::array<int64_t, kNumPhases> bytes = {};
  std::array<double, kNumPhases> nanoseconds = {};
  /// At the peak before a fit.
  int64_t bytesBefore = 0;
  /// What is copied to the host and back, and the time of that which no work
  /// hides. `nanoseconds` includes the latter.
  double offloadedBytes = 0, fetchedBytes = 0, waitNanoseconds = 0;
  size_t numBuffers = 0;
  const LiveBuffer *largest = nullptr;
  /// The instructions that are recomputed, and the names of their root ops.
  size_t numRecomputed = 0;
  std::set<StringRef> recomputedOps;

  int64_t getBytes() const { return llvm::sum_of(bytes); }
  double getNanoseconds() const { return llvm::sum_of(nanoseconds); }
  Usage &operator+=(const Usage &other);
};

/// One name and line, or those of `count` repeated layers.
struct Layer {
  std::string name, line;
  Usage usage;
  size_t count = 1;

  /// Returns "NAME × COUNT".
  std::string getLabel() const;
};

/// Sums the temporaries at the peak, and the time, by place.
class Attribution {
public:
  /// Refers to the buffers of `explanation`.
  Attribution(const PeakMemory &memory, const PeakExplanation &explanation);

  /// Sets `bytesBefore` from the peak of `before`.
  void addBefore(const MemoryCurve &before);

  /// As `findPlace`, but looks at each location once.
  const ModelPlace &getPlace(Origin origin);

  /// Returns each name and line on its own.
  std::vector<Layer> getLayers() const;
  /// Returns what has some weight, the heaviest first, with repeated layers
  /// folded.
  std::vector<Layer> fold(function_ref<double(const Usage &)> getWeight) const;
  std::vector<Layer> foldByBytes() const;
  std::vector<Layer> foldByTime() const;
  std::vector<Layer> foldByCopies() const;
  Usage getTotal() const;

private:
  Usage &getUsage(const ModelPlace &place) {
    return usages[{place.name, place.line}];
  }
  void addTimes(const PeakMemory &memory, const Schedule &schedule,
                Origin origin, double numRuns);
  void addWaits(const Schedule &schedule, Origin origin, double numRuns);

  std::map<std::pair<std::string, std::string>, Usage> usages;
  std::array<DenseMap<Attribute, std::unique_ptr<ModelPlace>>, 2> places;
  size_t numVisited = 0;
};

} // namespace mlir::ebb

#endif // EBB_LIB_REPORT_ATTRIBUTION_H
