//===- Target.h - Who runs the module ---------------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_TARGET_H
#define EBB_LIB_MODEL_TARGET_H

#include "mlir/IR/Operation.h"

#include <optional>

namespace mlir::ebb {

enum class Target : uint8_t {
  /// XLA:GPU, which inlines calls, merges equal ops and picks its own order.
  XLA,
  /// The program as written: its calls, in its order.
  Ebb,
};

StringRef getName(Target target);
std::optional<Target> parseTarget(StringRef name);

/// Whether any op within `root` is of StableHLO.
bool containsStableHLO(Operation *root);

/// Returns the time, in seconds, that an H100 takes for one launch that does
/// this much. `elementType` is that of the matrices.
double estimateSeconds(double matrixFlops, Type elementType, double otherFlops,
                       double bytesMoved);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_TARGET_H
