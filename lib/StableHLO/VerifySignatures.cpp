//===- VerifySignatures.cpp - Checks of regions and forwarded values ------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Attributes.h"
#include "StableHLO/Verifiers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;

static TypeRange getArguments(Operation *op, unsigned region) {
  return ValueRange(op->getRegion(region).getArguments());
}

static TypeRange getReturned(Operation *op, unsigned region) {
  return op->getRegion(region).front().back().getOperandTypes();
}

static bool isScalar(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() == 0;
}

static bool isScalarInteger(Type type, unsigned width) {
  return isScalar(type) && getElementTypeOrSelf(type).isInteger(width);
}

static LogicalResult verifyPredicate(Operation *op, unsigned region) {
  TypeRange returned = getReturned(op, region);
  if (returned.size() == 1 && isScalarInteger(returned.front(), 1))
    return success();
  return op->emitOpError("needs region #")
         << region << " to return one tensor<i1>";
}

static LogicalResult verifyCounts(Operation *op, unsigned region,
                                  size_t arguments, size_t results) {
  if (getArguments(op, region).size() == arguments &&
      getReturned(op, region).size() == results)
    return success();
  return op->emitOpError("needs region #") << region << " to take " << arguments
                                           << " values and return " << results;
}

/// Checks a region that combines two groups of `count` values into one.
static LogicalResult verifyCombiner(Operation *op, unsigned region,
                                    size_t count) {
  if (failed(verifyCounts(op, region, 2 * count, count)))
    return failure();
  return verifyTypes(op, "returned values", getReturned(op, region),
                     "accumulators",
                     getArguments(op, region).take_front(count));
}

LogicalResult hlo::verifyPassThrough(Operation *op) {
  return verifyTypes(op, "results", op->getResultTypes(), "operands",
                     op->getOperandTypes());
}

LogicalResult hlo::verifyRegionTakesOperands(Operation *op) {
  for (unsigned region = 0; region < op->getNumRegions(); ++region)
    if (failed(verifyTypes(op, "arguments in region #" + Twine(region),
                           getArguments(op, region), "operands",
                           op->getOperandTypes())))
      return failure();
  return success();
}

LogicalResult hlo::verifyWhile(Operation *op) {
  if (failed(verifyPassThrough(op)) || failed(verifyRegionTakesOperands(op)) ||
      failed(verifyPredicate(op, 0)))
    return failure();
  return verifyTypes(op, "values returned by the body", getReturned(op, 1),
                     "operands", op->getOperandTypes());
}

LogicalResult hlo::verifyBranches(Operation *op) {
  unsigned width = op->getName().stripDialect() == "if" ? 1 : 32;
  if (!isScalarInteger(op->getOperand(0).getType(), width))
    return op->emitOpError("needs a tensor<i")
           << width << "> to choose a branch";
  for (unsigned region = 0; region < op->getNumRegions(); ++region) {
    if (!getArguments(op, region).empty())
      return op->emitOpError("passes no arguments to branch #") << region;
    if (failed(verifyTypes(op, "values returned by branch #" + Twine(region),
                           getReturned(op, region), "results",
                           op->getResultTypes())))
      return failure();
  }
  return success();
}

/// Shapes are local to a device inside the region, and so may differ.
LogicalResult hlo::verifyComputation(Operation *op) {
  return verifyCounts(op, 0, op->getNumOperands(), op->getNumResults());
}

LogicalResult hlo::verifyTuple(Operation *op) {
  auto tuple = dyn_cast<TupleType>(op->getResult(0).getType());
  if (!tuple || !llvm::equal(tuple.getTypes(), op->getOperandTypes()))
    return op->emitOpError("needs its result to be the tuple of its operands");
  return success();
}

LogicalResult hlo::verifyGetTupleElement(Operation *op) {
  Type type = op->getOperand(0).getType();
  auto tuple = dyn_cast<TupleType>(type);
  int64_t index = getInt(op, "index");
  if (!tuple || static_cast<size_t>(index) >= tuple.size())
    return op->emitOpError("cannot take element ") << index << " of " << type;
  if (!areCompatible(tuple.getType(index), op->getResult(0).getType()))
    return op->emitOpError("should give ") << tuple.getType(index);
  return success();
}

/// Whether `path` leads from `type` through nested tuples to an element.
static bool isValidPath(Type type, ArrayRef<int64_t> path) {
  for (int64_t index : path) {
    auto tuple = dyn_cast<TupleType>(type);
    if (!tuple || static_cast<size_t>(index) >= tuple.size())
      return false;
    type = tuple.getType(index);
  }
  return true;
}

LogicalResult hlo::verifyCustomCall(Operation *op) {
  auto aliases = op->getAttrOfType<ArrayAttr>("output_operand_aliases");
  if (!aliases)
    return success();
  // Several results are addressed as if they were one tuple.
  Type output = op->getNumResults() == 1
                    ? op->getResult(0).getType()
                    : TupleType::get(op->getContext(), op->getResultTypes());
  for (Attribute alias : aliases) {
    if (!getAttrBody(alias, "stablehlo", "output_operand_alias"))
      return op->emitOpError(
          "needs each alias to be a #stablehlo.output_operand_alias");
    Dims operand = getField(alias, "operand_index");
    if (operand.empty() ||
        static_cast<uint64_t>(operand.front()) >= op->getNumOperands() ||
        !isValidPath(op->getOperand(operand.front()).getType(),
                     getField(alias, "operand_tuple_indices")) ||
        !isValidPath(output, getField(alias, "output_tuple_indices")))
      return op->emitOpError("has no such operand or result: ") << alias;
  }
  return success();
}

LogicalResult hlo::verifyCollective(Operation *op) {
  // A dynamic root is one more operand.
  if (op->getNumOperands() !=
      op->getNumResults() + op->hasAttr("has_dynamic_root"))
    return op->emitOpError("needs a result for each operand");
  return op->getNumRegions() == 0 ? success() : verifyCombiner(op, 0, 1);
}

/// Checks an op with an input and a start value for each result.
static LogicalResult verifyReduction(Operation *op) {
  unsigned count = op->getNumResults();
  if (op->getNumOperands() != 2 * count)
    return op->emitOpError("needs an input and a start value for each result");
  if (failed(verifyCompatibleShapes(
          TypeRange(op->getOperands().take_front(count)))))
    return op->emitOpError("needs inputs of one shape");
  if (!llvm::all_of(op->getOperands().drop_front(count).getTypes(), isScalar))
    return op->emitOpError("needs scalar start values");
  return verifyCombiner(op, 0, count);
}

LogicalResult hlo::verifyReduce(Operation *op) {
  Value input = op->getOperand(0);
  ArrayRef<int64_t> dims = getDims(op, "dimensions");
  if (failed(verifyReduction(op)) ||
      failed(verifyDims(op, "'dimensions'", dims, getRank(input))))
    return failure();
  Dims shape;
  for (auto [dim, size] : llvm::enumerate(getShape(input)))
    if (!llvm::is_contained(dims, static_cast<int64_t>(dim)))
      shape.push_back(size);
  for (Value result : op->getResults())
    if (failed(verifyShape(op, result, shape)))
      return failure();
  return success();
}

LogicalResult hlo::verifyReduceWindow(Operation *op) {
  if (failed(verifyReduction(op)))
    return failure();
  return verifyLengths(op,
                       {"window_dimensions", "window_strides", "base_dilations",
                        "window_dilations", "padding"},
                       getRank(op->getOperand(0)));
}

LogicalResult hlo::verifySelectAndScatter(Operation *op) {
  Value operand = op->getOperand(0);
  if (failed(verifyCounts(op, 0, 2, 1)) || failed(verifyPredicate(op, 0)) ||
      failed(verifyCombiner(op, 1, 1)) ||
      failed(verifyLengths(op,
                           {"window_dimensions", "window_strides", "padding"},
                           getRank(operand))))
    return failure();
  return verifyShape(op, op->getResult(0), getShape(operand));
}

LogicalResult hlo::verifyScatter(Operation *op) {
  unsigned count = op->getNumResults();
  if (op->getNumOperands() != 2 * count + 1)
    return op->emitOpError(
        "needs indices, and an input and an update for each result");
  for (auto [result, input] : llvm::zip(op->getResults(), op->getOperands()))
    if (failed(verifyShape(op, result, getShape(input))))
      return failure();
  Attribute numbers = op->getAttr("scatter_dimension_numbers");
  for (StringRef field : {"inserted_window_dims", "input_batching_dims",
                          "scatter_dims_to_operand_dims"})
    if (failed(verifyDims(op, field, getField(numbers, field),
                          getRank(op->getOperand(0)))))
      return failure();
  if (failed(verifyDims(op, "update_window_dims",
                        getField(numbers, "update_window_dims"),
                        getRank(op->getOperands().back()))))
    return failure();
  return verifyCombiner(op, 0, count);
}

LogicalResult hlo::verifySort(Operation *op) {
  if (failed(verifyPassThrough(op)) ||
      failed(verifyCounts(op, 0, 2 * size_t(op->getNumOperands()), 1)))
    return failure();
  if (failed(verifyCompatibleShapes(op->getOperandTypes())))
    return op->emitOpError("needs inputs of one shape");
  int64_t rank = getRank(op->getOperand(0));
  int64_t dim = op->hasAttr("dimension") ? getInt(op, "dimension") : -1;
  if (dim < -rank || dim >= rank)
    return op->emitOpError("cannot sort dimension ")
           << dim << " at rank " << rank;
  return verifyPredicate(op, 0);
}

LogicalResult hlo::verifyMap(Operation *op) {
  return success(succeeded(verifySameShapes(op)) &&
                 succeeded(verifyCounts(op, 0, op->getNumOperands(), 1)));
}

unsigned hlo::getNumScanInputs(Operation *op) {
  auto segments = op->getAttrOfType<DenseI32ArrayAttr>("operandSegmentSizes");
  return segments && !segments.empty() ? segments[0] : 0;
}

LogicalResult hlo::verifyScan(Operation *op) {
  int64_t carries = int64_t(op->getNumOperands()) - getNumScanInputs(op);
  auto splits = [&](StringRef name, int64_t total) {
    auto sizes = op->getAttrOfType<DenseI32ArrayAttr>(name);
    return sizes && sizes.size() == 2 && carries >= 0 && sizes[0] >= 0 &&
           sizes[0] == total - carries && sizes[1] == carries;
  };
  if (!splits("operandSegmentSizes", op->getNumOperands()) ||
      !splits("resultSegmentSizes", op->getNumResults()))
    return op->emitOpError("needs its operands and its results to end with the "
                           "same number of carries");
  return verifyCounts(op, 0, op->getNumOperands(), op->getNumResults());
}
