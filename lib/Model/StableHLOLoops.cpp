//===- StableHLOLoops.cpp - Counts the trips of a while loop --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/StableHLOLoops.h"

#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns the value of an integer scalar that is constant, even if loops carry
/// it. The range leaves room for the arithmetic on it.
static std::optional<int64_t> getConstant(Value value) {
  value = stripForwarding(value);
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    Operation *loop = argument.getOwner()->getParentOp();
    std::optional<Carries> carries = getStableHLOModel().getCarries(loop);
    if (!carries || !carries->isInvariant(argument.getArgNumber()))
      return std::nullopt;
    return getConstant(carries->starts[argument.getArgNumber()].get());
  }
  Operation *op = value.getDefiningOp();
  if (!isStableHLOOp(op, "constant"))
    return std::nullopt;
  auto elements = op->getAttrOfType<DenseIntElementsAttr>("value");
  if (!elements || elements.getNumElements() != 1)
    return std::nullopt;
  APInt bits = elements.getSplatValue<APInt>();
  if (elements.getElementType().isUnsignedInteger())
    bits = bits.zext(bits.getBitWidth() + 1);
  if (!bits.isSignedIntN(60))
    return std::nullopt;
  return bits.getSExtValue();
}

/// Returns what each trip adds to the carry at `index`.
static std::optional<int64_t> getStep(const Carries &carries, unsigned index) {
  Operation *update = stripForwarding(carries.yielded[index]).getDefiningOp();
  if (!update)
    return std::nullopt;
  bool adds = isStableHLOOp(update, "add");
  if (!adds && !isStableHLOOp(update, "subtract"))
    return std::nullopt;
  Value lhs = stripForwarding(update->getOperand(0));
  Value rhs = stripForwarding(update->getOperand(1));
  if (adds && rhs == carries.arguments[index])
    std::swap(lhs, rhs);
  std::optional<int64_t> step = getConstant(rhs);
  if (lhs != carries.arguments[index] || !step)
    return std::nullopt;
  return adds ? *step : -*step;
}

/// Counts the trips while `counter DIRECTION bound` holds, or with `flipped`,
/// `bound DIRECTION counter`.
static std::optional<uint64_t> countTrips(Value counter, Value boundValue,
                                          StringRef direction, bool flipped,
                                          const Carries &carries) {
  auto argument = dyn_cast<BlockArgument>(stripForwarding(counter));
  if (!argument ||
      argument.getOwner()->getParentOp() != carries.body->getParentOp())
    return std::nullopt;
  unsigned index = argument.getArgNumber();
  std::optional<int64_t> start = getConstant(carries.starts[index].get());
  std::optional<int64_t> step = getStep(carries, index);
  std::optional<int64_t> bound = getConstant(boundValue);
  if (!start || !step || !bound || *step == 0)
    return std::nullopt;

  int64_t stride = std::abs(*step);
  int64_t distance = *step > 0 ? *bound - *start : *start - *bound;
  if (direction == "NE")
    return distance >= 0 && distance % stride == 0
               ? std::optional<uint64_t>(distance / stride)
               : std::nullopt;
  if (!direction.starts_with((*step > 0) != flipped ? "L" : "G"))
    return std::nullopt;
  if (direction.ends_with("E"))
    ++distance;
  return distance <= 0 ? 0 : (distance + stride - 1) / stride;
}

std::optional<uint64_t> ebb::getWhileTripCount(Operation *loop,
                                               const Carries &carries) {
  Operation &exit = loop->getRegion(0).front().back();
  Operation *compare = stripForwarding(exit.getOperand(0)).getDefiningOp();
  if (!compare || !isStableHLOOp(compare, "compare"))
    return std::nullopt;
  std::string direction = getComparisonDirection(compare);
  Value lhs = compare->getOperand(0), rhs = compare->getOperand(1);
  if (auto trips = countTrips(lhs, rhs, direction, false, carries))
    return trips;
  return countTrips(rhs, lhs, direction, true, carries);
}
