//===- Geometry.h - How StableHLO's ops index their operands ----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_GEOMETRY_H
#define EBB_LIB_CONVERSION_GEOMETRY_H

// The verifiers leave the finer rules to XLA. The functions here check the
// rules that keep an index within its array, and refuse an op that breaks one.

#include "Conversion/KernelBuilder.h"
#include "ebb/Formats/KernelInterface.h"

namespace mlir::ebb {

/// Returns an array attribute, or nothing if it is absent.
Shape getDims(Operation *op, StringRef name);
/// Returns an integer attribute, which must be present.
int64_t getInt(Operation *op, StringRef name);

/// Where a position of a `gather`'s result, or of a `scatter`'s updates, lies
/// in the operand.
class IndexedWindows {
public:
  static std::optional<IndexedWindows> get(KernelBuilder &b, Operation *op);

  /// Returns the position with its window moved to lie within the operand.
  Index locateClamped(KernelBuilder &b, const Index &position) const;
  /// Returns the position, and whether its whole window is within the operand.
  std::pair<Index, Value> locate(KernelBuilder &b, const Index &position) const;
  /// Returns the dimensions in which different positions always reach different
  /// elements of the operand, whatever the indices.
  SmallVector<int64_t> getSeparateDims() const;

private:
  /// Returns where the window starts, in the dimensions of `indexedDims`.
  Index readStarts(KernelBuilder &b, const Index &position) const;
  Index addOffsets(KernelBuilder &b, const Index &position,
                   const Index &starts) const;

  Value indices;
  size_t vectorDim = 0;
  /// Dimensions of the positions.
  SmallVector<int64_t> windowDims, batchDims;
  /// Dimensions of the operand: those that `windowDims` go to, and those that
  /// an index vector goes to.
  SmallVector<int64_t> spannedDims, indexedDims;
  /// Pairs of a dimension of the operand and one of the positions.
  SmallVector<std::pair<int64_t, int64_t>> sharedDims;
  /// For each dimension of the operand, the last start of a window.
  SmallVector<int64_t> lastStarts;
};

using Windows = SmallVector<EbbWindow>;

/// Returns the windows of a `reduce_window` or a `select_and_scatter`. `steps`
/// has an element for each window.
std::optional<Windows> getPoolingWindows(KernelBuilder &b, Operation *op,
                                         Value steps);

SmallVector<int64_t> getTapShape(ArrayRef<EbbWindow> windows);

/// Whether a window only passes its dimension through.
bool isUnpooled(const EbbWindow &window);

/// Describes a `convolution`, or returns nothing if its attributes do not match
/// its types. The caller sets `elementBytes` and `scratchBytes`.
std::optional<EbbConvolution> getConvolution(Operation *op);

/// Returns where a tap of a window meets the input, and whether it does.
std::pair<Index, Value> locateTap(KernelBuilder &b, ArrayRef<EbbWindow> windows,
                                  const Index &window, const Index &tap);

/// The dimensions of the operands of a `dot_general` or a `ragged_dot`, by
/// role.
struct DotDims {
  explicit DotDims(Operation *op);

  SmallVector<int64_t> batch[2], contracted[2], kept[2];
  /// Only of a `ragged_dot`: the left dimension that is cut into groups, and
  /// the right one, if any, that has an entry for each group.
  SmallVector<int64_t> ragged, grouped;
};

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_GEOMETRY_H
