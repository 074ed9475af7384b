//===- FitResult.h - What a fit found ---------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_FIT_FITRESULT_H
#define EBB_LIB_FIT_FITRESULT_H

#include "Analysis/PeakMemory.h"
#include "Fit/Split/Recipe.h"

#include <map>

namespace mlir::ebb {

struct MemoryCurve;

/// The figures of a module on its device, by ebb's own analysis.
struct Footprint {
  int64_t peak = 0;
  solver::Cost nanoseconds = 0;
  double matrixFlops = 0;
  int64_t hostPeak = 0;

  static Footprint get(const PeakMemory &memory) {
    return {memory.getPeak(), memory.getEntry().measurement.cost,
            memory.getEntry().matrixFlops, memory.getHostPeak()};
  }

  /// Both return the increase over `base` as a share: 0.1 for 10% more.
  double getExtraTime(const Footprint &base) const {
    return getExtra(static_cast<double>(nanoseconds),
                    static_cast<double>(base.nanoseconds));
  }
  double getExtraMatrixFlops(const Footprint &base) const {
    return getExtra(matrixFlops, base.matrixFlops);
  }

private:
  static double getExtra(double figure, double base) {
    return base > 0 ? figure / base - 1 : 0;
  }
};

/// The peak of a module by the measure that the budget is held against.
struct Reading {
  /// The resident bytes are those that no plan changes.
  int64_t resident = 0, temporaries = 0;
  /// Whether the compiler would not compile the module for its size.
  bool isRefused = false;
  /// Whether the compiler also stated no size, so that these figures are ebb's
  /// own.
  bool isEstimate = false;
  /// The number by which the outside measure knows this module.
  int64_t id = 0;
  int64_t hostBytes = 0;

  int64_t getPeak() const { return resident + temporaries; }
};

/// What was done to a pair of loops.
struct LoopChange {
  std::string sourceLine;
  int64_t bytesBefore, bytesAfter;
  /// How many times the forward loop runs again.
  size_t numLevels;
  /// The stacks on the host, which `bytesAfter` leaves out.
  int64_t hostBytes = 0;
  LocationAttr loc = {};
};

/// The values of one source line that spend some time on the host.
struct OffloadChange {
  size_t count = 0;
  int64_t bytes = 0;
};

/// A loop over chunks.
struct SplitChange {
  /// The largest value that it cuts, as that was before.
  std::string sourceLine;
  LocationAttr loc;
  RankedTensorType type;
  int64_t dimension = 0, bytes = 0;
  /// That dimension has `numParts` equal parts, and a chunk has `chunkSize`.
  int64_t numParts = 0, chunkSize = 1;

  /// Whether one part is still too large, so that the body is split further.
  bool isNested = false;
  size_t numOps = 0;

  int64_t getNumChunks() const {
    return llvm::divideCeilSigned(numParts, chunkSize);
  }
};

/// What a fit did.
struct Changes {
  /// How many more times instructions run, by the name of their root op, and by
  /// its source line.
  std::map<std::string, size_t> clonesByName, clonesByLine;
  std::map<std::string, OffloadChange> offloadsByLine;
  SmallVector<LoopChange> loops;
  SmallVector<SplitChange, 0> splits;
  /// What led to those splits.
  Recipe recipe;
  /// See LeanForm.h.
  bool isLean = false;
  /// How many ops got a larger workspace; see SpareWorkspace.h.
  size_t numGrownWorkspaces = 0;
};

struct FitResult {
  /// Why the search went no lower.
  enum class Stop : uint8_t {
    /// The budget is met.
    Budget,
    /// The arguments, results and constants alone are over the budget.
    Resident,
    /// The module as written holds more on the host than it may.
    HostBudget,
    /// A lower peak would take more work than `max-work` allows.
    MaxWork,
    /// The search found no plan with a lower peak.
    LeastPeak,
  };

  /// The names of the machine and of the entry.
  StringRef target, entry;
  /// Where the entry runs. Empty for a module on one device.
  std::string devices;
  /// As `getShardedNote` gives it.
  std::string shardedNote;
  /// Unset for `budget=min`.
  std::optional<int64_t> budget;
  /// The budget in ebb's own figures. It differs under an outside measure.
  std::optional<int64_t> modelBudget;
  std::optional<int64_t> hostBudget;

  bool isMet = false;
  Stop stop = Stop::Budget;
  bool limitedByWork = false;
  /// Whether the module changed, and whether by a plan rather than only in its
  /// spare workspaces.
  bool changed = false, planned = false;
  Changes changes;

  Footprint before, after;
  /// What an outside measure gave for the result.
  std::optional<Reading> reading;
  /// The memory over time before the fit.
  std::shared_ptr<const MemoryCurve> memoryBefore;
  /// After a miss, the analysis of the lowest module found.
  std::shared_ptr<const PeakMemory> lowest;
  /// After a miss, a larger host budget with which ebb's own analysis meets the
  /// budget, if one was found.
  struct WithHost {
    int64_t hostBudget, peak;
  };
  std::optional<WithHost> withHost;
  bool hasTriedHost = false;
  /// With `keepsProblem`, the search that planned the entry, as JSON.
  std::string problem;
};

} // namespace mlir::ebb

#endif // EBB_LIB_FIT_FITRESULT_H
