//===- Emitters.h - The code for each op of the source ----------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_CONVERSION_EMITTERS_H
#define EBB_LIB_CONVERSION_EMITTERS_H

#include "Conversion/KernelBuilder.h"

namespace mlir::ebb {

//===----------------------------------------------------------------------===//
// Shared by the dialects
//===----------------------------------------------------------------------===//

/// Starts the error that `op` cannot be run.
InFlightDiagnostic emitRefusal(Operation *op);

/// Returns the one value of a constant's elements, or null.
Attribute getSplatValue(Operation *op);

/// Whether an integer of the source type `type` is never negative.
inline bool isUnsigned(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

/// Returns the items of `all` whose positions are in `dims`, in that order.
template <typename Range>
auto pick(const Range &all, Shape dims) {
  return llvm::map_to_vector<6>(dims, [&](int64_t dim) { return all[dim]; });
}

/// The inverse of `pick`: sets `all[dims[i]]` to `items[i]`, for as many items
/// as both lists have.
inline void assignAt(SmallVectorImpl<Value> &all, Shape dims,
                     ValueRange items) {
  for (auto [dim, item] : llvm::zip(dims, items))
    all[dim] = item;
}

/// Returns the numbers below `rank` that are in neither list.
SmallVector<int64_t> getOtherDims(size_t rank, Shape dims, Shape more = {});

/// Returns an element of the concatenation of `operands` along `dim`.
Value emitConcatenation(KernelBuilder &b, ValueRange operands, size_t dim,
                        const Index &index);

//===----------------------------------------------------------------------===//
// By dialect
//===----------------------------------------------------------------------===//

/// Return an element of the result of `op`, or null if `op` is not supported.
Value emitStableHLOElement(KernelBuilder &b, Operation *op, const Index &index);
Value emitUpstreamElement(KernelBuilder &b, Operation *op, const Index &index);

/// Likewise for an elementwise op, given the elements of its operands.
Value emitStableHLOScalar(KernelBuilder &b, Operation *op, ValueRange operands);
/// Converts as `stablehlo.convert` does. `from` and `to` are types of the
/// source module, so they keep their sign.
Value emitConversion(KernelBuilder &b, Value scalar, Type from, Type to);
/// Computes the StableHLO or CHLO op `name`, or returns null if it cannot.
Value emitArithmetic(KernelBuilder &b, StringRef name, ValueRange operands,
                     bool isSigned = true);
/// `direction` is "eq", "lt" and so on.
Value emitComparison(KernelBuilder &b, StringRef direction, Value x, Value y,
                     bool isSigned = true);
/// Maps a float to an integer, such that all floats are in order, NaNs too.
Value emitTotalOrderKey(KernelBuilder &b, Value real);

/// Returns the results of an op that gives only scalars. `position` is that of
/// the loop nest whose body holds it.
Scalars emitUpstreamScalars(KernelBuilder &b, Operation *op,
                            const Index &position);

/// Whether `op` is a custom call that ebb has a kernel for.
bool isRunnableCustomCall(Operation *op);

/// Build the whole kernel of `op` and return true. Return false if `op` needs
/// no kernel of its own, as its elements can be computed one by one. A result
/// that updates an operand holds that operand when the kernel starts.
bool emitStableHLOKernel(KernelBuilder &b, Operation *op);
bool emitUpstreamKernel(KernelBuilder &b, Operation *op);

} // namespace mlir::ebb

#endif // EBB_LIB_CONVERSION_EMITTERS_H
