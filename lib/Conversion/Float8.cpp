//===- Float8.cpp - Floats of 8 bits, by their bits -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Conversion/Float8.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::arith;

static constexpr int kSignBit = 0x80, kNaN = 0x7F;

namespace {
/// A *code* is the 7 bits of a number without its sign.
struct Format {
  explicit Format(FloatType type)
      : mantissaBits(static_cast<int>(type.getFPMantissaWidth()) - 1),
        bias(1 - APFloat::semanticsMinExponent(type.getFloatSemantics())),
        overflow(isa<Float8E5M2Type>(type) ? 0x7C : kNaN) {}

  /// How many more bits the mantissa of an `f32` has.
  int getShift() const { return 23 - mantissaBits; }
  /// The difference between the shifted bits of a normal `f32` and its code.
  int getOffset() const { return (127 - bias) << mantissaBits; }
  /// The distance between subnormal numbers, whose codes count those steps.
  double getStep() const { return std::ldexp(1, 1 - bias - mantissaBits); }

  int mantissaBits, bias;
  /// The code after that of the largest number.
  int overflow;
};
} // namespace

Value ebb::extendFloat8(KernelBuilder &b, Value narrow) {
  Format format(cast<FloatType>(narrow.getType()));
  Type i32 = b.getI32Type(), f32 = b.getF32Type();
  auto get = [&](int number) { return b.getNumber(i32, number); };
  Value bits =
      ExtUIOp::create(b, i32, BitcastOp::create(b, b.getI8Type(), narrow));
  Value code = AndIOp::create(b, bits, get(kSignBit - 1));
  Value shifted = b.add(code, get(format.getOffset()));
  Value size = BitcastOp::create(
      b, f32, ShLIOp::create(b, shifted, get(format.getShift())));
  auto replaceIf = [&](CmpIPredicate predicate, int limit, Value other) {
    size = SelectOp::create(b, CmpIOp::create(b, predicate, code, get(limit)),
                            other, size);
  };
  Value steps = SIToFPOp::create(b, f32, code);
  replaceIf(CmpIPredicate::ult, 1 << format.mantissaBits,
            MulFOp::create(b, steps, b.getNumber(f32, format.getStep())));
  replaceIf(CmpIPredicate::uge, format.overflow, b.getNumber(f32, NAN));
  if (format.overflow != kNaN)
    replaceIf(CmpIPredicate::eq, format.overflow, b.getNumber(f32, INFINITY));
  Value isNegative = CmpIOp::create(b, CmpIPredicate::ne, bits, code);
  return SelectOp::create(b, isNegative, NegFOp::create(b, size), size);
}

Value ebb::roundToFloat8(KernelBuilder &b, Value real, FloatType type) {
  Format format(type);
  Type i32 = b.getI32Type(), f32 = b.getF32Type();
  auto get = [&](int number) { return b.getNumber(i32, number); };
  Value size = math::AbsFOp::create(b, real);
  Value bits = BitcastOp::create(b, i32, size), shift = get(format.getShift());

  // Adding just under half a step, and one more if odd, rounds ties to even.
  Value kept = ShRUIOp::create(b, bits, shift);
  Value odd = AndIOp::create(b, kept, get(1));
  Value half = b.add(odd, get((1 << (format.getShift() - 1)) - 1));
  Value rounded = ShRUIOp::create(b, b.add(bits, half), shift);
  Value code = b.add(rounded, get(-format.getOffset()));
  code = MinSIOp::create(b, code, get(format.overflow));

  Value steps = DivFOp::create(b, size, b.getNumber(f32, format.getStep()));
  Value isSubnormal = CmpFOp::create(
      b, CmpFPredicate::OLT, steps, b.getNumber(f32, 1 << format.mantissaBits));
  code = SelectOp::create(
      b, isSubnormal,
      FPToSIOp::create(b, i32, math::RoundEvenOp::create(b, steps)), code);
  Value isNaN = CmpFOp::create(b, CmpFPredicate::UNO, real, real);
  code = SelectOp::create(b, isNaN, get(kNaN), code);

  Value top = BitcastOp::create(b, i32, real);
  top = ShRUIOp::create(b, top, get(24));
  code = OrIOp::create(b, code, AndIOp::create(b, top, get(kSignBit)));
  return BitcastOp::create(b, type, TruncIOp::create(b, b.getI8Type(), code));
}
