//===- StableHLOScalars.cpp - StableHLO's arithmetic ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Emitters.h"

#include "Conversion/Float8.h"
#include "Conversion/Geometry.h"
#include "Conversion/SpecialFunctions.h"
#include "Model/StableHLOAttributes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::arith;

static Value select(KernelBuilder &b, Value condition, Value lhs, Value rhs) {
  return SelectOp::create(b, condition, lhs, rhs);
}

static Value isEqual(KernelBuilder &b, Value integer, double number) {
  return CmpIOp::create(b, CmpIPredicate::eq, integer,
                        b.getNumber(integer.getType(), number));
}

/// Builds the op that `name` is listed with, or nothing.
static Value buildListed(KernelBuilder &b, StringRef name, ValueRange operands,
                         ArrayRef<std::pair<StringRef, StringRef>> table) {
  for (auto [source, target] : table)
    if (source == name)
      return b
          .OpBuilder::create(b.getLoc(), b.getStringAttr(target), operands,
                             operands.front().getType())
          ->getResult(0);
  return {};
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

static Value convertFloat(KernelBuilder &b, Value real, Type to) {
  unsigned width = real.getType().getIntOrFloatBitWidth();
  if (real.getType() == to)
    return real;
  if (isFloat8(real.getType()))
    return convertFloat(b, extendFloat8(b, real), to);
  if (isFloat8(to))
    return roundToFloat8(b, convertFloat(b, real, b.getF32Type()),
                         cast<FloatType>(to));
  if (width < to.getIntOrFloatBitWidth())
    return ExtFOp::create(b, to, real);
  if (width == to.getIntOrFloatBitWidth())
    real = ExtFOp::create(b, b.getF32Type(), real);
  return TruncFOp::create(b, to, real);
}

Value ebb::emitConversion(KernelBuilder &b, Value scalar, Type from, Type to) {
  if (from == to)
    return scalar;
  auto fromComplex = dyn_cast<ComplexType>(from);
  if (auto toComplex = dyn_cast<ComplexType>(to)) {
    Type part = toComplex.getElementType();
    Value real = emitConversion(b, scalar, from, part);
    Value imaginary =
        fromComplex ? convertFloat(b, complex::ImOp::create(b, scalar), part)
                    : b.getNumber(part, 0);
    return complex::CreateOp::create(b, to, real, imaginary);
  }
  if (fromComplex)
    return emitConversion(b, complex::ReOp::create(b, scalar),
                          fromComplex.getElementType(), to);
  if (Type f32 = b.getF32Type(); isFloat8(from) || isFloat8(to)) {
    scalar = isFloat8(from) ? convertFloat(b, scalar, f32)
                            : emitConversion(b, scalar, from, f32);
    return isFloat8(to) ? convertFloat(b, scalar, to)
                        : emitConversion(b, scalar, f32, to);
  }
  if (isa<FloatType>(to)) {
    if (isa<FloatType>(from))
      return convertFloat(b, scalar, to);
    return isUnsigned(from) ? Value(UIToFPOp::create(b, to, scalar))
                            : SIToFPOp::create(b, to, scalar);
  }

  unsigned width = to.getIntOrFloatBitWidth();
  Type type = b.getIntegerType(width);
  Value zero = b.getNumber(scalar.getType(), 0);
  if (isa<FloatType>(from)) {
    if (width == 1)
      return CmpFOp::create(b, CmpFPredicate::UNE, scalar, zero);
    if (from.getIntOrFloatBitWidth() < 32)
      scalar = convertFloat(b, scalar, b.getF32Type());
    // The plain conversion is undefined out of range, and XLA saturates.
    return LLVM::CallIntrinsicOp::create(
               b, type,
               b.getStringAttr(isUnsigned(to) ? "llvm.fptoui.sat"
                                              : "llvm.fptosi.sat"),
               scalar)
        .getResult(0);
  }
  if (width == 1)
    return CmpIOp::create(b, CmpIPredicate::ne, scalar, zero);
  if (width == from.getIntOrFloatBitWidth())
    return scalar;
  if (width < from.getIntOrFloatBitWidth())
    return TruncIOp::create(b, type, scalar);
  return isUnsigned(from) ? Value(ExtUIOp::create(b, type, scalar))
                          : ExtSIOp::create(b, type, scalar);
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

/// As in XLA, x / 0 is -1 and x % 0 is x, and the one overflow wraps.
static Value divideIntegers(KernelBuilder &b, Value lhs, Value rhs,
                            bool isSigned, bool wantsRemainder) {
  Type type = lhs.getType();
  Value byZero = isEqual(b, rhs, 0), traps = byZero;
  if (isSigned) {
    Value least = b.getInteger(
        type, APInt::getSignedMinValue(type.getIntOrFloatBitWidth()));
    Value isLeast = CmpIOp::create(b, CmpIPredicate::eq, lhs, least);
    traps = OrIOp::create(b, byZero,
                          AndIOp::create(b, isLeast, isEqual(b, rhs, -1)));
  }
  rhs = select(b, traps, b.getNumber(type, 1), rhs);
  if (wantsRemainder)
    return select(b, byZero, lhs,
                  isSigned ? Value(RemSIOp::create(b, lhs, rhs))
                           : RemUIOp::create(b, lhs, rhs));
  Value quotient = isSigned ? Value(DivSIOp::create(b, lhs, rhs))
                            : DivUIOp::create(b, lhs, rhs);
  return select(b, byZero, b.getNumber(type, -1), quotient);
}

static Value raiseInteger(KernelBuilder &b, Value base, Value exponent,
                          bool isSigned) {
  Type type = base.getType();
  Value zero = b.getNumber(type, 0), one = b.getNumber(type, 1);
  Value power = b.fold(type.getIntOrFloatBitWidth(), {one, base, exponent},
                       [&](const Index &, ValueRange state) {
                         Value isEven =
                             isEqual(b, AndIOp::create(b, state[2], one), 0);
                         Value factor = select(b, isEven, one, state[1]);
                         return Scalars{MulIOp::create(b, state[0], factor),
                                        MulIOp::create(b, state[1], state[1]),
                                        ShRUIOp::create(b, state[2], one)};
                       })[0];
  if (!isSigned)
    return power;
  // A negative power is a fraction, unless the base is 1 or -1.
  Value isUnit = isEqual(b, math::AbsIOp::create(b, base), 1);
  Value isNegative = CmpIOp::create(b, CmpIPredicate::slt, exponent, zero);
  return select(b, isNegative, select(b, isUnit, power, zero), power);
}

static Value emitInteger(KernelBuilder &b, StringRef name, ValueRange operands,
                         bool isSigned) {
  Value x = operands.front(), y = operands.back();
  Type type = x.getType();
  unsigned width = type.getIntOrFloatBitWidth();
  if (Value direct =
          buildListed(b, name, operands,
                      {{"add", width == 1 ? "arith.ori" : "arith.addi"},
                       {"subtract", "arith.subi"},
                       {"multiply", "arith.muli"},
                       {"and", "arith.andi"},
                       {"or", "arith.ori"},
                       {"xor", "arith.xori"},
                       {"maximum", isSigned ? "arith.maxsi" : "arith.maxui"},
                       {"minimum", isSigned ? "arith.minsi" : "arith.minui"},
                       {"popcnt", "math.ctpop"},
                       {"count_leading_zeros", "math.ctlz"}}))
    return direct;
  Value zero = b.getNumber(type, 0), ones = b.getNumber(type, -1);
  if (name == "not")
    return XOrIOp::create(b, x, ones);
  if (name == "negate")
    return SubIOp::create(b, zero, x);
  if (name == "abs")
    return isSigned ? math::AbsIOp::create(b, x) : x;
  if (name == "sign") {
    Value one = b.getNumber(type, 1);
    return isSigned
               ? Value(MinSIOp::create(b, MaxSIOp::create(b, x, ones), one))
               : MinUIOp::create(b, x, one);
  }
  if (name == "divide" || name == "remainder")
    return divideIntegers(b, x, y, isSigned, name == "remainder");
  if (name == "mulhi")
    return isSigned ? MulSIExtendedOp::create(b, x, y).getHigh()
                    : MulUIExtendedOp::create(b, x, y).getHigh();
  if (name == "power")
    return raiseInteger(b, x, y, isSigned);
  if (!name.starts_with("shift_"))
    return {};

  // A shift by the width or more moves all the bits out.
  Value most = b.getNumber(type, width - 1);
  Value amount = MinUIOp::create(b, y, most);
  if (name == "shift_right_arithmetic")
    return ShRSIOp::create(b, x, amount);
  Value shifted = name == "shift_left" ? Value(ShLIOp::create(b, x, amount))
                                       : ShRUIOp::create(b, x, amount);
  return select(b, CmpIOp::create(b, CmpIPredicate::ugt, y, most), zero,
                shifted);
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

/// Returns the C library's name for an op, or nothing.
static StringRef getLibraryName(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Cases({"acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh"}, name)
      .Cases({"cbrt", "cosh", "erf", "erfc", "log", "sinh", "tan", "tanh"},
             name)
      .Cases({"exp2", "lgamma", "log2"}, name)
      .Case("cosine", "cos")
      .Case("exponential", "exp")
      .Case("exponential_minus_one", "expm1")
      .Case("log_plus_one", "log1p")
      .Case("power", "pow")
      .Case("sine", "sin")
      .Default({});
}

/// Returns the neighbour of `x` on the way to `y`.
static Value stepTowards(KernelBuilder &b, Value x, Value y) {
  Type type = x.getType();
  unsigned width = type.getIntOrFloatBitWidth();
  Type integer = b.getIntegerType(width);
  Value zero = b.getNumber(type, 0), one = b.getNumber(integer, 1);
  // The bits count up away from zero, on either side of it.
  Value rises = emitComparison(b, "lt", x, y);
  Value grows =
      emitComparison(b, "eq", rises, emitComparison(b, "gt", x, zero));
  Value step = select(b, grows, one, b.getNumber(integer, -1));
  Value bits = AddIOp::create(b, BitcastOp::create(b, integer, x), step);
  Value least = select(b, rises, one,
                       b.getInteger(integer, APInt::getSignMask(width) + 1));
  bits = select(b, emitComparison(b, "eq", x, zero), least, bits);
  Value next = BitcastOp::create(b, type, bits);
  // Two numbers that are in no order are equal, or one is NaN.
  Value differ = OrIOp::create(b, rises, emitComparison(b, "gt", x, y));
  Value isNumber = emitComparison(b, "eq", x, x);
  return select(b, differ, next, select(b, isNumber, y, x));
}

static Value emitFloat(KernelBuilder &b, StringRef name, ValueRange operands) {
  Value x = operands.front();
  auto type = cast<FloatType>(x.getType());
  if (name == "next_after")
    return stepTowards(b, x, operands.back());
  if (type.getWidth() < 32) {
    Value wide =
        emitFloat(b, name, llvm::map_to_vector(operands, [&](Value operand) {
                    return convertFloat(b, operand, b.getF32Type());
                  }));
    return wide && wide.getType().isF32() ? convertFloat(b, wide, type) : wide;
  }
  if (Value direct = buildListed(b, name, operands,
                                 {{"add", "arith.addf"},
                                  {"subtract", "arith.subf"},
                                  {"multiply", "arith.mulf"},
                                  {"divide", "arith.divf"},
                                  {"remainder", "arith.remf"},
                                  {"negate", "arith.negf"},
                                  {"maximum", "arith.maximumf"},
                                  {"minimum", "arith.minimumf"},
                                  {"abs", "math.absf"},
                                  {"ceil", "math.ceil"},
                                  {"floor", "math.floor"},
                                  {"fma", "math.fma"},
                                  {"round_nearest_afz", "math.round"},
                                  {"round_nearest_even", "math.roundeven"},
                                  {"sqrt", "math.sqrt"}}))
    return direct;
  // These functions are hot in training. As `math` ops they become polynomials,
  // which vectorize.
  if (type.isF32())
    if (Value direct = buildListed(b, name, operands,
                                   {{"exponential", "math.exp"},
                                    {"log", "math.log"},
                                    {"power", "math.powf"},
                                    {"tanh", "math.tanh"}}))
      return direct;
  if (StringRef callee = getLibraryName(name); !callee.empty()) {
    Type wide = b.getF64Type();
    auto call = func::CallOp::create(
        b, callee, wide, llvm::map_to_vector(operands, [&](Value operand) {
          return convertFloat(b, operand, wide);
        }));
    return convertFloat(b, call.getResult(0), type);
  }

  Value zero = b.getNumber(type, 0), one = b.getNumber(type, 1);
  if (name == "real" || name == "imag")
    return name == "real" ? x : zero;
  if (name == "rsqrt")
    return DivFOp::create(b, one, math::SqrtOp::create(b, x));
  if (name == "logistic") {
    Value power = emitFloat(b, "exponential", {NegFOp::create(b, x)});
    return DivFOp::create(b, one, AddFOp::create(b, one, power));
  }
  if (name == "sign") {
    Value isZeroOrNaN = CmpFOp::create(b, CmpFPredicate::UEQ, x, zero);
    return select(b, isZeroOrNaN, x, math::CopySignOp::create(b, one, x));
  }
  if (name == "is_finite")
    return math::IsFiniteOp::create(b, x);
  if (name == "is_inf")
    x = math::AbsFOp::create(b, x);
  if (name == "is_inf" || name == "is_pos_inf" || name == "is_neg_inf")
    return CmpFOp::create(
        b, CmpFPredicate::OEQ, x,
        b.getNumber(type, name == "is_neg_inf" ? -INFINITY : INFINITY));
  return emitSpecialFunction(b, name, operands);
}

static Value reducePrecision(KernelBuilder &b, Operation *op, Value x) {
  auto type = cast<FloatType>(x.getType());
  int64_t width = type.getWidth(), mantissa = type.getFPMantissaWidth() - 1;
  int64_t exponent = width - 1 - mantissa;
  int64_t newMantissa = getInt(op, "mantissa_bits");
  int64_t newExponent = getInt(op, "exponent_bits");
  if (newMantissa < 0 || newExponent < 1 || isFloat8(type))
    return {};
  Type integer = b.getIntegerType(width);
  auto get = [&](uint64_t bits) {
    return b.getInteger(integer, APInt(64, bits));
  };
  Value bits = BitcastOp::create(b, integer, x);
  if (int64_t dropped = mantissa - newMantissa; dropped > 0) {
    // Adding just under half a step, and one more if odd, rounds ties to even.
    uint64_t step = uint64_t(1) << dropped;
    Value odd =
        ShRUIOp::create(b, AndIOp::create(b, bits, get(step)), get(dropped));
    bits = AddIOp::create(b, bits, AddIOp::create(b, odd, get(step / 2 - 1)));
    bits = AndIOp::create(b, bits, get(-step));
  }
  Value result = BitcastOp::create(b, type, bits);
  if (newExponent < exponent) {
    int bias = (1 << (newExponent - 1)) - 1;
    Value size = math::AbsFOp::create(b, result);
    Value overflows =
        CmpFOp::create(b, CmpFPredicate::OGE, size,
                       b.getNumber(type, std::ldexp(1, bias + 1)));
    Value underflows =
        CmpFOp::create(b, CmpFPredicate::OLT, size,
                       b.getNumber(type, std::ldexp(1, 1 - bias)));
    size = select(b, overflows, b.getNumber(type, INFINITY), size);
    size = select(b, underflows, b.getNumber(type, 0), size);
    result = math::CopySignOp::create(b, size, x);
  }
  return select(b, CmpFOp::create(b, CmpFPredicate::UNO, x, x), x, result);
}

//===----------------------------------------------------------------------===//
// Comparisons and complex numbers
//===----------------------------------------------------------------------===//

Value ebb::emitTotalOrderKey(KernelBuilder &b, Value real) {
  unsigned width = real.getType().getIntOrFloatBitWidth();
  Type type = b.getIntegerType(width);
  Value bits = BitcastOp::create(b, type, real);
  Value flipped = XOrIOp::create(
      b, bits, b.getInteger(type, APInt::getSignedMaxValue(width)));
  return select(
      b, CmpIOp::create(b, CmpIPredicate::slt, bits, b.getNumber(type, 0)),
      flipped, bits);
}

Value ebb::emitComparison(KernelBuilder &b, StringRef direction, Value x,
                          Value y, bool isSigned) {
  if (isFloat8(x.getType())) {
    x = extendFloat8(b, x);
    y = extendFloat8(b, y);
  }
  bool isOrder = direction != "eq" && direction != "ne";
  if (isa<FloatType>(x.getType())) {
    auto predicate = symbolizeCmpFPredicate((direction == "ne" ? "u" : "o") +
                                            direction.str());
    return predicate ? CmpFOp::create(b, *predicate, x, y) : Value();
  }
  if (isa<IntegerType>(x.getType())) {
    StringRef prefix = isSigned ? "s" : "u";
    auto predicate =
        symbolizeCmpIPredicate(((isOrder ? prefix : "") + direction).str());
    return predicate ? CmpIOp::create(b, *predicate, x, y) : Value();
  }
  // The imaginary parts decide where the real ones are equal.
  Value xReal = complex::ReOp::create(b, x),
        yReal = complex::ReOp::create(b, y);
  Value xImaginary = complex::ImOp::create(b, x);
  Value first = emitComparison(b, direction, xReal, yReal);
  Value second =
      emitComparison(b, direction, xImaginary, complex::ImOp::create(b, y));
  return first ? select(b, emitComparison(b, "eq", xReal, yReal), second, first)
               : Value();
}

static Value emitComplex(KernelBuilder &b, StringRef name,
                         ValueRange operands) {
  Value x = operands.front(), y = operands.back();
  if (name == "real")
    return complex::ReOp::create(b, x);
  if (name == "imag")
    return complex::ImOp::create(b, x);
  if (name == "abs")
    return complex::AbsOp::create(b, x);
  if (name == "maximum" || name == "minimum")
    return select(b, emitComparison(b, name == "maximum" ? "gt" : "lt", x, y),
                  x, y);
  if (name == "fma")
    return complex::AddOp::create(b, complex::MulOp::create(b, x, operands[1]),
                                  y);
  if (Value direct = buildListed(b, name, operands,
                                 {{"add", "complex.add"},
                                  {"subtract", "complex.sub"},
                                  {"multiply", "complex.mul"},
                                  {"divide", "complex.div"},
                                  {"negate", "complex.neg"},
                                  {"conj", "complex.conj"}}))
    return direct;
  // MLIR expands these to formulas that lose a few bits, which `f64` can spare.
  Type type = x.getType(), wide = ComplexType::get(b.getF64Type());
  auto wideOperands = llvm::map_to_vector(operands, [&](Value operand) {
    return emitConversion(b, operand, type, wide);
  });
  Value result = buildListed(b, name, wideOperands,
                             {{"cosine", "complex.cos"},
                              {"exponential", "complex.exp"},
                              {"exponential_minus_one", "complex.expm1"},
                              {"log", "complex.log"},
                              {"log_plus_one", "complex.log1p"},
                              {"power", "complex.pow"},
                              {"rsqrt", "complex.rsqrt"},
                              {"sign", "complex.sign"},
                              {"sine", "complex.sin"},
                              {"sqrt", "complex.sqrt"},
                              {"tan", "complex.tan"},
                              {"tanh", "complex.tanh"}});
  return result ? emitConversion(b, result, wide, type) : Value();
}

Value ebb::emitArithmetic(KernelBuilder &b, StringRef name, ValueRange operands,
                          bool isSigned) {
  Type type = operands.front().getType();
  if (isa<FloatType>(type))
    return emitFloat(b, name, operands);
  if (isa<ComplexType>(type))
    return emitComplex(b, name, operands);
  return emitInteger(b, name, operands, isSigned);
}

Value ebb::emitStableHLOScalar(KernelBuilder &b, Operation *op,
                               ValueRange operands) {
  StringRef name = op->getName().stripDialect();
  Type type = getElementType(op->getOperands().back());
  bool isSigned = !isUnsigned(type);
  Value x = operands.front(), y = operands.back();
  if (name == "select")
    return select(b, x, operands[1], y);
  if (!llvm::all_equal(operands.getTypes()))
    return b.refuse(op, "has element types that do not agree");
  if (name == "convert")
    return emitConversion(b, x, type, getElementType(op->getResult(0)));
  if (name == "square")
    return emitArithmetic(b, "multiply", {x, x}, isSigned);
  if (name == "clamp")
    return emitArithmetic(
        b, "minimum",
        {emitArithmetic(b, "maximum", {operands[1], x}, isSigned), y},
        isSigned);
  if (name == "compare") {
    if (isa<FloatType>(type) && isTotalOrder(op)) {
      x = emitTotalOrderKey(b, x);
      y = emitTotalOrderKey(b, y);
    }
    return emitComparison(b, StringRef(getComparisonDirection(op)).lower(), x,
                          y, isSigned);
  }
  if (name == "complex" && isa<FloatType>(type))
    return complex::CreateOp::create(b, ComplexType::get(x.getType()), x, y);
  if (name == "reduce_precision" && isa<FloatType>(type))
    return reducePrecision(b, op, x);
  if (Value result = emitArithmetic(b, name, operands, isSigned))
    return result;
  return b.refuse(op, "is not supported on " + llvm::to_string(type));
}
