//===- RegionRules.cpp - Dimension rules of loops and branches ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A loop can run on each chunk of its carries in turn if no op within it mixes
// the chunks. That holds for the rounds of JAX's random generator, and for the
// batch of a scan.
//
//===----------------------------------------------------------------------===//

#include "Model/DimensionRule.h"
#include "Model/Linearity.h"
#include "Model/Numerics.h"
#include "Model/OpModel.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <map>
#include <numeric>

using namespace mlir;
using namespace mlir::ebb;

namespace {
/// The rules of the ops in the regions, each found when it is first needed.
using Rules = std::map<Operation *, DimensionRule>;

/// Follows one dimension through the regions of `root`.
class FactorFinder {
public:
  FactorFinder(Operation *root, Rules &rules)
      : root(root), carries(OpModel::get(root).getCarries(root)), rules(rules),
        resultDims(root->getNumResults(), Factor::kWhole) {}

  /// Returns the factor that `dim` of the result at `index` is in.
  std::optional<Factor> find(unsigned index, int dim);

private:
  // Each of these returns false if the factor cannot be cut.
  bool cutResult(unsigned index, int dim);
  bool cutValue(Value value, int dim);
  bool cutOp(Operation *op, const Factor *factor);
  bool cutNeighbours(Value value, int dim);
  bool followSums();
  bool canRepeatUncutOps() const;

  /// Returns the op of the regions that is `op` or holds it, or null.
  Operation *getChild(Operation *op) const;
  const DimensionRule &getRule(Operation *op) {
    return rules.try_emplace(op, op).first->second;
  }
  /// Returns the values of the regions that stand for the result at `index`.
  SmallVector<Value> getInnerValues(unsigned index) const;

  Operation *root;
  std::optional<Carries> carries;
  Rules &rules;
  SmallVector<int, 4> resultDims;
  llvm::MapVector<Value, int> dims;
  llvm::MapVector<Operation *, const Factor *> factors;
  /// The values of which each chunk computes one term.
  llvm::SetVector<Value> terms;
};
} // namespace

Operation *FactorFinder::getChild(Operation *op) const {
  while (op && op->getParentOp() != root)
    op = op->getParentOp();
  return op;
}

SmallVector<Value> FactorFinder::getInnerValues(unsigned index) const {
  SmallVector<Value> values;
  for (Region &region : root->getRegions()) {
    if (region.empty())
      continue;
    Block &block = region.front();
    if (carries)
      values.push_back(
          block.getArguments().take_back(resultDims.size())[index]);
    if (!carries || &block == carries->body)
      values.push_back(block.back().getOperand(index));
  }
  return values;
}

bool FactorFinder::cutResult(unsigned index, int dim) {
  if (resultDims[index] != Factor::kWhole)
    return resultDims[index] == dim;
  resultDims[index] = dim;
  return llvm::all_of(getInnerValues(index),
                      [&](Value value) { return cutValue(value, dim); });
}

bool FactorFinder::cutValue(Value value, int dim) {
  return dims.try_emplace(value, dim).first->second == dim;
}

bool FactorFinder::cutOp(Operation *op, const Factor *factor) {
  auto [entry, isNew] = factors.try_emplace(op, factor);
  if (!factor || factor->isRagged)
    return false;
  if (!isNew)
    return entry->second == factor;
  for (auto [value, dim] :
       llvm::zip_equal(getRuleOperands(op), factor->operandDims))
    if (dim >= 0 && !cutValue(value, dim))
      return false;
  for (auto [value, dim] :
       llvm::zip_equal(op->getOpResults(), factor->resultDims)) {
    if (dim >= 0 && !cutValue(value, dim))
      return false;
    if (dim >= Factor::kWhole)
      continue;
    if (!isSumFromZero(op))
      return false;
    terms.insert(value);
  }
  return true;
}

bool FactorFinder::cutNeighbours(Value value, int dim) {
  if (value.getParentBlock()->getParentOp() == root) {
    if (auto result = dyn_cast<OpResult>(value)) {
      Operation *op = result.getOwner();
      if (!cutOp(op, getRule(op).findByResult(result.getResultNumber(), dim)))
        return false;
    } else if (auto index = carries->getIndex(cast<BlockArgument>(value));
               !index || !cutResult(*index, dim)) {
      return false;
    }
  }
  for (OpOperand &use : value.getUses()) {
    Operation *user = getChild(use.getOwner());
    if (!user)
      continue;
    if (user == &user->getBlock()->back()) {
      if (!cutResult(use.getOperandNumber(), dim))
        return false;
      continue;
    }
    for (auto [index, operand] : llvm::enumerate(getRuleOperands(user)))
      if (operand == value &&
          !cutOp(user, getRule(user).findByOperand(index, dim)))
        return false;
  }
  return true;
}

/// A sum over the factor may stay unfinished until after the loop, if the loop
/// only adds it to other such sums, stacks it or scales it down. That is the
/// gradient of a scan's weights.
bool FactorFinder::followSums() {
  for (size_t next = 0; next < terms.size(); ++next) {
    Value term = terms[next];
    // A narrow term would be rounded before it reached the total.
    if (!carries || dims.contains(term) || isNarrowFloat(term))
      return false;
    for (OpOperand &use : term.getUses()) {
      Operation *user = use.getOwner();
      unsigned index = use.getOperandNumber();
      if (user->getBlock() != carries->body)
        return false;
      if (user == &carries->body->back()) {
        if (!isFilledWith(carries->starts[index].get(), 0))
          return false;
        resultDims[index] = Factor::kReduced;
        terms.insert_range(getInnerValues(index));
      } else if (!factors.contains(user) && !getLinearOperands(use).empty() &&
                 !mayMagnify(use)) {
        terms.insert(user->getResult(0));
      } else {
        return false;
      }
    }
  }
  // Anything else that went into a term would count once for each chunk.
  auto isLinearInTerms = [&](OpOperand &use) {
    MutableArrayRef<OpOperand> linear = getLinearOperands(use);
    return llvm::all_of(use.getOwner()->getOpOperands(), [&](OpOperand &any) {
      if (&any < linear.begin() || &any >= linear.end())
        return !terms.contains(any.get());
      return terms.contains(any.get()) || isFilledWith(any.get(), 0);
    });
  };
  return llvm::all_of(terms, [&](Value term) {
    return llvm::all_of(term.getUses(), [&](OpOperand &use) {
      return use.getOwner() == &carries->body->back() || isLinearInTerms(use);
    });
  });
}

/// An op that is not cut runs once for each chunk.
bool FactorFinder::canRepeatUncutOps() const {
  return !containsOp(root, [&](Operation *op) {
    OpTraits traits = getTraits(op);
    return op != root && traits.mobility != Mobility::Repeatable &&
           traits.kind != OpKind::Barrier && !factors.contains(getChild(op));
  });
}

std::optional<Factor> FactorFinder::find(unsigned index, int dim) {
  if (!cutResult(index, dim))
    return std::nullopt;
  for (size_t next = 0; next < dims.size(); ++next)
    if (auto [value, cut] = dims.begin()[static_cast<ptrdiff_t>(next)];
        !cutNeighbours(value, cut))
      return std::nullopt;
  if (!followSums() || !canRepeatUncutOps())
    return std::nullopt;

  Factor factor = {{}, resultDims};
  factor.operandDims.assign(root->getNumOperands(), Factor::kWhole);
  if (carries)
    for (auto [start, cut] : llvm::zip_equal(carries->starts, resultDims))
      factor.operandDims[start.getOperandNumber()] =
          std::max(cut, Factor::kWhole);
  SmallVector<Value> operands = getRuleOperands(root);
  for (Value captured : llvm::drop_begin(operands, root->getNumOperands()))
    factor.operandDims.push_back(dims.contains(captured) ? dims[captured]
                                                         : Factor::kWhole);
  for (auto [op, inner] : factors) {
    factor.numParts = std::gcd(factor.numParts, inner->numParts);
    factor.extent = std::max(factor.extent, inner->extent);
    factor.nested.emplace_back(op, *inner);
  }
  return factor;
}

void ebb::addRegionFactors(Operation *op, DimensionRule &rule) {
  if (getTraits(op).control == Control::Loop &&
      !OpModel::get(op).getCarries(op))
    return;
  Rules rules;
  for (OpResult result : op->getResults())
    for (int dim : llvm::seq(getRank(result)))
      if (!rule.findByResult(result.getResultNumber(), dim))
        if (std::optional<Factor> factor =
                FactorFinder(op, rules).find(result.getResultNumber(), dim))
          rule.add(std::move(*factor));
}
