//===- Numerics.cpp - What an op does to the last bit ---------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Numerics.h"

#include "Model/CustomCalls.h"
#include "Model/DecisionMarks.h"
#include "Model/Sharding.h"
#include "Model/Sizes.h"
#include "Model/StableHLOModel.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr Numerics kCopy = {Flow::Exact};
static constexpr Numerics kPick = {Flow::Exact, Test::None, /*picks=*/true};

bool ebb::isFloat(Value value) {
  return isa<FloatType, ComplexType>(getElementTypeOrSelf(value));
}

bool ebb::isNarrowFloat(Value value) {
  auto type = dyn_cast<FloatType>(getElementTypeOrSelf(value));
  return type && type.getWidth() < 32;
}

static llvm::StringMap<Numerics> makeTable() {
  llvm::StringMap<Numerics> table;
  auto add = [&](StringRef dialect, StringRef names, Numerics numerics) {
    for (StringRef name : llvm::split(names, ' '))
      table[(dialect + "." + name).str()] = numerics;
  };
  add("stablehlo", "abs dynamic_update_slice imag is_finite negate real",
      kCopy);
  add("stablehlo",
      "all_gather all_to_all collective_broadcast collective_permute", kCopy);
  add("arith", "extf negf", kCopy);
  add("math", "absf", kCopy);
  add("tensor", "concat extract from_elements insert insert_slice pad splat",
      kCopy);
  add("stablehlo", "clamp gather maximum minimum sort", kPick);
  add("chlo", "broadcast_maximum broadcast_minimum top_k", kPick);
  add("arith", "maximumf maxnumf minimumf minnumf", kPick);
  Numerics step = {Flow::Exact, Test::None, /*picks=*/true, /*isStep=*/true};
  add("stablehlo", "ceil floor round_nearest_afz round_nearest_even", step);
  add("math", "ceil floor round roundeven trunc", step);

  auto addTest = [&](StringRef name, StringRef arith, Flow flow, Test test) {
    table[("stablehlo." + name).str()] = {flow, test};
    table[("chlo.broadcast_" + name).str()] = {flow, test};
    add("arith", arith, {flow, test});
  };
  addTest("compare", "cmpf", Flow::Exact, Test::Compare);
  addTest("select", "select", Flow::Exact, Test::Guard);
  addTest("subtract", "subf", Flow::Rounded, Test::Subtract);
  addTest("divide", "divf", Flow::Rounded, Test::Divide);
  return table;
}

static bool isTopKCall(Operation *op) {
  StringRef target = getCustomCallTarget(op);
  return target == "mhlo.topk" || target == "ApproxTopK";
}

/// Sums up an op that runs its region for each element, such as a reduction.
static Numerics getNumericsOfBody(Operation *op) {
  bool isExact = true, compares = false;
  Numerics all;
  for (Region &region : op->getRegions()) {
    for (Operation &inner : llvm::drop_end(region.front())) {
      Numerics one = getNumerics(&inner);
      isExact &= one.flow == Flow::Exact;
      all.picks |= one.picks || (compares && one.test == Test::Guard);
      all.isStep |= one.isStep;
      compares |= one.test == Test::Compare;
      if (all.test == Test::None || one.test == Test::Compare)
        all.test = one.test;
    }
  }
  // StableHLO's bodies set the elements of one operand against each other.
  if (isStableHLO(op))
    return {isExact ? Flow::Exact : Flow::Sum, Test::None, all.picks};
  bool reduces = op->getNumResults() == 0 ||
                 llvm::any_of(op->getOperands(), [&](Value operand) {
                   return getRank(operand) > getRank(op->getResult(0));
                 });
  all.flow = isExact ? Flow::Exact : reduces ? Flow::Sum : Flow::Rounded;
  return all;
}

/// Whether an operand of `op` is a result of `stablehlo.MNEMONIC`, perhaps
/// moved about, for which `accept` holds.
static bool readsResultOf(
    Operation *op, StringRef mnemonic,
    function_ref<bool(Operation *)> accept = [](Operation *) { return true; }) {
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    Operation *source = operand.getDefiningOp();
    for (int depth = 0; source && depth < 8; ++depth) {
      OpKind kind = getTraits(source).kind;
      if (source->getNumOperands() != 1 ||
          (kind != OpKind::View && kind != OpKind::Rearrangement))
        break;
      source = source->getOperand(0).getDefiningOp();
    }
    return source && isStableHLOOp(source, mnemonic) && accept(source);
  });
}

/// Whether an operand of `op` is a condition as ones and zeros.
static bool readsCondition(Operation *op) {
  return readsResultOf(op, "convert", [](Operation *convert) {
    return getElementTypeOrSelf(convert->getOperand(0)).isInteger(1);
  });
}

/// Whether the result of `op` is smaller than each operand, as in `ij,ij->i`.
static bool shrinks(Operation *op) {
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return countElements(op->getResult(0)) < countElements(operand);
  });
}

Numerics ebb::getNumerics(Operation *op) {
  if (isSnapshot(op))
    return {};
  // It completes a sum or a pick that has been counted already.
  if (op->getDiscardableAttr(kReshardAttrName))
    return kCopy;
  static const llvm::StringMap<Numerics> table = makeTable();
  if (auto found = table.find(op->getName().getStringRef());
      found != table.end())
    return found->second;
  if (isTopKCall(op))
    return kPick;
  bool isAdd = isStableHLOOp(op, "add");
  if (isAdd && readsResultOf(op, "negate"))
    return {Flow::Rounded, Test::Subtract};
  if ((isAdd || isStableHLOOp(op, "multiply")) && readsCondition(op))
    return {Flow::Rounded, Test::Guard};
  if (isStableHLOOp(op, "dot_general") && (readsCondition(op) || shrinks(op)))
    return {Flow::Sum};
  OpTraits traits = getTraits(op);
  if (traits.control == Control::Parallel &&
      llvm::all_of(op->getRegions(), std::mem_fn(&Region::hasOneBlock)))
    return getNumericsOfBody(op);
  if (traits.kind != OpKind::Elementwise && traits.kind != OpKind::FusionRoot &&
      traits.kind != OpKind::Kernel)
    return kCopy;
  if (traits.kind != OpKind::Elementwise &&
      !op->hasTrait<OpTrait::Elementwise>())
    return {};
  if (llvm::none_of(op->getResults(), isFloat))
    return kCopy;
  // XLA may skip a rounding to fewer bits, but nothing is lost in widening.
  if (isStableHLOOp(op, "convert")) {
    auto from = dyn_cast<FloatType>(getElementTypeOrSelf(op->getOperand(0)));
    auto to = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
    if (from && to && (from == to || from.getWidth() < to.getWidth()))
      return kCopy;
  }
  return {Flow::Rounded};
}

/// Whether a scatter only overwrites, and may do so twice in one place.
static bool hasRacingWrites(Operation *op) {
  auto isUnique = op->getAttrOfType<BoolAttr>("unique_indices");
  if (!isStableHLOOp(op, "scatter") || (isUnique && isUnique.getValue()))
    return false;
  return llvm::all_of(
      llvm::drop_end(op->getRegion(0).front()),
      [](Operation &inner) { return getTraits(&inner).kind == OpKind::View; });
}

/// Cholesky's factor is unique. These pivot, or choose signs and bases.
static bool isAmbiguousFactorization(StringRef target) {
  static constexpr StringLiteral routines[] = {
      "getrf", "geqp3", "geqrf", "gees",  "geev",  "gehrd", "gesdd",
      "gesvd", "heevd", "hetrd", "syevd", "syevj", "sytrd"};
  return target == "Eigh" || target == "Qr" ||
         llvm::any_of(routines,
                      [&](StringRef name) { return target.contains(name); });
}

ResultRange ebb::getUnstableResults(Operation *op) {
  ResultRange all = op->getResults();
  if (hasRacingWrites(op) || isAmbiguousFactorization(getCustomCallTarget(op)))
    return all;
  // The first result is the picked values, which move no more than the operand.
  if (isStableHLO(op) && all.size() > 1 && isFloat(all.front()) &&
      getNumerics(op).picks)
    return all.drop_front();
  return all.take_front(0);
}

SmallVector<Value> ebb::getIndexOperands(Operation *op) {
  OperandRange operands = op->getOperands();
  auto getFrom = [&](size_t first) {
    return SmallVector<Value>(
        operands.drop_front(std::min(first, operands.size())));
  };
  if (isStableHLOOp(op, "gather") || isStableHLOOp(op, "dynamic_slice"))
    return getFrom(1);
  if (isStableHLOOp(op, "dynamic_update_slice") ||
      op->getName().getStringRef() == "chlo.ragged_dot")
    return getFrom(2);
  if (isStableHLOOp(op, "scatter"))
    return {operands[operands.size() / 2]};
  if (getTraits(op).control == Control::Branch)
    return getFrom(0);
  if (isStableHLO(op))
    return {};
  // A gather in linalg is a `tensor.extract` at an element of an operand.
  bool gathers = getTraits(op).control == Control::Parallel &&
                 containsOp(op, llvm::IsaPred<tensor::ExtractOp>);
  if (!gathers && !isa_and_nonnull<tensor::TensorDialect>(op->getDialect()))
    return {};
  return llvm::filter_to_vector(llvm::to_vector(operands), [&](Value value) {
    return gathers ? !isFloat(value) : value.getType().isIndex();
  });
}
