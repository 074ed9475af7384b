//===- StableHLOAttributes.cpp - Reads StableHLO's attributes -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/StableHLOAttributes.h"

#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "Support/AttributeText.h"

using namespace mlir;
using namespace mlir::ebb;

double ebb::getContractedElements(Operation *op) {
  double elements = 1;
  for (int64_t dimension : getField(op->getAttr("dot_dimension_numbers"),
                                    "lhs_contracting_dimensions"))
    elements *= getExtent(op->getOperand(0), dimension);
  return elements;
}

double ebb::getWindowElements(Operation *op) {
  auto layouts = getConvLayouts(op->getAttr("dimension_numbers"));
  double elements = 1;
  for (auto [dimension, role] : llvm::enumerate(layouts[1]))
    if (role != "o")
      elements *= getExtent(op->getOperand(1), dimension);
  if (auto dilations = op->getAttrOfType<DenseI64ArrayAttr>("lhs_dilation"))
    for (int64_t dilation : dilations.asArrayRef())
      elements /= static_cast<double>(std::max<int64_t>(dilation, 1));
  return elements;
}

bool ebb::hasBatchDimensions(Operation *dotGeneral) {
  Attribute numbers = dotGeneral->getAttr("dot_dimension_numbers");
  return !getField(numbers, "lhs_batching_dimensions").empty();
}

StringRef ebb::getCombiner(Operation *op) {
  Block &body = op->getRegion(0).front();
  Operation &first = body.front();
  if (body.getNumArguments() != 2 || first.getNextNode() != &body.back() ||
      first.getNumOperands() != 2 ||
      !std::is_permutation(body.args_begin(), body.args_end(),
                           first.operand_begin()) ||
      !llvm::equal(first.getResults(), body.back().getOperands()))
    return {};
  for (StringRef name : {"add", "multiply", "maximum", "minimum", "and", "or"})
    if (isStableHLOOp(&first, name))
      return name;
  return {};
}

OpOperand *ebb::getAliasedOperand(OpResult result) {
  Operation *op = result.getOwner();
  auto aliases = op->getAttrOfType<ArrayAttr>("output_operand_aliases");
  if (!aliases)
    return nullptr;
  for (Attribute alias : aliases) {
    auto path = getField(alias, "output_tuple_indices");
    if ((path.empty() ? 0 : path.front()) != result.getResultNumber())
      continue;
    for (uint64_t operand : getField(alias, "operand_index"))
      if (operand < op->getNumOperands() &&
          op->getOperand(operand).getType() == result.getType())
        return &op->getOpOperand(operand);
  }
  return nullptr;
}

Block *ebb::getChosenBranch(Operation *op) {
  bool isIf = isStableHLOOp(op, "if");
  if ((!isIf && !isStableHLOOp(op, "case")) || op->getNumOperands() != 1 ||
      op->getNumRegions() == 0)
    return nullptr;
  Operation *constant = op->getOperand(0).getDefiningOp();
  auto value = constant && isStableHLOOp(constant, "constant")
                   ? constant->getAttrOfType<DenseIntElementsAttr>("value")
                   : nullptr;
  if (!value || value.size() != 1)
    return nullptr;
  // An index that is out of range, or negative, takes the last branch.
  uint64_t index = (*value.begin()).getLimitedValue();
  index =
      std::min<uint64_t>(isIf ? index == 0 : index, op->getNumRegions() - 1);
  Region &region = op->getRegion(index);
  bool isWellFormed =
      region.hasOneBlock() && region.getNumArguments() == 0 &&
      !region.front().empty() &&
      region.front().back().getOperandTypes() == op->getResultTypes();
  return isWellFormed ? &region.front() : nullptr;
}

std::string ebb::getComparisonDirection(Operation *op) {
  return getEnumCase(op->getAttr("comparison_direction"));
}

bool ebb::isTotalOrder(Operation *op) {
  return getEnumCase(op->getAttr("compare_type")) == "TOTALORDER";
}

SmallVector<int64_t> ebb::getBounds(RankedTensorType type) {
  std::string text = printAttribute(type.getEncoding());
  // It is `bounds<4, ?>`, or the older `type_extensions<bounds = [4, ?]>`.
  StringRef list = StringRef(text).split("bounds").second;
  SmallVector<StringRef> items =
      splitList(list, list.contains('[') ? "[" : "<");
  if (static_cast<int64_t>(items.size()) != type.getRank())
    return {};
  return llvm::map_to_vector(items, [](StringRef item) {
    int64_t bound = 0;
    return item.getAsInteger(10, bound) || bound < 0 ? ShapedType::kDynamic
                                                     : bound;
  });
}
