//===- DimensionRule.cpp - Which dimensions go together -------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/DimensionRule.h"

#include "Model/OpModel.h"
#include "Model/StableHLOModel.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/StringExtras.h"

#include <numeric>

using namespace mlir;
using namespace mlir::ebb;

SmallVector<Value> ebb::getRuleOperands(Operation *op) {
  SmallVector<Value> values(op->getOperands());
  if (op->getNumRegions() > 0) {
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(op->getRegions(), captured);
    llvm::append_range(values, captured);
  }
  return values;
}

int ebb::getPosition(ArrayRef<int> dims, int dim) {
  const int *found = llvm::find(dims, dim);
  return found == dims.end() ? Factor::kWhole
                             : static_cast<int>(found - dims.begin());
}

SmallVector<int> ebb::getOtherDims(Value value, ArrayRef<int> some,
                                   ArrayRef<int> more) {
  return llvm::filter_to_vector(llvm::seq(getRank(value)), [&](int dim) {
    return !llvm::is_contained(some, dim) && !llvm::is_contained(more, dim);
  });
}

static bool isPlainTensor(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && !tensor.getEncoding() &&
         !llvm::is_contained(tensor.getShape(), 0) &&
         isa<IntegerType, FloatType, ComplexType>(tensor.getElementType());
}

DimensionRule::DimensionRule(Operation *op) : op(op) {
  auto isPlain = [](Type type) {
    return isPlainTensor(type) || type.isIntOrIndexOrFloat();
  };
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getResultTypes(), isPlainTensor) ||
      !llvm::all_of(op->getOperandTypes(), isPlain))
    return;
  Control control = getTraits(op).control;
  if (control == Control::Loop || control == Control::Branch)
    addRegionFactors(op, *this);
  else if (isStableHLO(op))
    addStableHLOFactors(op, *this);
  else
    addUpstreamFactors(op, *this);
}

const Factor *DimensionRule::findByOperand(unsigned index, int dim) const {
  const auto *found = llvm::find_if(factors, [&](const Factor &factor) {
    return factor.operandDims[index] == dim;
  });
  return found == factors.end() ? nullptr : found;
}

const Factor *DimensionRule::findByResult(unsigned index, int dim) const {
  const auto *found = llvm::find_if(factors, [&](const Factor &factor) {
    return factor.resultDims[index] == dim;
  });
  return found == factors.end() ? nullptr : found;
}

void DimensionRule::print(raw_ostream &os) const {
  auto getLetter = [&](const Factor *factor) {
    return factor ? static_cast<char>('a' + (factor - factors.data()) % 26)
                  : '*';
  };
  auto printLabels = [&](ValueRange values, auto find) {
    llvm::ListSeparator comma(",");
    for (auto [index, value] : llvm::enumerate(values)) {
      os << comma;
      for (int dim : llvm::seq(getRank(value)))
        os << getLetter((this->*find)(index, dim));
    }
  };
  printLabels(getRuleOperands(op), &DimensionRule::findByOperand);
  os << "->";
  printLabels(op->getResults(), &DimensionRule::findByResult);
  for (const Factor &factor : factors)
    os << " " << getLetter(&factor) << "=" << factor.numParts;
}

void DimensionRule::add(ArrayRef<int> operandDims, ArrayRef<int> resultDims) {
  add({SmallVector<int, 4>(operandDims), SmallVector<int, 4>(resultDims)});
}

void DimensionRule::add(Factor factor) {
  SmallVector<Value> values = getRuleOperands(op);
  factor.operandDims.resize(values.size(), Factor::kWhole);
  if (factor.resultDims.size() != op->getNumResults())
    return;
  llvm::append_range(values, op->getResults());
  for (auto [value, dim] : llvm::zip_equal(
           values, llvm::concat<int>(factor.operandDims, factor.resultDims))) {
    if (dim < 0)
      continue;
    // The offset of a chunk is a 32-bit number.
    if (dim >= getRank(value) || getShape(value)[dim] > INT32_MAX)
      return;
    int64_t extent = getShape(value)[dim];
    factor.extent = std::max(factor.extent, extent);
    if (!factor.isRagged)
      factor.numParts = std::gcd(factor.numParts, extent);
  }
  if (factor.numParts > 1)
    factors.push_back(std::move(factor));
}

void DimensionRule::addAligned(int dim) {
  auto getDim = [&](Value value) {
    return dim < getRank(value) ? dim : Factor::kWhole;
  };
  add(llvm::map_to_vector(op->getOperands(), getDim),
      llvm::map_to_vector(op->getResults(), getDim));
}

void DimensionRule::addReshape() {
  // A chunk is consecutive in both shapes if as many elements lie before its
  // dimension in each. Extents of 1 are in no factor.
  ArrayRef<int64_t> from = getShape(op->getOperand(0));
  ArrayRef<int64_t> to = getShape(op->getResult(0));
  for (int source = 0; source < static_cast<int>(from.size()); ++source)
    for (int target = 0; target < static_cast<int>(to.size()); ++target)
      if (ShapedType::getNumElements(from.take_front(source)) ==
          ShapedType::getNumElements(to.take_front(target)))
        add(source, target);
}
