//===- KernelInterface.h - Work that programs launch ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_FORMATS_KERNELINTERFACE_H
#define EBB_FORMATS_KERNELINTERFACE_H

// The part of the C interface that computes. As in RuntimeInterface.h, a call
// acts on the execution of the calling thread, which keeps the first error.

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Does the items from `begin` up to `end`, which are independent, of a kernel
/// whose parameters are at `parameters`.
void ebbLaunch(void (*kernel)(const void *parameters, int64_t begin,
                              int64_t end),
               const void *parameters, int64_t numItems);

enum { EbbMaxLoops = 8 };

/// One index of a contraction, and by how many elements it moves each array.
struct EbbLoop {
  int64_t extent, lhs, rhs, result;
};

/// A matrix as BLAS takes it, by rows unless it is transposed.
struct EbbMatrix {
  int64_t isTransposed, leadingDimension;
};

enum EbbHalves { EbbNoHalves, EbbFloat16, EbbBFloat16 };

/// The product of an m x k and a k x n matrix, within loops.
struct EbbMatrixProduct {
  /// 4 for floats, 8 for doubles.
  int64_t elementBytes;
  /// Whether it is added to the result.
  int64_t accumulates;
  struct EbbLoop m, n, k;
  /// The result is never transposed.
  struct EbbMatrix lhs, rhs, result;
  /// Batches write different elements, and sums add to the same.
  int64_t numBatches, numSums;
  struct EbbLoop batches[EbbMaxLoops], sums[EbbMaxLoops];
  /// On a GPU the operands can be `EbbHalves`, which are summed as floats. Then
  /// `elementBytes` is the result's, and can be 2.
  int64_t halves;
};

void ebbMatrixProduct(const struct EbbMatrixProduct *product, const void *lhs,
                      const void *rhs, void *result);

/// One spatial dimension of a convolution. Result `o` and tap `t` meet the
/// input at `(o * stride + t * tapDilation - padding) / inputDilation`, if that
/// is whole and within the input.
struct EbbWindow {
  int64_t inputExtent, tapExtent, resultExtent;
  int64_t inputStep, tapStep, resultStep;
  int64_t stride, padding, inputDilation, tapDilation, isReversed;
};

/// Each loop has the steps of the input as `lhs`, and the filter's as `rhs`.
struct EbbConvolution {
  int64_t elementBytes, scratchBytes;
  /// The features are those of one group.
  struct EbbLoop groups, batch, inputFeatures, resultFeatures;
  int64_t numWindows;
  struct EbbWindow windows[EbbMaxLoops];
};

void ebbConvolution(const struct EbbConvolution *convolution, const void *input,
                    const void *filter, void *result, void *scratch);

/// What the `check.expect_*` custom calls of StableHLO's tests demand.
enum EbbExpectation { EbbExpectEqual, EbbExpectClose, EbbExpectAlmostEqual };

struct EbbCheck {
  int64_t expectation;
  /// A complex number counts as two.
  int64_t numElements, elementBytes;
  /// 0 for integers.
  int64_t mantissaBits;
};

/// Fails the execution unless the expectation holds. `location` is for people.
void ebbCheck(const struct EbbCheck *check, const void *actual,
              const void *expected, const char *location);

#ifdef __cplusplus
}
#endif

#endif // EBB_FORMATS_KERNELINTERFACE_H
