//===- Indices.cpp - Evaluates indices within a loop ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/LoopModel.h"
#include "Model/StableHLOAttributes.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

namespace {
class IndexEvaluator {
public:
  explicit IndexEvaluator(const Counter &counter) : counter(counter) {}
  std::optional<IndexRange> evaluate(Value value);

private:
  std::optional<IndexRange> evaluateArgument(BlockArgument argument);
  std::optional<IndexRange> evaluateOp(Operation *op);
  std::optional<IndexRange> evaluateAffine(AffineExpr expr,
                                           ArrayRef<IndexRange> dimensions,
                                           ArrayRef<IndexRange> symbols) const;
  std::optional<IndexRange> combine(AffineExprKind kind, IndexRange lhs,
                                    IndexRange rhs) const;

  const Counter &counter;
  /// Real indices take a handful of ops.
  unsigned stepsLeft = 512;
};
} // namespace

/// Whether `number` is a value of `type`, and leaves room for arithmetic.
static bool fits(int64_t number, Type type) {
  type = getElementTypeOrSelf(type);
  if (!type.isIntOrIndex())
    return false;
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  if (type.isUnsignedInteger() || bits == 1)
    return llvm::isUIntN(std::min(bits, 60U), number);
  return llvm::isIntN(std::min(bits, 60U), number);
}

static std::optional<IndexRange> evaluateConstant(Operation *op) {
  APInt bits;
  Attribute value = op->getAttr("value");
  if (auto scalar = dyn_cast_or_null<IntegerAttr>(value))
    bits = scalar.getValue();
  else if (auto elements = dyn_cast_or_null<DenseIntElementsAttr>(value);
           elements && elements.getNumElements() == 1)
    bits = elements.getSplatValue<APInt>();
  else
    return std::nullopt;
  if (getElementTypeOrSelf(op->getResult(0)).isUnsignedInteger() ||
      bits.getBitWidth() == 1)
    bits = bits.zext(bits.getBitWidth() + 1);
  std::optional<int64_t> number = bits.trySExtValue();
  return number ? std::optional(IndexRange{*number, *number}) : std::nullopt;
}

/// JAX wraps a negative index with a comparison and a select. An ordering of
/// two lines that is the same at both ends is the same between them.
static std::optional<IndexRange> compare(StringRef direction, IndexRange lhs,
                                         IndexRange rhs) {
  auto holds = [&](int64_t a, int64_t b) {
    return (direction[0] == 'L' ? a < b : a > b) ||
           (direction[1] == 'E' && a == b);
  };
  if (!llvm::is_contained({"LT", "LE", "GT", "GE"}, direction) ||
      holds(lhs.first, rhs.first) != holds(lhs.last, rhs.last))
    return std::nullopt;
  int64_t truth = holds(lhs.first, rhs.first);
  return IndexRange{truth, truth};
}

std::optional<IndexRange>
IndexEvaluator::evaluateArgument(BlockArgument argument) {
  if (argument == counter.value) {
    auto lastTrip = static_cast<int64_t>(counter.trips) - 1;
    return IndexRange{counter.start, counter.start + counter.step * lastTrip};
  }
  Operation *loop = argument.getOwner()->getParentOp();
  std::optional<Carries> carries = OpModel::get(loop).getCarries(loop);
  std::optional<unsigned> index =
      carries ? carries->getIndex(argument) : std::nullopt;
  if (!index || !carries->isInvariant(*index))
    return std::nullopt;
  return evaluate(carries->starts[*index].get());
}

std::optional<IndexRange> IndexEvaluator::combine(AffineExprKind kind,
                                                  IndexRange lhs,
                                                  IndexRange rhs) const {
  auto isFixed = [](IndexRange range) { return range.first == range.last; };
  IndexRange result = {0, 0};
  if (kind == AffineExprKind::Add &&
      !llvm::AddOverflow(lhs.first, rhs.first, result.first) &&
      !llvm::AddOverflow(lhs.last, rhs.last, result.last))
    return result;
  if (kind == AffineExprKind::Mul && (isFixed(lhs) || isFixed(rhs)) &&
      !llvm::MulOverflow(lhs.first, rhs.first, result.first) &&
      !llvm::MulOverflow(lhs.last, rhs.last, result.last))
    return result;
  if (kind != AffineExprKind::FloorDiv || !isFixed(rhs) || rhs.first <= 0 ||
      lhs.first < 0 || lhs.last < 0)
    return std::nullopt;
  // The quotient is a line only if the divisor divides the step.
  int64_t numSteps =
      std::max<int64_t>(static_cast<int64_t>(counter.trips) - 1, 1);
  if ((lhs.last - lhs.first) / numSteps % rhs.first != 0)
    return std::nullopt;
  return IndexRange{lhs.first / rhs.first, lhs.last / rhs.first};
}

std::optional<IndexRange>
IndexEvaluator::evaluateAffine(AffineExpr expr, ArrayRef<IndexRange> dimensions,
                               ArrayRef<IndexRange> symbols) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return IndexRange{constant.getValue(), constant.getValue()};
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return dimensions[dimension.getPosition()];
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  auto lhs = evaluateAffine(binary.getLHS(), dimensions, symbols);
  auto rhs = evaluateAffine(binary.getRHS(), dimensions, symbols);
  return lhs && rhs ? combine(expr.getKind(), *lhs, *rhs) : std::nullopt;
}

std::optional<IndexRange> IndexEvaluator::evaluateOp(Operation *op) {
  enum Kind : uint8_t {
    Other,
    Constant,
    Cast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Affine,
    Compare,
    Select
  };
  Kind kind =
      llvm::StringSwitch<Kind>(op->getName().getStringRef())
          .Cases({"stablehlo.constant", "arith.constant"}, Constant)
          .Cases({"stablehlo.convert", "arith.index_cast"}, Cast)
          .Cases({"stablehlo.add", "arith.addi"}, Add)
          .Cases({"stablehlo.subtract", "arith.subi"}, Subtract)
          .Cases({"stablehlo.multiply", "arith.muli"}, Multiply)
          .Cases({"stablehlo.divide", "arith.divsi", "arith.divui"}, Divide)
          .Case("affine.apply", Affine)
          .Case("stablehlo.compare", Compare)
          .Case("stablehlo.select", Select)
          .Default(Other);
  if (kind == Other)
    return std::nullopt;
  SmallVector<IndexRange, 3> in;
  for (Value operand : op->getOperands()) {
    std::optional<IndexRange> range = evaluate(operand);
    if (!range)
      return std::nullopt;
    in.push_back(*range);
  }
  switch (kind) {
  case Constant:
    return evaluateConstant(op);
  case Add:
    return combine(AffineExprKind::Add, in[0], in[1]);
  case Subtract:
    return combine(AffineExprKind::Add, in[0], {-in[1].first, -in[1].last});
  case Multiply:
    return combine(AffineExprKind::Mul, in[0], in[1]);
  case Divide:
    return combine(AffineExprKind::FloorDiv, in[0], in[1]);
  case Affine: {
    AffineMap map = cast<AffineMapAttr>(op->getAttr("map")).getValue();
    return evaluateAffine(map.getResult(0), in,
                          ArrayRef(in).drop_front(map.getNumDims()));
  }
  case Compare:
    return compare(getComparisonDirection(op), in[0], in[1]);
  case Select:
    if (in[0].first != in[0].last)
      return std::nullopt;
    return in[in[0].first ? 1 : 2];
  default:
    return in[0];
  }
}

std::optional<IndexRange> IndexEvaluator::evaluate(Value value) {
  if (stepsLeft == 0)
    return std::nullopt;
  --stepsLeft;
  value = stripForwarding(value);
  auto argument = dyn_cast<BlockArgument>(value);
  std::optional<IndexRange> range =
      argument ? evaluateArgument(argument) : evaluateOp(value.getDefiningOp());
  if (!range || !fits(range->first, value.getType()) ||
      !fits(range->last, value.getType()))
    return std::nullopt;
  return range;
}

std::optional<IndexRange> ebb::evaluateIndex(Value index,
                                             const Counter &counter) {
  return IndexEvaluator(counter).evaluate(index);
}
