//===- MatrixLibrary.cpp - Products and convolutions on BLAS --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// The work is shared out here, and each thread calls OpenBLAS by itself, so
// that one pool serves kernels and library calls.

#include "Runtime/Cuda/Products.h"
#include "Runtime/Loops.h"
#include "Runtime/ThreadPool.h"
#include "ebb/Formats/KernelInterface.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cblas.h>
#include <cmath>

using namespace mlir::ebb::runtime;

/// With fewer multiplications, waking a thread takes longer than the work.
static constexpr double kLeastForThreads = 1 << 20;

/// Returns how many threads should share this many multiplications.
static int64_t countThreads(double products) {
  // The build of OpenBLAS without threads has no locks either.
  static const bool isThreadSafe = [] {
    openblas_set_num_threads(1);
    return openblas_get_parallel() != OPENBLAS_SEQUENTIAL;
  }();
  return isThreadSafe && products >= kLeastForThreads
             ? ThreadPool::getCurrentNumThreads()
             : 1;
}

template <typename Real>
static void multiply(int64_t m, int64_t n, int64_t k, const Real *lhs,
                     EbbMatrix lhsLayout, const Real *rhs, EbbMatrix rhsLayout,
                     Real *result, int64_t resultStride, bool accumulates) {
  auto call = [&](auto *gemm) {
    gemm(CblasRowMajor, lhsLayout.isTransposed ? CblasTrans : CblasNoTrans,
         rhsLayout.isTransposed ? CblasTrans : CblasNoTrans, m, n, k, 1, lhs,
         lhsLayout.leadingDimension, rhs, rhsLayout.leadingDimension,
         accumulates ? 1 : 0, result, resultStride);
  };
  if constexpr (std::is_same_v<Real, float>)
    call(cblas_sgemm);
  else
    call(cblas_dgemm);
}

/// Adds `parts` to `totals`, and leaves in `parts` what rounding has lost, for
/// the next parts to start from. This is Kahan's summation: the error of a long
/// sum stays that of one part.
template <typename Real>
static void moveToTotals(Real *parts, Real *totals, int64_t count) {
  for (int64_t index = 0; index < count; ++index) {
    Real total = totals[index] + parts[index];
    Real lost = parts[index] - (total - totals[index]);
    parts[index] = std::isfinite(lost) ? lost : 0;
    totals[index] = total;
  }
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

/// The most elements of a result that is summed in parts, and how many terms a
/// part has. In a larger result, the extra passes would cost too much.
static constexpr int64_t kMaxSummedInParts = 4096, kTermsPerPart = 128;

/// Computes `m` rows and `n` columns of one result, from where they start.
template <typename Real>
static void multiplyInParts(const EbbMatrixProduct &product, int64_t m,
                            int64_t n, const Real *lhs, const Real *rhs,
                            Real *result) {
  int64_t stride = product.result.leadingDimension;
  std::array<Real, kMaxSummedInParts> parts;
  std::fill_n(parts.data(), m * n, Real(0));
  for (int64_t row = 0; row < m && !product.accumulates; ++row)
    std::fill_n(result + row * stride, n, Real(0));
  int64_t numSums = countTrips(product.sums, product.numSums);
  for (int64_t sum = 0; sum < numSums; ++sum)
    for (int64_t first = 0; first < product.k.extent; first += kTermsPerPart) {
      Offsets at;
      at.advance(product.sums, product.numSums, sum);
      at.advance(product.k, first);
      multiply(m, n, std::min(kTermsPerPart, product.k.extent - first),
               lhs + at.lhs, product.lhs, rhs + at.rhs, product.rhs,
               parts.data(), n, /*accumulates=*/true);
      for (int64_t row = 0; row < m; ++row)
        moveToTotals(&parts[row * n], result + row * stride, n);
    }
}

template <typename Real>
static void runProduct(const EbbMatrixProduct &product, const Real *lhs,
                       const Real *rhs, Real *result) {
  constexpr int64_t kVectorWidth = 16;
  int64_t numBatches = countTrips(product.batches, product.numBatches);
  int64_t numSums = countTrips(product.sums, product.numSums);
  int64_t numThreads = countThreads(
      static_cast<double>(numBatches * product.m.extent * product.n.extent) *
      static_cast<double>(numSums * product.k.extent));

  // With too few batches, each result is cut along its longer side.
  bool cutsRows = product.m.extent >= product.n.extent;
  const EbbLoop &cut = cutsRows ? product.m : product.n;
  int64_t piece =
      kVectorWidth *
      divideCeil(cut.extent, kVectorWidth * divideCeil(numThreads, numBatches));
  int64_t numPieces = divideCeil(cut.extent, piece);
  bool isInParts = product.m.extent * product.n.extent <= kMaxSummedInParts &&
                   numSums * product.k.extent > 8 * kTermsPerPart;
  auto runTasks = [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      int64_t first = task % numPieces * piece;
      int64_t length = std::min(piece, cut.extent - first);
      int64_t m = cutsRows ? length : product.m.extent;
      int64_t n = cutsRows ? product.n.extent : length;
      Offsets start;
      start.advance(cut, first);
      start.advance(product.batches, product.numBatches, task / numPieces);
      if (isInParts) {
        multiplyInParts(product, m, n, lhs + start.lhs, rhs + start.rhs,
                        result + start.result);
        continue;
      }
      for (int64_t sum = 0; sum < numSums; ++sum) {
        Offsets at = start;
        at.advance(product.sums, product.numSums, sum);
        multiply(m, n, product.k.extent, lhs + at.lhs, product.lhs,
                 rhs + at.rhs, product.rhs, result + at.result,
                 product.result.leadingDimension,
                 product.accumulates || sum > 0);
      }
    }
  };
  if (numThreads == 1)
    runTasks(0, numBatches * numPieces);
  else
    ThreadPool::forEachRange(numBatches * numPieces, runTasks);
}

void ebbMatrixProduct(const EbbMatrixProduct *product, const void *lhs,
                      const void *rhs, void *result) {
  if (CudaStream *stream = CudaStream::getCurrent())
    return cuda::multiply(*stream, *product, lhs, rhs, result);
  auto run = [&](auto zero) {
    using Real = decltype(zero);
    runProduct(*product, static_cast<const Real *>(lhs),
               static_cast<const Real *>(rhs), static_cast<Real *>(result));
  };
  product->elementBytes == sizeof(float) ? run(0.0F) : run(0.0);
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

namespace {
/// A convolution is a matrix product whose left matrix has a row for each
/// position of the result, and a column for each tap and input feature. That
/// matrix is far larger than the input, so only tiles of it are ever built.
template <typename Real>
class Convolution {
public:
  Convolution(const EbbConvolution &conv, const void *input, const void *filter,
              void *result)
      : conv(conv), input(static_cast<const Real *>(input)),
        filter(static_cast<const Real *>(filter)),
        result(static_cast<Real *>(result)), numRows(conv.batch.extent),
        depth(conv.inputFeatures.extent) {
    for (int64_t dim = 0; dim < conv.numWindows; ++dim) {
      numRows *= conv.windows[dim].resultExtent;
      depth *= conv.windows[dim].tapExtent;
    }
  }

  void run(void *scratch) const;

private:
  struct Range {
    int64_t first, size;
  };
  /// A row, or a tap, in each spatial dimension.
  using Position = int64_t[EbbMaxLoops];

  /// Returns the offsets of a row's image in the input, and of the row in the
  /// result.
  Offsets locateRow(int64_t row, Position position) const;
  /// Returns the offset of the tap in the filter.
  int64_t locateTap(int64_t tap, Position position) const;
  /// Returns the offset within an image that `row` reads for `tap`, or -1 if
  /// that is padding.
  int64_t locateInput(const Position row, const Position tap) const;
  void gatherInput(const Real *group, Range rows, Range part, Real *tile) const;
  void computeTile(Offsets group, Range rows, Range features, int64_t side,
                   Real *scratch) const;

  const EbbConvolution &conv;
  const Real *input, *filter;
  Real *result;
  int64_t numRows, depth;
};
} // namespace

template <typename Real>
Offsets Convolution<Real>::locateRow(int64_t row, Position position) const {
  Offsets at;
  for (int64_t dim = conv.numWindows; dim-- > 0;) {
    const EbbWindow &window = conv.windows[dim];
    position[dim] = row % window.resultExtent;
    at.result += position[dim] * window.resultStep;
    row /= window.resultExtent;
  }
  at.advance(conv.batch, row);
  return at;
}

template <typename Real>
int64_t Convolution<Real>::locateTap(int64_t tap, Position position) const {
  int64_t offset = 0;
  for (int64_t dim = conv.numWindows; dim-- > 0;) {
    const EbbWindow &window = conv.windows[dim];
    position[dim] = tap % window.tapExtent;
    offset += window.tapStep * (window.isReversed
                                    ? window.tapExtent - 1 - position[dim]
                                    : position[dim]);
    tap /= window.tapExtent;
  }
  return offset;
}

template <typename Real>
int64_t Convolution<Real>::locateInput(const Position row,
                                       const Position tap) const {
  int64_t offset = 0;
  for (int64_t dim = 0; dim < conv.numWindows; ++dim) {
    const EbbWindow &window = conv.windows[dim];
    int64_t position = row[dim] * window.stride +
                       tap[dim] * window.tapDilation - window.padding;
    if (window.inputDilation > 1) {
      if (position % window.inputDilation != 0)
        return -1;
      position /= window.inputDilation;
    }
    if (position < 0 || position >= window.inputExtent)
      return -1;
    offset += position * window.inputStep;
  }
  return offset;
}

template <typename Real>
void Convolution<Real>::gatherInput(const Real *group, Range rows, Range part,
                                    Real *tile) const {
  const EbbLoop &features = conv.inputFeatures;
  Position position, tap;
  for (int64_t row = 0; row < rows.size; ++row) {
    const Real *image = group + locateRow(rows.first + row, position).lhs;
    int64_t feature = part.first % features.extent;
    locateTap(part.first / features.extent, tap);
    for (int64_t left = part.size; left > 0; feature = 0) {
      int64_t count = std::min(left, features.extent - feature);
      int64_t offset = locateInput(position, tap);
      if (offset < 0)
        std::fill_n(tile, count, Real(0));
      else
        for (int64_t index = 0; index < count; ++index)
          tile[index] = image[offset + (feature + index) * features.lhs];
      tile += count;
      left -= count;
      for (int64_t dim = conv.numWindows; dim-- > 0; tap[dim] = 0)
        if (++tap[dim] < conv.windows[dim].tapExtent)
          break;
    }
  }
}

template <typename Real>
void Convolution<Real>::computeTile(Offsets group, Range rows, Range features,
                                    int64_t side, Real *scratch) const {
  Real *lhs = scratch, *rhs = lhs + side * side, *parts = rhs + side * side;
  Real *sums = parts + side * side;
  int64_t count = rows.size * features.size;
  std::fill_n(sums, count, Real(0));
  group.advance(conv.resultFeatures, features.first);
  Position position;
  for (int64_t first = 0; first < depth; first += side) {
    Range part = {first, std::min(side, depth - first)};
    gatherInput(input + group.lhs, rows, part, lhs);
    for (int64_t row = 0; row < part.size; ++row) {
      const EbbLoop &inputs = conv.inputFeatures;
      const Real *weights = filter + group.rhs +
                            (first + row) % inputs.extent * inputs.rhs +
                            locateTap((first + row) / inputs.extent, position);
      for (int64_t column = 0; column < features.size; ++column)
        rhs[row * features.size + column] =
            weights[column * conv.resultFeatures.rhs];
    }
    multiply(rows.size, features.size, part.size, lhs, {false, part.size}, rhs,
             {false, features.size}, parts, features.size, first > 0);
    moveToTotals(parts, sums, count);
  }
  for (int64_t row = 0; row < rows.size; ++row) {
    Real *target =
        result + group.result + locateRow(rows.first + row, position).result;
    for (int64_t column = 0; column < features.size; ++column)
      target[column * conv.resultFeatures.result] = *sums++;
  }
}

template <typename Real>
void Convolution<Real>::run(void *scratch) const {
  // A thread needs four square tiles. Their size decides the order of the
  // sums, so it depends on the scratch alone.
  constexpr int64_t kMaxSide = 128, kLeastLanes = 2, kTiles = 4;
  auto capacity =
      static_cast<int64_t>(conv.scratchBytes / sizeof(Real) / kTiles);
  int64_t side = std::min(
      kMaxSide, static_cast<int64_t>(std::sqrt(capacity / kLeastLanes)));
  int64_t numFeatures = conv.resultFeatures.extent;
  int64_t numLanes =
      std::min(capacity / (side * side),
               countThreads(static_cast<double>(conv.groups.extent * numRows) *
                            static_cast<double>(numFeatures * depth)));

  int64_t down = divideCeil(numRows, side);
  int64_t across = divideCeil(numFeatures, side);
  std::atomic<int64_t> next = 0;
  ThreadPool::forEachRange(numLanes, [&](int64_t lane, int64_t) {
    for (int64_t tile = next++; tile < conv.groups.extent * down * across;
         tile = next++) {
      Offsets group;
      group.advance(conv.groups, tile / across / down);
      int64_t row = tile / across % down * side, feature = tile % across * side;
      computeTile(group, {row, std::min(side, numRows - row)},
                  {feature, std::min(side, numFeatures - feature)}, side,
                  static_cast<Real *>(scratch) + lane * kTiles * side * side);
    }
  });
}

void ebbConvolution(const EbbConvolution *convolution, const void *input,
                    const void *filter, void *result, void *scratch) {
  if (convolution->elementBytes == sizeof(float))
    Convolution<float>(*convolution, input, filter, result).run(scratch);
  else
    Convolution<double>(*convolution, input, filter, result).run(scratch);
}
