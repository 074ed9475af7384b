//===- StableHLOAttributes.cpp - Reads StableHLO's attributes -------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/StableHLOAttributes.h"

#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;

static std::string print(Attribute attribute) {
  std::string text;
  if (attribute)
    llvm::raw_string_ostream(text) << attribute;
  llvm::erase_if(text, llvm::isSpace);
  return text;
}

/// Returns the items between `opening` and the next closing bracket.
static SmallVector<StringRef> getList(StringRef text, StringRef opening) {
  SmallVector<StringRef> items;
  StringRef rest = text.split(opening).second;
  rest.take_front(rest.find_first_of("]>")).split(items, ',', -1, false);
  return items;
}

static std::optional<int64_t> parseIndex(StringRef text) {
  int64_t index = 0;
  if (text.consumeInteger(10, index) || index < 0)
    return std::nullopt;
  return index;
}

double ebb::getContractedElements(Operation *op) {
  std::string text = print(op->getAttr("dot_dimension_numbers"));
  double elements = 1;
  for (StringRef item : getList(text, "lhs_contracting_dimensions=["))
    if (std::optional<int64_t> dimension = parseIndex(item))
      elements *= getExtent(op->getOperand(0), *dimension);
  return elements;
}

double ebb::getWindowElements(Operation *op) {
  std::string text = print(op->getAttr("dimension_numbers"));
  double elements = 1;
  for (auto [dimension, role] : llvm::enumerate(getList(text, "]x[")))
    if (role != "o")
      elements *= getExtent(op->getOperand(1), dimension);
  if (auto dilations = op->getAttrOfType<DenseI64ArrayAttr>("lhs_dilation"))
    for (int64_t dilation : dilations.asArrayRef())
      elements /= static_cast<double>(std::max<int64_t>(dilation, 1));
  return elements;
}

bool ebb::hasBatchDimensions(Operation *dotGeneral) {
  std::string text = print(dotGeneral->getAttr("dot_dimension_numbers"));
  return !getList(text, "lhs_batching_dimensions=[").empty();
}

OpOperand *ebb::getAliasedOperand(OpResult result) {
  Operation *op = result.getOwner();
  auto aliases = op->getAttrOfType<ArrayAttr>("output_operand_aliases");
  if (!aliases)
    return nullptr;
  for (Attribute alias : aliases) {
    std::string text = print(alias);
    SmallVector<StringRef> path = getList(text, "output_tuple_indices=[");
    std::optional<int64_t> output = path.empty() ? 0 : parseIndex(path.front());
    std::optional<int64_t> operand =
        parseIndex(StringRef(text).split("operand_index=").second);
    if (output == result.getResultNumber() && operand &&
        *operand < op->getNumOperands() &&
        op->getOperand(*operand).getType() == result.getType())
      return &op->getOpOperand(*operand);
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
  std::string text = print(op->getAttr("comparison_direction"));
  return StringRef(text).rtrim('>').take_back(2).str();
}

bool ebb::isTotalOrder(Operation *op) {
  return StringRef(print(op->getAttr("compare_type"))).contains("TOTALORDER");
}

SmallVector<int64_t> ebb::getBounds(RankedTensorType type) {
  std::string text = print(type.getEncoding());
  SmallVector<StringRef> items = getList(text, "bounds<");
  if (items.empty())
    items = getList(text, "bounds=[");
  if (static_cast<int64_t>(items.size()) != type.getRank())
    return {};
  return llvm::map_to_vector(items, [](StringRef item) {
    return parseIndex(item).value_or(ShapedType::kDynamic);
  });
}
