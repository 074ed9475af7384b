//===- Sizes.h - How many bytes a value takes -------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_SIZES_H
#define EBB_LIB_MODEL_SIZES_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Value.h"

namespace mlir::ebb {

/// No size, and no sum of the sizes in a computation, may exceed this. The rest
/// of 64 bits is room for the arithmetic on them.
constexpr int64_t kMaxBytes = int64_t(1) << 60;

/// Succeeds if `type` has a size that is known and at most `kMaxBytes`.
LogicalResult checkSize(Type type,
                        function_ref<InFlightDiagnostic()> emitError);

/// Returns the size of a type that passes `checkSize`. A bounded dimension
/// counts at its bound. Tokens and scalars that are not tensors take nothing.
/// An element takes at least a byte.
int64_t getByteSize(Type type);

/// As `getByteSize`, but numbers of under 8 bits share bytes. Booleans do not.
int64_t getPackedByteSize(Type type);

/// Returns the shape of a ranked tensor, and nothing for any other value.
ArrayRef<int64_t> getShape(Value value);
inline int getRank(Value value) {
  return static_cast<int>(getShape(value).size());
}

/// Counts for estimates of work, which accept a value of any type. A negative
/// `dimension` counts from the end, and one that is not there has extent 1.
double countElements(Value value);
double getExtent(Value value, int64_t dimension);

/// Returns `bytes` for people: "512 B", "1.50 GiB".
std::string formatBytes(int64_t bytes);
/// Adds the exact number where that rounds: "1.50 KiB (1536 bytes)".
std::string formatExactBytes(int64_t bytes);

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_SIZES_H
