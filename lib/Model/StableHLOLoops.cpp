//===- StableHLOLoops.cpp - Loops and slices in StableHLO -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/LoopModel.h"
#include "Model/StableHLOAttributes.h"
#include "Model/StableHLOModel.h"
#include "Model/StableHLORows.h"
#include "mlir/AsmParser/AsmParser.h"

using namespace mlir;
using namespace mlir::ebb;

//===----------------------------------------------------------------------===//
// Counters
//===----------------------------------------------------------------------===//

static std::optional<int64_t> getConstant(Value value) {
  std::optional<IndexRange> range = evaluateIndex(value, Counter());
  return range ? std::optional(range->first) : std::nullopt;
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

/// Matches a loop that runs while `tested DIRECTION bound` holds, or with
/// `flipped`, `bound DIRECTION tested`.
static std::optional<Counter> matchCounter(Value tested, Value boundValue,
                                           StringRef direction, bool flipped,
                                           const Carries &carries) {
  auto argument = dyn_cast<BlockArgument>(stripForwarding(tested));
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
  if (direction == "NE"
          ? distance < 0 || distance % stride != 0
          : !direction.starts_with((*step > 0) != flipped ? "L" : "G"))
    return std::nullopt;
  if (direction == "LE" || direction == "GE")
    ++distance;
  uint64_t trips = distance <= 0 ? 0 : (distance + stride - 1) / stride;
  Counter counter = {carries.body->getArgument(index), *start, *step,
                     trips + 1};
  // A counter that wraps around before the last test does not end the loop.
  if (!evaluateIndex(counter.value, counter))
    return std::nullopt;
  counter.trips = trips;
  return counter;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

/// Matches an access of one whole row. Only the first of `indices` matters,
/// since StableHLO clamps the start of a whole extent to 0.
static std::optional<SliceAccess> matchSlice(Value stack, Value slice,
                                             ValueRange indices) {
  auto type = dyn_cast<RankedTensorType>(stack.getType());
  if (!type || !type.hasStaticShape() || indices.empty() ||
      type.getRank() == 0 || slice.getType() != withRows(stack, 1))
    return std::nullopt;
  return SliceAccess{stack, indices.front(), slice};
}

namespace {
class StableHLOLoopModel final : public LoopModel {
public:
  std::optional<Counter> getCounter(Operation *loop) const override {
    std::optional<Carries> carries = OpModel::get(loop).getCarries(loop);
    Operation &exit = loop->getRegion(0).front().back();
    Operation *compare = stripForwarding(exit.getOperand(0)).getDefiningOp();
    if (!carries || !compare || !isStableHLOOp(compare, "compare"))
      return std::nullopt;
    std::string direction = getComparisonDirection(compare);
    Value lhs = compare->getOperand(0), rhs = compare->getOperand(1);
    if (auto counter = matchCounter(lhs, rhs, direction, false, *carries))
      return counter;
    return matchCounter(rhs, lhs, direction, true, *carries);
  }

  std::optional<SliceAccess> matchRead(Operation *op) const override {
    if (!isStableHLOOp(op, "dynamic_slice"))
      return std::nullopt;
    return matchSlice(op->getOperand(0), op->getResult(0),
                      op->getOperands().drop_front());
  }

  std::optional<SliceAccess> matchWrite(Operation *op) const override {
    if (!isStableHLOOp(op, "dynamic_update_slice"))
      return std::nullopt;
    return matchSlice(op->getOperand(0), op->getOperand(1),
                      op->getOperands().drop_front(2));
  }

  Value buildConstant(OpBuilder &builder, Location loc,
                      int64_t number) const override {
    auto type = RankedTensorType::get({}, builder.getI32Type());
    return buildStableHLOOp(
        builder, loc, "constant", {}, type,
        {{"value",
          DenseElementsAttr::get(type, static_cast<int32_t>(number))}});
  }

  Value buildAdd(OpBuilder &builder, Location loc, Value lhs,
                 Value rhs) const override {
    return buildStableHLOOp(builder, loc, "add", {lhs, rhs}, lhs.getType());
  }

  Value buildMultiply(OpBuilder &builder, Location loc, Value lhs,
                      Value rhs) const override {
    return buildStableHLOOp(builder, loc, "multiply", {lhs, rhs},
                            lhs.getType());
  }

  Value buildCast(OpBuilder &builder, Location loc, Value index,
                  Type type) const override {
    if (index.getType() == type)
      return index;
    auto shaped = cast<RankedTensorType>(type);
    return buildReshape(builder, loc,
                        buildStableHLOOp(builder, loc, "convert", index,
                                         shaped.clone(ArrayRef<int64_t>())),
                        type);
  }

  Operation *buildLoop(OpBuilder &builder, Location loc, int64_t trips,
                       ValueRange starts, BodyBuilder body) const override {
    OperationState state(loc, "stablehlo.while");
    state.addOperands(buildConstant(builder, loc, 0));
    state.addOperands(starts);
    state.addTypes(ValueRange(state.operands).getTypes());
    state.addRegion();
    state.addRegion();
    Operation *loop = builder.create(state);

    OpBuilder::InsertionGuard guard(builder);
    SmallVector<Location> locs(state.types.size(), builder.getUnknownLoc());
    StringAttr terminator = builder.getStringAttr("stablehlo.return");
    Block *block =
        builder.createBlock(&loop->getRegion(0), {}, state.types, locs);
    Attribute less = parseAttribute("#stablehlo<comparison_direction LT>",
                                    builder.getContext());
    Value goOn = buildStableHLOOp(
        builder, loc, "compare",
        {block->getArgument(0), buildConstant(builder, loc, trips)},
        RankedTensorType::get({}, builder.getI1Type()),
        {{"comparison_direction", less}});
    builder.create(loc, terminator, goOn);

    block = builder.createBlock(&loop->getRegion(1), {}, state.types, locs);
    Value trip = block->getArgument(0);
    SmallVector<Value> yielded =
        body(builder, trip, block->getArguments().drop_front());
    yielded.insert(yielded.begin(), buildIndex(builder, loc, 1, 1, trip, {}));
    builder.create(loc, terminator, yielded);
    return loop;
  }

  bool canStack(Type type) const override {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && !tensor.getEncoding() &&
           isa<IntegerType, FloatType, ComplexType>(tensor.getElementType());
  }

  Value buildStack(OpBuilder &builder, Location loc, Type type,
                   int64_t length) const override {
    auto slice = cast<RankedTensorType>(type);
    return buildZeros(builder, loc,
                      RankedTensorType::Builder(slice).insertDim(length, 0));
  }

  Value buildWrite(OpBuilder &builder, Location loc, Value stack, Value index,
                   Value slice) const override {
    slice = buildReshape(builder, loc, slice, withRows(stack, 1));
    return buildStableHLOOp(builder, loc, "dynamic_update_slice",
                            withIndices(builder, loc, {stack, slice}, index),
                            stack.getType());
  }

  Value buildRead(OpBuilder &builder, Location loc, Value stack, Value index,
                  Type type) const override {
    RankedTensorType sliceType = withRows(stack, 1);
    Value slice = buildStableHLOOp(
        builder, loc, "dynamic_slice",
        withIndices(builder, loc, {stack}, index), sliceType,
        {{"slice_sizes", builder.getDenseI64ArrayAttr(sliceType.getShape())}});
    return buildReshape(builder, loc, slice, type);
  }

private:
  /// Appends the start indices of the slice at `index` of the first operand.
  SmallVector<Value> withIndices(OpBuilder &builder, Location loc,
                                 SmallVector<Value> operands,
                                 Value index) const {
    auto rank = cast<RankedTensorType>(operands.front().getType()).getRank();
    operands.push_back(index);
    if (rank > 1)
      operands.append(rank - 1, buildConstant(builder, loc, 0));
    return operands;
  }
};
} // namespace

const LoopModel &ebb::getStableHLOLoopModel() {
  static const StableHLOLoopModel model;
  return model;
}
