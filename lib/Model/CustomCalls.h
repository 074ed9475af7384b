//===- CustomCalls.h - The custom call targets that we know -----*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_CUSTOMCALLS_H
#define EBB_LIB_MODEL_CUSTOMCALLS_H

#include "Model/OpModel.h"

namespace mlir::ebb {

/// The target that copies its operand between the device and the host.
inline constexpr StringLiteral kCopyTarget = "annotate_device_placement";

/// Returns the `call_target_name` of a `stablehlo.custom_call`, and nothing for
/// any other op.
StringRef getCustomCallTarget(Operation *op);

/// Linear algebra, special functions, random bits from a key, and markers that
/// XLA removes.
bool isKnownFunction(StringRef target);

/// A call without `has_side_effect` is repeated only if its target is known:
/// JAX's `pure_callback` looks just like a LAPACK call.
Mobility getCustomCallMobility(Operation *op);

/// Whether each element of the results depends on that of the operands alone.
bool isElementwiseCall(StringRef target);

/// Returns how many leading dimensions of a call of LAPACK or cuSOLVER are a
/// batch of matrices, and 0 for any other call.
int64_t countBatchDimensions(Operation *op);

bool isRnnForward(StringRef target);
bool isRnnBackward(StringRef target);
/// Returns the bytes that JAX describes an RNN call with, or nothing.
StringRef getRnnDescriptor(Operation *op);

/// Returns the reserve that cuDNN's backward RNN call overwrites, or null.
Value getOverwrittenReserve(Operation *op);

/// Returns the flops of the matrix products in a cuDNN call, or 0.
double getCustomCallFlops(Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_CUSTOMCALLS_H
