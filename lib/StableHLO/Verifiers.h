//===- Verifiers.h - Checks of an op's structure ----------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The verifiers check what a pass relies on: counts, signatures, and dimension
// numbers that agree with the shapes. The finer rules of the specification,
// such as which element types an op takes, are left to XLA.
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_STABLEHLO_VERIFIERS_H
#define EBB_LIB_STABLEHLO_VERIFIERS_H

#include "StableHLO/OpSpec.h"

namespace mlir {
class SymbolTableCollection;
} // namespace mlir

namespace mlir::ebb::hlo {

/// Checks all that `spec` says in its fields.
LogicalResult verifyStructure(Operation *op, const OpSpec &spec);

/// Checks that the functions that `op` names exist.
LogicalResult verifyCallees(Operation *op, SymbolTableCollection &symbols);

/// Whether the types are equal, but for dynamic sizes and quantization.
bool areCompatible(Type lhs, Type rhs);

/// Checks a list of types, called `what`, against those of `source`.
LogicalResult verifyTypes(Operation *op, const Twine &what, TypeRange types,
                          const Twine &source, TypeRange expected);

/// Checks that `dims` are distinct dimensions of a tensor of this rank.
LogicalResult verifyDims(Operation *op, const Twine &what,
                         ArrayRef<int64_t> dims, int64_t rank);

/// Checks that each array of these names, if present, has `count` entries.
LogicalResult verifyLengths(Operation *op, ArrayRef<StringRef> names,
                            int64_t count);

/// Checks that `result` has this shape, but for dynamic sizes.
LogicalResult verifyShape(Operation *op, Value result, ArrayRef<int64_t> shape);

/// Accessors that assume a ranked tensor, or a valid attribute.
ArrayRef<int64_t> getShape(Value value);
int64_t getRank(Value value);
ArrayRef<int64_t> getDims(Operation *op, StringRef name);
int64_t getInt(Operation *op, StringRef name);

/// How many operands of a `chlo.scan` are inputs; the rest start the carries.
unsigned getNumScanInputs(Operation *op);

// Ops on tensors, in VerifyShapes.cpp.
LogicalResult verifySameShapes(Operation *op);
LogicalResult verifySameElements(Operation *op);
LogicalResult verifyBroadcastInDim(Operation *op);
LogicalResult verifyClamp(Operation *op);
LogicalResult verifyConcatenate(Operation *op);
LogicalResult verifyConstant(Operation *op);
LogicalResult verifyConvolution(Operation *op);
LogicalResult verifyDimension(Operation *op);
LogicalResult verifyDotGeneral(Operation *op);
LogicalResult verifyDynamicSlice(Operation *op);
LogicalResult verifyDynamicUpdateSlice(Operation *op);
LogicalResult verifyGather(Operation *op);
LogicalResult verifyIota(Operation *op);
LogicalResult verifyPad(Operation *op);
LogicalResult verifyReshape(Operation *op);
LogicalResult verifyReverse(Operation *op);
LogicalResult verifySelect(Operation *op);
LogicalResult verifySlice(Operation *op);
LogicalResult verifyTranspose(Operation *op);

// Ops that hold regions or pass values on, in VerifySignatures.cpp.
LogicalResult verifyBranches(Operation *op);
LogicalResult verifyCollective(Operation *op);
LogicalResult verifyComputation(Operation *op);
LogicalResult verifyCustomCall(Operation *op);
LogicalResult verifyGetTupleElement(Operation *op);
LogicalResult verifyMap(Operation *op);
LogicalResult verifyPassThrough(Operation *op);
LogicalResult verifyReduce(Operation *op);
LogicalResult verifyReduceWindow(Operation *op);
LogicalResult verifyRegionTakesOperands(Operation *op);
LogicalResult verifyScan(Operation *op);
LogicalResult verifyScatter(Operation *op);
LogicalResult verifySelectAndScatter(Operation *op);
LogicalResult verifySort(Operation *op);
LogicalResult verifyTuple(Operation *op);
LogicalResult verifyWhile(Operation *op);

} // namespace mlir::ebb::hlo

#endif // EBB_LIB_STABLEHLO_VERIFIERS_H
