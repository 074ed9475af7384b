//===- Float8.h - Floats of 8 bits, by their bits ---------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_FLOAT8_H
#define EBB_LIB_CONVERSION_FLOAT8_H

// LLVM has no 8-bit floats, so a kernel only loads and stores them, and
// computes in `f32`.

#include "Conversion/KernelBuilder.h"

namespace mlir::ebb {

/// Whether `type` is one of the two 8-bit floats that ebb can run.
inline bool isFloat8(Type type) {
  return isa<Float8E4M3FNType, Float8E5M2Type>(type);
}

/// Extends an 8-bit float to `f32`.
Value extendFloat8(KernelBuilder &b, Value narrow);

/// Rounds an `f32` to the nearest, with ties to even. A number that is too
/// large becomes infinite, or NaN if `type` has no infinity.
Value roundToFloat8(KernelBuilder &b, Value real, FloatType type);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_FLOAT8_H
