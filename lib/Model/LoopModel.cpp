//===- LoopModel.cpp - Reads and builds loops over stacks -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/LoopModel.h"

#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;

const LoopModel *LoopModel::get(Operation *loop) {
  if (isStableHLOOp(loop, "while"))
    return &getStableHLOLoopModel();
  return isa<scf::ForOp>(loop) ? &getUpstreamLoopModel() : nullptr;
}

std::optional<SliceAccess> ebb::matchStack(Operation *loop, unsigned index) {
  const LoopModel *model = LoopModel::get(loop);
  std::optional<Carries> carries = OpModel::get(loop).getCarries(loop);
  if (!model || !carries)
    return std::nullopt;
  Value before = carries->arguments[index], after = carries->yielded[index];
  Operation *update = after.getDefiningOp();
  if (!update || !before.hasOneUse() || !after.hasOneUse())
    return std::nullopt;
  std::optional<SliceAccess> write = model->matchWrite(update);
  return write && write->stack == before ? write : std::nullopt;
}

//===----------------------------------------------------------------------===//
// Indices
//===----------------------------------------------------------------------===//

namespace {
class IndexEvaluator {
public:
  explicit IndexEvaluator(const Counter &counter) : counter(counter) {}
  std::optional<IndexRange> evaluate(Value value);

private:
  std::optional<IndexRange> evaluateArgument(BlockArgument argument);
  std::optional<IndexRange> evaluateOp(Operation *op);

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

std::optional<IndexRange> IndexEvaluator::evaluateOp(Operation *op) {
  enum Kind : uint8_t {
    Other,
    Constant,
    Cast,
    Add,
    Subtract,
    Multiply,
    Compare,
    Select
  };
  Kind kind = llvm::StringSwitch<Kind>(op->getName().getStringRef())
                  .Cases({"stablehlo.constant", "arith.constant"}, Constant)
                  .Cases({"stablehlo.convert", "arith.index_cast"}, Cast)
                  .Cases({"stablehlo.add", "arith.addi"}, Add)
                  .Cases({"stablehlo.subtract", "arith.subi"}, Subtract)
                  .Cases({"stablehlo.multiply", "arith.muli"}, Multiply)
                  .Case("stablehlo.compare", Compare)
                  .Case("stablehlo.select", Select)
                  .Default(Other);
  if (kind == Other)
    return std::nullopt;
  if (kind == Constant)
    return evaluateConstant(op);
  SmallVector<IndexRange, 3> in;
  for (Value operand : op->getOperands()) {
    std::optional<IndexRange> range = evaluate(operand);
    if (!range)
      return std::nullopt;
    in.push_back(*range);
  }
  auto isFixed = [](IndexRange range) { return range.first == range.last; };
  IndexRange product = {0, 0};
  switch (kind) {
  case Add:
    return IndexRange{in[0].first + in[1].first, in[0].last + in[1].last};
  case Subtract:
    return IndexRange{in[0].first - in[1].first, in[0].last - in[1].last};
  case Multiply:
    if ((!isFixed(in[0]) && !isFixed(in[1])) ||
        llvm::MulOverflow(in[0].first, in[1].first, product.first) ||
        llvm::MulOverflow(in[0].last, in[1].last, product.last))
      return std::nullopt;
    return product;
  case Compare:
    return compare(getComparisonDirection(op), in[0], in[1]);
  case Select:
    return isFixed(in[0]) ? std::optional(in[in[0].first ? 1 : 2])
                          : std::nullopt;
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
