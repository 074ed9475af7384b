//===- Accumulator.cpp - Keeps the total of many elements -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Accumulator.h"

#include "Conversion/Emitters.h"
#include "Model/StableHLOModel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::ebb;

Precision ebb::getPrecision(int64_t length) {
  // XLA adds up to 32 elements in a row, and more than that as a tree.
  constexpr int64_t kLeastLong = 32;
  return length < kLeastLong ? Precision::Single : Precision::Double;
}

static bool isOneOf(Operation &op, ArrayRef<StringRef> names) {
  return isStableHLO(&op) &&
         llvm::is_contained(names, op.getName().stripDialect());
}

/// Returns the type of a float, or of the parts of a complex number, or null.
static FloatType getFloatType(Type type) {
  auto complex = dyn_cast<ComplexType>(type);
  return dyn_cast<FloatType>(complex ? complex.getElementType() : type);
}

/// Whether `op` only broadcasts a scalar.
static bool isScalarBroadcast(Operation &op) {
  return isOneOf(op, {"broadcast_in_dim", "reshape"}) &&
         getShape(op.getOperand(0)).empty();
}

bool Accumulator::isElementwise(KernelBuilder &b, Block &body) {
  return llvm::all_of(body, [&](Operation &op) {
    if (llvm::any_of(op.getOperands(), [&](Value operand) {
          return operand.getParentBlock() != &body &&
                 !getShape(operand).empty();
        }))
      return false;
    if (Block *callee = b.getCallee(&op))
      return isElementwise(b, *callee);
    return &op == &body.back() || getSplatValue(&op) || isScalarBroadcast(op) ||
           (isStableHLO(&op) && getTraits(&op).kind == OpKind::Elementwise &&
            !isOneOf(op,
                     {"bitcast_convert", "next_after", "reduce_precision"}));
  });
}

/// Whether `body` takes two elements of `types`, and its first results form one
/// such element.
static bool combines(Block &body, TypeRange types) {
  auto haveTypes = [&](ValueRange values) {
    return llvm::equal(llvm::map_range(values, getElementType), types);
  };
  size_t count = types.size();
  return body.getNumArguments() == 2 * count &&
         haveTypes(body.getArguments().take_front(count)) &&
         haveTypes(body.getArguments().take_back(count)) &&
         haveTypes(body.back().getOperands().take_front(count));
}

/// Whether `body` only picks among its arguments, as a maximum does.
static bool isExact(Block &body) {
  return llvm::all_of(body.without_terminator(), [](Operation &op) {
    return isOneOf(op, {"and", "compare", "constant", "maximum", "minimum",
                        "not", "or", "select"});
  });
}

static bool isSum(Block &body) {
  unsigned count = body.getNumArguments() / 2;
  return llvm::all_of(llvm::seq(count), [&](unsigned index) {
    Operation *op = body.back().getOperand(index).getDefiningOp();
    return op && isStableHLOOp(op, "add") &&
           llvm::is_contained(op->getOperands(), body.getArgument(index)) &&
           llvm::is_contained(op->getOperands(),
                              body.getArgument(count + index));
  });
}

Accumulator::Accumulator(KernelBuilder &b, Block *body, TypeRange types,
                         Precision precision)
    : b(b), body(body), types(types) {
  hasFixedTypes = body && !(combines(*body, types) && isElementwise(b, *body));
  if (hasFixedTypes || precision == Precision::Given)
    return;
  bool isDouble = precision == Precision::Double && !(body && isExact(*body));
  least = isDouble ? b.getF64Type() : b.getF32Type();
  compensates =
      isDouble && (!body || isSum(*body)) &&
      llvm::all_of(types, getFloatType) &&
      llvm::any_of(types, [](Type type) { return getFloatType(type).isF64(); });
}

Type Accumulator::widen(Type type) const {
  FloatType real = getFloatType(type), wide = least;
  if (!wide || !real || real.getWidth() >= wide.getWidth())
    return type;
  return isa<ComplexType>(type) ? Type(ComplexType::get(wide)) : wide;
}

SmallVector<Type> Accumulator::getTotalTypes() const {
  SmallVector<Type> totalTypes;
  for (int part = 0; part < (compensates ? 2 : 1); ++part)
    for (Type type : types)
      totalTypes.push_back(widen(dropSign(type)));
  return totalTypes;
}

Value Accumulator::widen(Value scalar) const {
  return emitConversion(b, scalar, scalar.getType(), widen(scalar.getType()));
}

Scalars Accumulator::applyWide(Block &block, ValueRange arguments) const {
  DenseMap<Value, Value> scalars;
  auto bind = [&](ValueRange sources, ValueRange values) {
    for (auto [source, value] : llvm::zip(sources, values))
      scalars[source] = value;
  };
  auto readOperands = [&](Operation &op) {
    return llvm::map_to_vector<2>(op.getOperands(), [&](Value operand) {
      Value scalar = scalars.lookup(operand);
      return scalar ? scalar : widen(b.read(operand));
    });
  };
  bind(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator()) {
    Scalars operands = readOperands(op);
    if (Block *callee = b.getCallee(&op)) {
      bind(op.getResults(), applyWide(*callee, operands));
      continue;
    }
    Value result = op.getResult(0), scalar;
    Type type = widen(getElementType(result));
    if (getSplatValue(&op))
      scalar = widen(b.compute(&op, {}));
    else if (isScalarBroadcast(op) || isStableHLOOp(&op, "convert"))
      scalar = emitConversion(b, operands[0],
                              widen(getElementType(op.getOperand(0))), type);
    else
      scalar = emitStableHLOScalar(b, &op, operands);
    if (!scalar || widen(scalar.getType()) != widen(getScalarType(result)))
      scalar = b.refuse(&op);
    scalars[result] = widen(scalar);
  }
  return readOperands(block.back());
}

Scalars Accumulator::start(ValueRange element) const {
  Scalars total =
      llvm::map_to_vector<2>(element, [&](Value one) { return widen(one); });
  // Adding -0 changes nothing, so LLVM drops that addition.
  if (compensates)
    for (Type type : types)
      total.push_back(b.getNumber(widen(type), -0.0));
  return total;
}

/// Knuth's two-sum gives the exact error of an addition.
Scalars Accumulator::mergeCompensated(ValueRange lhs, ValueRange rhs) const {
  auto plus = [&](Value x, Value y) {
    return emitArithmetic(b, "add", {x, y});
  };
  auto minus = [&](Value x, Value y) {
    return emitArithmetic(b, "subtract", {x, y});
  };
  size_t count = types.size();
  Scalars total(2 * count);
  for (size_t index : llvm::seq(count)) {
    Value x = lhs[index], y = rhs[index];
    Value sum = total[index] = plus(x, y);
    Value ofY = minus(sum, x);
    Value lostOfX = minus(x, minus(sum, ofY));
    Value error = plus(lostOfX, minus(y, ofY));
    total[count + index] =
        plus(lhs[count + index], plus(rhs[count + index], error));
  }
  return total;
}

Scalars Accumulator::merge(ValueRange lhs, ValueRange rhs) const {
  if (compensates)
    return mergeCompensated(lhs, rhs);
  Scalars arguments(lhs), total;
  llvm::append_range(arguments, rhs);
  if (hasFixedTypes)
    return b.apply(*body, arguments);
  if (body)
    total = applyWide(*body, arguments);
  else
    for (auto [x, y] : llvm::zip_equal(lhs, rhs))
      total.push_back(emitArithmetic(b, "add", {x, y}));
  total.truncate(types.size());
  // In `f64` the order of additions hardly affects the rounded result, so let
  // the vectorizer reorder them.
  if (isa_and_present<Float64Type>(least))
    for (Value scalar : total)
      if (auto sum = scalar.getDefiningOp<arith::AddFOp>())
        sum.setFastmath(arith::FastMathFlags::reassoc);
  return total;
}

Scalars Accumulator::finish(ValueRange total) const {
  Scalars element;
  for (auto [index, type] : llvm::enumerate(types)) {
    Value scalar = total[index];
    if (compensates) {
      // The error of an infinite sum is NaN, and a sum of -0 has the error +0.
      Value error = total[types.size() + index];
      Value corrected = emitArithmetic(b, "add", {scalar, error});
      Value counts =
          arith::AndIOp::create(b, emitComparison(b, "eq", error, error),
                                emitComparison(b, "ne", corrected, scalar));
      scalar = arith::SelectOp::create(b, counts, corrected, scalar);
    }
    // A processor rounds to 16 bits only from 32.
    Type held = widen(type);
    if (held.isF64() && held != type) {
      scalar = emitConversion(b, scalar, held, b.getF32Type());
      held = b.getF32Type();
    }
    element.push_back(emitConversion(b, scalar, held, type));
  }
  return element;
}
