//===- StableHLORows.h - Reshapes, and runs of rows -------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_STABLEHLOROWS_H
#define EBB_LIB_MODEL_STABLEHLOROWS_H

// A row is an element of a tensor's first dimension. The matchers look at the
// op that defines a value, and find nothing if that is not of StableHLO.

#include "mlir/IR/Builders.h"

#include <optional>

namespace mlir::ebb {

/// Returns the operand of a reshape, or null.
Value matchReshape(Value value);

struct Rows {
  Value source;
  int64_t begin;
};

/// Matches a slice of whole, consecutive rows.
std::optional<Rows> matchRows(Value value);

/// Returns the operands of a concatenation of rows.
ValueRange matchJoin(Value value);

/// Returns the type of `value` with another number of rows.
RankedTensorType withRows(Value value, int64_t numRows);

/// Returns `value` itself if it has `type`.
Value buildReshape(OpBuilder &builder, Location loc, Value value, Type type);
Value buildRows(OpBuilder &builder, Location loc, Value value, int64_t begin,
                int64_t end);
Value buildJoin(OpBuilder &builder, Location loc, Value first, Value second);

/// Builds the constant `scalar`, and its broadcast to `type`.
Value buildFill(OpBuilder &builder, Location loc, ElementsAttr scalar,
                Type type);

/// Builds the broadcast of `scalar` to `type`.
Value buildSplat(OpBuilder &builder, Location loc, Value scalar, Type type);
Value buildZeros(OpBuilder &builder, Location loc, RankedTensorType type);

/// Makes `op` compute in `f32` where it had narrower floats. Its readers must
/// be able to take the new type.
void widenToF32(Operation *op, bool withOperands);

/// Builds `stablehlo.MNEMONIC` with one result.
Value buildStableHLOOp(OpBuilder &builder, Location loc, StringRef mnemonic,
                       ValueRange operands, Type type,
                       ArrayRef<NamedAttribute> attributes = {});

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_STABLEHLOROWS_H
