//===- Segments.cpp - Cuts a window into plain ones -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Runtime/Cuda/Segments.h"

#include "Runtime/Loops.h"

#include <algorithm>
#include <numeric>

using namespace mlir::ebb::runtime;
using namespace mlir::ebb::runtime::cuda;

/// Sets the input of `segment`, whose first result and tap meet at `origin`.
/// Returns whether an even padding gives just its results.
static bool placeInput(Segment &segment, int64_t origin, int64_t extent) {
  int64_t span = (segment.taps.count - 1) * segment.dilation + 1;
  int64_t end = origin + (segment.result.count - 1) * segment.stride + span;
  segment.padding = std::max<int64_t>(-origin, 0);
  segment.input.first = origin + segment.padding;
  segment.input.count = std::min(end, extent) - segment.input.first;
  int64_t room = segment.input.count + 2 * segment.padding - span;
  return segment.input.count > 0 && segment.padding < span && room >= 0 &&
         room / segment.stride + 1 == segment.result.count;
}

static Segment::Range slice(Segment::Range range, int64_t begin, int64_t end) {
  return {range.first + begin * range.step, end - begin, range.step};
}

/// With uneven padding, the results at the borders get segments of their own,
/// which leave out the taps that meet the padding.
static void addEvenly(Segment whole, int64_t origin, int64_t extent,
                      Segments &segments) {
  if (placeInput(whole, origin, extent))
    return segments.list.push_back(whole);
  auto getTaps = [&](int64_t result) {
    int64_t start = origin + result * whole.stride;
    auto countBefore = [&](int64_t limit) {
      return std::min(
          whole.taps.count,
          divideCeil(std::max<int64_t>(limit - start, 0), whole.dilation));
    };
    return std::pair(countBefore(0), countBefore(extent));
  };
  for (int64_t begin = 0, end = 0; begin < whole.result.count; begin = end) {
    while (end < whole.result.count && getTaps(end) == getTaps(begin))
      ++end;
    auto [firstTap, endTap] = getTaps(begin);
    if (firstTap >= endTap) {
      segments.isPartition = false;
      continue;
    }
    Segment &part = segments.list.emplace_back(whole);
    part.result = slice(whole.result, begin, end);
    part.taps = slice(whole.taps, firstTap, endTap);
    placeInput(part, origin + begin * whole.stride + firstTap * whole.dilation,
               extent);
  }
}

/// A dilated input has holes, which the results meet with the same taps again
/// after a period. So each phase of that period is a plain convolution.
Segments cuda::cutWindow(const EbbWindow &window, int64_t maxTaps) {
  int64_t spacing = window.inputDilation;
  int64_t period = spacing / std::gcd(window.stride, spacing);
  int64_t tapStep = spacing / std::gcd(window.tapDilation, spacing);
  Segments segments;
  for (int64_t phase = 0; phase < std::min(period, window.resultExtent);
       ++phase) {
    auto locate = [&](int64_t tap) {
      return phase * window.stride + tap * window.tapDilation - window.padding;
    };
    int64_t firstTap = 0;
    while (firstTap < window.tapExtent && locate(firstTap) % spacing != 0)
      ++firstTap;
    Segment::Range taps = {
        firstTap, divideCeil(window.tapExtent - firstTap, tapStep), tapStep};
    segments.isPartition &= taps.count > 0 && taps.count <= maxTaps;

    Segment segment;
    segment.result = {phase, divideCeil(window.resultExtent - phase, period),
                      period};
    segment.stride = window.stride * period / spacing;
    segment.dilation = window.tapDilation * tapStep / spacing;
    for (int64_t begin = 0; begin < taps.count; begin += maxTaps) {
      segment.taps = slice(taps, begin, std::min(begin + maxTaps, taps.count));
      addEvenly(segment, locate(segment.taps.first) / spacing,
                window.inputExtent, segments);
    }
  }
  return segments;
}
