//===- Checks.cpp - The checks in StableHLO's test programs ---------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/CudaStream.h"
#include "Runtime/ExecutionContext.h"
#include "ebb/Formats/KernelInterface.h"

#include <cmath>
#include <cstring>
#include <sstream>

using namespace mlir::ebb::runtime;

namespace {
/// An IEEE float of any width up to 64 bits.
struct Real {
  Real(uint64_t bits, const EbbCheck &check) {
    int width = static_cast<int>(8 * check.elementBytes);
    int mantissaBits = static_cast<int>(check.mantissaBits);
    uint64_t magnitude = bits & ((uint64_t(1) << (width - 1)) - 1);
    uint64_t unit = uint64_t(1) << mantissaBits, fraction = magnitude % unit;
    int exponent = static_cast<int>(magnitude / unit);
    int bias = (1 << (width - mantissaBits - 2)) - 1;
    if (exponent == 2 * bias + 1)
      value = fraction ? NAN : INFINITY;
    else
      value = std::ldexp(static_cast<double>(fraction + (exponent ? unit : 0)),
                         std::max(exponent, 1) - bias - mantissaBits);
    bool isNegative = bits != magnitude;
    value = isNegative ? -value : value;
    rank = (uint64_t(1) << 63) + (isNegative ? -magnitude : magnitude);
  }

  double value;
  /// Neighbouring floats have neighbouring ranks, and the two zeros have one.
  uint64_t rank;
};
} // namespace

static bool holds(int64_t expectation, Real actual, Real expected) {
  constexpr uint64_t kMaxUnitsInLastPlace = 3;
  constexpr double kMaxDistance = 0.001;
  if (actual.value == expected.value ||
      (std::isnan(actual.value) && std::isnan(expected.value)))
    return true;
  if (!std::isfinite(actual.value) || !std::isfinite(expected.value))
    return false;
  if (expectation == EbbExpectClose)
    return std::max(actual.rank, expected.rank) -
               std::min(actual.rank, expected.rank) <=
           kMaxUnitsInLastPlace;
  return expectation == EbbExpectAlmostEqual &&
         std::abs(actual.value - expected.value) <= kMaxDistance;
}

void ebbCheck(const EbbCheck *check, const void *actual, const void *expected,
              const char *location) {
  std::vector<char> copies;
  if (CudaStream *stream = CudaStream::getCurrent()) {
    size_t bytes = check->numElements * check->elementBytes;
    copies.resize(2 * bytes);
    stream->copyToHost(copies.data(), actual, bytes);
    stream->copyToHost(copies.data() + bytes, expected, bytes);
    if (stream->synchronize().failed())
      return;
    actual = copies.data();
    expected = copies.data() + bytes;
  }
  auto getBits = [&](const void *array, int64_t index) {
    uint64_t bits = 0;
    std::memcpy(&bits,
                static_cast<const char *>(array) + index * check->elementBytes,
                check->elementBytes);
    return bits;
  };
  for (int64_t index = 0; index < check->numElements; ++index) {
    uint64_t got = getBits(actual, index), wanted = getBits(expected, index);
    bool isFloat = check->mantissaBits > 0;
    if (got == wanted ||
        (isFloat && holds(check->expectation, {got, *check}, {wanted, *check})))
      continue;
    std::ostringstream message;
    message.precision(check->elementBytes == sizeof(double) ? 17 : 9);
    message << location << " fails at element " << index << ": ";
    if (isFloat)
      message << Real(got, *check).value << " instead of "
              << Real(wanted, *check).value;
    else
      message << std::showbase << std::hex << got << " instead of " << wanted;
    if (ExecutionContext *context = ExecutionContext::getCurrent())
      context->fail(message.str());
    return;
  }
}
