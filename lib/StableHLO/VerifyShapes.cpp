//===- VerifyShapes.cpp - Checks of shapes and dimension numbers ----------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Attributes.h"
#include "StableHLO/Verifiers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/APInt.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;

static bool sizesAgree(int64_t lhs, int64_t rhs) {
  return lhs == rhs || ShapedType::isDynamic(lhs) || ShapedType::isDynamic(rhs);
}

/// Sizes are worked out in this many bits, so that no step overflows.
static APInt widen(int64_t value) {
  return APInt(192, value, /*isSigned=*/true);
}

/// A size that does not fit becomes one that no tensor has.
static int64_t narrow(const APInt &size) {
  return size.isNegative() ? -1 : size.trySExtValue().value_or(-1);
}

static LogicalResult verifyResultShape(Operation *op, ArrayRef<int64_t> shape) {
  return verifyShape(op, op->getResult(0), shape);
}

static LogicalResult verifyLikeResult(Operation *op, unsigned index,
                                      bool elementsToo) {
  Type operand = op->getOperand(index).getType(),
       result = op->getResult(0).getType();
  if (elementsToo ? areCompatible(operand, result)
                  : succeeded(verifyCompatibleShape(operand, result)))
    return success();
  return op->emitOpError("needs operand #")
         << index << " and the result to have one "
         << (elementsToo ? "type" : "shape") << ", but they are " << operand
         << " and " << result;
}

static LogicalResult verifyElementwise(Operation *op, bool elementsToo) {
  for (unsigned i = 0; i < op->getNumOperands(); ++i)
    if (failed(verifyLikeResult(op, i, elementsToo)))
      return failure();
  return success();
}

LogicalResult hlo::verifySameShapes(Operation *op) {
  return verifyElementwise(op, /*elementsToo=*/false);
}

LogicalResult hlo::verifySameElements(Operation *op) {
  return verifyElementwise(op, /*elementsToo=*/true);
}

static LogicalResult verifyScalarOrElementwise(Operation *op, unsigned index) {
  if (getRank(op->getOperand(index)) == 0)
    return success();
  return verifyLikeResult(op, index, /*elementsToo=*/false);
}

LogicalResult hlo::verifyClamp(Operation *op) {
  return success(succeeded(verifyScalarOrElementwise(op, 0)) &&
                 succeeded(verifyLikeResult(op, 1, /*elementsToo=*/true)) &&
                 succeeded(verifyScalarOrElementwise(op, 2)));
}

LogicalResult hlo::verifySelect(Operation *op) {
  if (!getElementTypeOrSelf(op->getOperand(0)).isInteger(1))
    return op->emitOpError("needs a predicate of i1");
  return success(succeeded(verifyScalarOrElementwise(op, 0)) &&
                 succeeded(verifyLikeResult(op, 1, /*elementsToo=*/true)) &&
                 succeeded(verifyLikeResult(op, 2, /*elementsToo=*/true)));
}

LogicalResult hlo::verifyConstant(Operation *op) {
  ShapedType type = op->getAttrOfType<ElementsAttr>("value").getShapedType();
  Type element = getElementTypeOrSelf(op->getResult(0));
  // A quantized constant holds its storage type, which is builtin.
  if (isa<IntegerType, FloatType, ComplexType>(element) &&
      element != type.getElementType())
    return op->emitOpError("holds ")
           << type.getElementType() << ", but gives " << element;
  return verifyResultShape(op, type.getShape());
}

LogicalResult hlo::verifyIota(Operation *op) {
  return verifyDims(op, "'iota_dimension'", getInt(op, "iota_dimension"),
                    getRank(op->getResult(0)));
}

LogicalResult hlo::verifyDimension(Operation *op) {
  return verifyDims(op, "'dimension'", getInt(op, "dimension"),
                    getRank(op->getOperand(0)));
}

LogicalResult hlo::verifyBroadcastInDim(Operation *op) {
  Value operand = op->getOperand(0), result = op->getResult(0);
  ArrayRef<int64_t> dims = getDims(op, "broadcast_dimensions");
  if (failed(verifyLengths(op, {"broadcast_dimensions"}, getRank(operand))) ||
      failed(verifyDims(op, "'broadcast_dimensions'", dims, getRank(result))))
    return failure();
  for (auto [size, dim] : llvm::zip_equal(getShape(operand), dims))
    if (size != 1 && !sizesAgree(size, getShape(result)[dim]))
      return op->emitOpError("cannot broadcast a size of ")
             << size << " to " << getShape(result)[dim];
  return success();
}

LogicalResult hlo::verifyReshape(Operation *op) {
  auto count = [](Value value) {
    APInt product = widen(1);
    for (int64_t size : getShape(value))
      product = product.smul_sat(widen(size));
    return product;
  };
  Value operand = op->getOperand(0), result = op->getResult(0);
  if (ShapedType::isDynamicShape(getShape(operand)) ||
      ShapedType::isDynamicShape(getShape(result)) ||
      count(operand) == count(result))
    return success();
  return op->emitOpError("changes the number of elements, from ")
         << operand.getType() << " to " << result.getType();
}

LogicalResult hlo::verifyTranspose(Operation *op) {
  Value operand = op->getOperand(0);
  ArrayRef<int64_t> permutation = getDims(op, "permutation");
  if (failed(verifyLengths(op, {"permutation"}, getRank(operand))) ||
      failed(verifyDims(op, "'permutation'", permutation, getRank(operand))))
    return failure();
  Dims shape;
  for (int64_t dim : permutation)
    shape.push_back(getShape(operand)[dim]);
  return verifyResultShape(op, shape);
}

LogicalResult hlo::verifyReverse(Operation *op) {
  if (failed(verifyDims(op, "'dimensions'", getDims(op, "dimensions"),
                        getRank(op->getOperand(0)))))
    return failure();
  return verifySameElements(op);
}

LogicalResult hlo::verifyConcatenate(Operation *op) {
  if (failed(verifyDimension(op)))
    return failure();
  int64_t dim = getInt(op, "dimension");
  Dims shape(getShape(op->getOperand(0)));
  shape[dim] = ShapedType::kDynamic;
  APInt total = widen(0);
  bool isKnown = true;
  for (Value operand : op->getOperands()) {
    if (failed(verifyCompatibleShape(getShape(operand), shape)))
      return op->emitOpError("cannot join ")
             << op->getOperand(0).getType() << " and " << operand.getType()
             << " along dimension " << dim;
    isKnown &= !ShapedType::isDynamic(getShape(operand)[dim]);
    total += widen(getShape(operand)[dim]);
  }
  if (isKnown)
    shape[dim] = narrow(total);
  return verifyResultShape(op, shape);
}

LogicalResult hlo::verifyPad(Operation *op) {
  Value operand = op->getOperand(0);
  if (failed(verifyLengths(
          op, {"edge_padding_low", "edge_padding_high", "interior_padding"},
          getRank(operand))))
    return failure();
  if (getRank(op->getOperand(1)) != 0)
    return op->emitOpError("needs a scalar to pad with");
  Dims shape(getShape(operand));
  for (auto [size, low, high, interior] : llvm::zip_equal(
           shape, getDims(op, "edge_padding_low"),
           getDims(op, "edge_padding_high"), getDims(op, "interior_padding")))
    if (!ShapedType::isDynamic(size))
      size = narrow(widen(size) + widen(low) + widen(high) +
                    widen(std::max<int64_t>(size - 1, 0)) * widen(interior));
  return verifyResultShape(op, shape);
}

LogicalResult hlo::verifySlice(Operation *op) {
  Value operand = op->getOperand(0);
  if (failed(verifyLengths(op, {"start_indices", "limit_indices", "strides"},
                           getRank(operand))))
    return failure();
  Dims shape;
  for (auto [size, start, limit, stride] :
       llvm::zip_equal(getShape(operand), getDims(op, "start_indices"),
                       getDims(op, "limit_indices"), getDims(op, "strides"))) {
    if (start < 0 || limit < start || stride < 1 ||
        (!ShapedType::isDynamic(size) && limit > size))
      return op->emitOpError("cannot take ")
             << start << ":" << limit << ":" << stride << " of dimension "
             << shape.size() << " of " << operand.getType();
    shape.push_back(llvm::divideCeilSigned(limit - start, stride));
  }
  return verifyResultShape(op, shape);
}

/// Checks a window of these sizes in operand #0, whose start is given by the
/// operands from `firstIndex` on.
static LogicalResult verifyWindow(Operation *op, ArrayRef<int64_t> sizes,
                                  unsigned firstIndex) {
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  ValueRange indices = op->getOperands().drop_front(firstIndex);
  if (indices.size() != shape.size() ||
      llvm::any_of(indices, [](Value index) { return getRank(index) != 0; }))
    return op->emitOpError("needs ") << shape.size() << " scalar start indices";
  auto fits = [](int64_t part, int64_t whole) {
    return sizesAgree(part, whole) || part <= whole;
  };
  if (!llvm::equal(sizes, shape, fits))
    return op->emitOpError("has a slice that does not fit in ")
           << op->getOperand(0).getType();
  return success();
}

LogicalResult hlo::verifyDynamicSlice(Operation *op) {
  ArrayRef<int64_t> sizes = getDims(op, "slice_sizes");
  return success(succeeded(verifyWindow(op, sizes, 1)) &&
                 succeeded(verifyResultShape(op, sizes)));
}

LogicalResult hlo::verifyDynamicUpdateSlice(Operation *op) {
  return success(succeeded(verifyWindow(op, getShape(op->getOperand(1)), 2)) &&
                 succeeded(verifyLikeResult(op, 0, /*elementsToo=*/true)));
}

LogicalResult hlo::verifyGather(Operation *op) {
  Attribute numbers = op->getAttr("dimension_numbers");
  int64_t rank = getRank(op->getOperand(0));
  for (StringRef field :
       {"collapsed_slice_dims", "operand_batching_dims", "start_index_map"})
    if (failed(verifyDims(op, field, getField(numbers, field), rank)))
      return failure();
  if (failed(verifyLengths(op, {"slice_sizes"}, rank)))
    return failure();
  return verifyDims(op, "offset_dims", getField(numbers, "offset_dims"),
                    getRank(op->getResult(0)));
}

LogicalResult hlo::verifyDotGeneral(Operation *op) {
  Attribute numbers = op->getAttr("dot_dimension_numbers");
  // For each operand, the sizes of its three kinds of dimension.
  Dims batch[2], contracted[2], kept[2];
  for (unsigned side : {0U, 1U}) {
    std::string prefix = side == 0 ? "lhs" : "rhs";
    Value operand = op->getOperand(side);
    Dims dims = getField(numbers, prefix + "_batching_dimensions");
    size_t numBatch = dims.size();
    dims.append(getField(numbers, prefix + "_contracting_dimensions"));
    if (failed(verifyDims(op, "its " + prefix, dims, getRank(operand))))
      return failure();
    for (auto [index, dim] : llvm::enumerate(dims))
      (index < numBatch ? batch : contracted)[side].push_back(
          getShape(operand)[dim]);
    for (auto [dim, size] : llvm::enumerate(getShape(operand)))
      if (!llvm::is_contained(dims, static_cast<int64_t>(dim)))
        kept[side].push_back(size);
  }
  if (failed(verifyCompatibleShape(batch[0], batch[1])))
    return op->emitOpError("has batching dimensions of different sizes");
  if (failed(verifyCompatibleShape(contracted[0], contracted[1])))
    return op->emitOpError("has contracting dimensions of different sizes");
  Dims shape = batch[0];
  shape.append(kept[0]);
  shape.append(kept[1]);
  return verifyResultShape(op, shape);
}

LogicalResult hlo::verifyConvolution(Operation *op) {
  // The parser has seen to it that the three layouts are equally long.
  auto rank = static_cast<int64_t>(
      getConvLayouts(op->getAttr("dimension_numbers"))[0].size());
  for (Value value :
       {op->getOperand(0), op->getOperand(1), Value(op->getResult(0))})
    if (getRank(value) != rank)
      return op->emitOpError("has layouts of rank ")
             << rank << ", but the type " << value.getType();
  if (getInt(op, "batch_group_count") < 1 ||
      getInt(op, "feature_group_count") < 1)
    return op->emitOpError("needs positive group counts");
  // An empty array stands for the default, as an absent one does.
  for (StringRef name :
       {"window_strides", "lhs_dilation", "rhs_dilation", "window_reversal"})
    if (auto array = op->getAttrOfType<DenseArrayAttr>(name))
      if (!array.empty() && failed(verifyLengths(op, name, rank - 2)))
        return failure();
  auto padding = op->getAttrOfType<ElementsAttr>("padding");
  return padding && !padding.empty() ? verifyLengths(op, {"padding"}, rank - 2)
                                     : success();
}
