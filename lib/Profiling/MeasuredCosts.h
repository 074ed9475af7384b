//===- MeasuredCosts.h - The costs that a profile gives ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_PROFILING_MEASUREDCOSTS_H
#define EBB_LIB_PROFILING_MEASUREDCOSTS_H

#include "Formats/Profile.h"
#include "Profiling/CostKeys.h"

#include "llvm/ADT/StringMap.h"

namespace mlir::ebb {

class PeakMemory;

class MeasuredCosts final : public MeasuredTimes {
public:
  explicit MeasuredCosts(const formats::Profile &profile);

  /// Returns the least time that was measured for an instruction with the same
  /// key, since caches, page faults and other processes only ever add to it.
  ///
  /// An estimate for another device cannot be weighed against those times. So
  /// without such an instruction, this goes by the rate of the most similar.
  std::optional<double>
  getSeconds(const InstructionWork &instruction) const override;

  struct Coverage {
    size_t numMatched = 0, numInstructions = 0;
    /// Those without a match that read or write a stack. A fit drops or
    /// shortens stacks, so its profile cannot be expected to have them.
    size_t numWithStacks = 0;

    bool isEnough() const {
      return numMatched > 0 ? 2 * numMatched >= numInstructions - numWithStacks
                            : numInstructions == 0;
    }
  };
  /// Counts the instructions that a profile can have a key for.
  Coverage getCoverage(const PeakMemory &memory) const;

private:
  /// The time for an amount of matrix flops, or else of bytes.
  struct Rate {
    double seconds = 0, amount = 0;
  };
  struct Rates {
    llvm::StringMap<Rate> byName;
    Rate overall;
  };

  llvm::StringMap<double> secondsByKey;
  Rates matrixRates, otherRates;
  /// Only a cache.
  mutable CostKeys keys;
};

/// Reads the profile at `path`, and tells `os` how much of `module` it covers.
/// Emits an error if it cannot be read, or has under half of the instructions.
FailureOr<MeasuredCosts> loadCosts(const std::string &path, ModuleOp module,
                                   StringRef entryName, const Machine &machine,
                                   raw_ostream &os);

} // namespace mlir::ebb

#endif // EBB_LIB_PROFILING_MEASUREDCOSTS_H
