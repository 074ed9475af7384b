//===- Random.h - Random numbers that never vary ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SOLVER_RANDOM_H
#define EBB_LIB_SOLVER_RANDOM_H

#include "llvm/ADT/bit.h"

#include <cstddef>
#include <cstdint>

namespace mlir::ebb::solver {

/// SplitMix64. The standard library's distributions and `log` differ between
/// platforms, and every rank of a job must arrive at the same plan.
class Random {
public:
  explicit Random(uint64_t seed) : state(seed) {}

  uint64_t next() {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// Returns a number in [0, bound), for a bound of at most 2^32.
  size_t below(size_t bound) { return ((next() >> 32) * bound) >> 32; }

  bool chance(unsigned percent) { return below(100) < percent; }

  /// Returns a number in [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  /// Exceeds each whole number k with probability 2^-k.
  double exponential() {
    int whole = llvm::countl_zero(next());
    return whole + uniform();
  }

private:
  uint64_t state;
};

} // namespace mlir::ebb::solver

#endif // EBB_LIB_SOLVER_RANDOM_H
