//===- SpecialFunctions.h - What the C library lacks ------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_SPECIALFUNCTIONS_H
#define EBB_LIB_CONVERSION_SPECIALFUNCTIONS_H

#include "Conversion/KernelBuilder.h"

namespace mlir::ebb {

/// Computes the CHLO op `name`, such as "erf_inv" or "zeta", on `f32` or `f64`.
/// Returns null for any other op.
Value emitSpecialFunction(KernelBuilder &b, StringRef name,
                          ValueRange operands);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_SPECIALFUNCTIONS_H
