//===- SpecialFunctions.cpp - What the C library lacks --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

// "DLMF" is the NIST Digital Library of Mathematical Functions. The series run
// in `f64`, with enough terms for that type.

#include "Conversion/SpecialFunctions.h"

#include "Conversion/Emitters.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::ebb;
using llvm::numbers::pi;

namespace {
/// A float in a kernel, so that formulas can be written as such. A plain number
/// takes the type of the other operand.
struct Real {
  Real(KernelBuilder &b, Value value) : b(&b), value(value) {}
  Real(double number) : number(number) {}

  /// Returns `other` as a value of the type of this one.
  Value adopt(const Real &other) const {
    return other.b ? other.value : b->getNumber(value.getType(), other.number);
  }
  /// Applies the StableHLO op `name`.
  Real operator()(StringRef name) const {
    return {*b, emitArithmetic(*b, name, value)};
  }

  KernelBuilder *b = nullptr;
  Value value;
  double number = 0;
};
} // namespace

static Real combine(StringRef name, Real x, Real y) {
  const Real &known = x.b ? x : y;
  return {*known.b,
          emitArithmetic(*known.b, name, {known.adopt(x), known.adopt(y)})};
}

static Real operator+(Real x, Real y) { return combine("add", x, y); }
static Real operator-(Real x, Real y) { return combine("subtract", x, y); }
static Real operator*(Real x, Real y) { return combine("multiply", x, y); }
static Real operator/(Real x, Real y) { return combine("divide", x, y); }

/// Returns `then` if `x` compares to `y` in `direction`, and else `otherwise`.
static Real choose(Real x, StringRef direction, Real y, Real then,
                   Real otherwise) {
  Value holds = emitComparison(*x.b, direction, x.value, x.adopt(y));
  Value first = x.adopt(then), second = x.adopt(otherwise);
  return {*x.b, arith::SelectOp::create(*x.b, holds, first, second)};
}

/// The highest power comes first.
static Real evaluatePolynomial(Real x, ArrayRef<double> coefficients) {
  Real sum = coefficients.front();
  for (double coefficient : coefficients.drop_front())
    sum = sum * x + coefficient;
  return sum;
}

/// Returns t(0) + ... + t(`count`), where t(0) is `first` and t(k) is t(k - 1)
/// times `getRatio(k)`.
static Real sumSeries(Real first, int64_t count,
                      function_ref<Real(Real)> getRatio) {
  KernelBuilder &b = *first.b;
  auto step = [&](const Index &trip, ValueRange sofar) {
    Real k(b, emitConversion(b, b.add(trip[0], 1), b.getI64Type(),
                             first.value.getType()));
    Real term = Real(b, sofar[0]) * getRatio(k);
    return Scalars{term.value, (Real(b, sofar[1]) + term).value};
  };
  return {b, b.fold(count, {first.value, first.value}, step)[1]};
}

/// The polynomials for `f32` of M. Giles, "Approximating the erfinv function"
/// (2011), and their variable w = -log(1 - x^2).
static std::pair<Real, Real> approximateErfInv(Real x) {
  Real w = ((1 - x) * (1 + x))("log")("negate");
  Real center = evaluatePolynomial(
      w - 2.5,
      {2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06,
       0.00021858087, -0.00125372503, -0.00417768164, 0.246640727, 1.50140941});
  Real tail = evaluatePolynomial(
      w("sqrt") - 3,
      {-0.000200214257, 0.000100950558, 0.00134934322, -0.00367342844,
       0.00573950773, -0.0076224613, 0.00943887047, 1.00167406, 2.83297682});
  return {choose(w, "lt", 5, center, tail) * x, w};
}

static Real computeErfInv(Real x) {
  constexpr int kSteps = 3;
  Real size = x("abs");
  auto [y, w] = approximateErfInv(size);
  if (x.value.getType().isF64()) {
    // Beyond the range of `f32`, erfc(y) is near exp(-y^2) / (y sqrt(pi)).
    Real level = (1 - size)("log")("negate");
    y = choose(w, "gt", 16, (level - (pi * level)("log") / 2)("sqrt"), y);
    // Halley's method triples the digits. Near 1, only erfc has enough of them.
    for (int step = 0; step < kSteps; ++step) {
      Real miss =
          choose(size, "lt", 0.5, y("erf") - size, (1 - size) - y("erfc"));
      Real newton = miss * (y * y)("exponential") * (llvm::numbers::sqrtpi / 2);
      y = y - newton / (1 + y * newton);
    }
  }
  return choose(size, "eq", 1, INFINITY, y) * x("sign");
}

/// The Bernoulli numbers B2, B4, ..., B20.
static constexpr double kBernoulli[] = {
    1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,     5.0 / 66,
    -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798, -174611.0 / 330};

/// How far a recurrence moves an argument, for an asymptotic series to hold.
static constexpr int kShift = 12;

static Real computeDigamma(Real x) {
  // The reflection is DLMF 5.5.4, the recurrence 5.5.2, and the series 5.11.2.
  Real positive = choose(x, "lt", 0, 1 - x, x);
  Real large = positive + kShift;
  Real sum = large("log") - 0.5 / large;
  Real inverseSquare = 1 / (large * large), power = inverseSquare;
  for (auto [index, bernoulli] : llvm::enumerate(kBernoulli)) {
    sum = sum - bernoulli / static_cast<double>(2 * index + 2) * power;
    power = power * inverseSquare;
  }
  for (int k = kShift - 1; k > 0; --k)
    sum = sum - 1 / (positive + k);
  // Adding 0 would lose the sign of -0.
  sum = sum - 1 / positive;
  Real fraction = x - x("round_nearest_even");
  Real reflected = choose(x, "lt", 0, sum - pi / (pi * fraction)("tan"), sum);
  return choose(x, "ge", 0, sum, choose(fraction, "eq", 0, NAN, reflected));
}

/// Hurwitz's zeta function: the sum of (q + k)^-s for k from 0 on.
static Real computeZeta(Real s, Real q) {
  // The first terms as they are, up to where q + k is at least `kShift`.
  constexpr double kMostTerms = 1 << 20;
  KernelBuilder &b = *s.b;
  Type type = s.value.getType();
  Real negative = s("negate");
  Real count = kShift + choose(q, "lt", 0, q("negate")("ceil"), 0);
  count = choose(count, "lt", kMostTerms, count, kMostTerms);
  auto step = [&](Value trip, ValueRange sofar) {
    Real k(b, emitConversion(b, trip, b.getI64Type(), type));
    Real term = combine("power", q + k, negative);
    return Scalars{(Real(b, sofar[0]) + term).value};
  };
  Value numTerms = emitConversion(b, count.value, type, b.getI64Type());
  Value zero = b.getNumber(type, 0);
  Real sum(b, b.buildLoop(b.getIndex(0), numTerms, zero, step)[0]);

  // The rest by the Euler-Maclaurin formula, DLMF 25.11.43.
  Real large = q + count;
  Real factor = s / (2 * large), series = large / (s - 1) + 0.5;
  for (auto [index, bernoulli] : llvm::enumerate(kBernoulli)) {
    auto order = static_cast<double>(2 * index + 2);
    series = series + bernoulli * factor;
    factor = factor * ((s + (order - 1)) / large) * ((s + order) / large) /
             ((order + 1) * (order + 2));
  }
  // If this power underflows, the series may overflow.
  Real power = combine("power", large, negative);
  sum = sum + choose(power, "eq", 0, 0, power * series);

  // At a pole, the two sides agree only for an even s.
  Real atPole = choose(combine("remainder", s, 2), "eq", 0, INFINITY, NAN);
  sum = choose(q, "le", 0, choose(q, "eq", q("floor"), atPole, sum), sum);
  sum = choose(large, "lt", kShift, NAN, sum);
  return choose(s, "eq", 1, INFINITY, choose(s, "lt", 1, NAN, sum));
}

/// DLMF 25.11.12.
static Real computePolygamma(Real n, Real x) {
  Real next = n + 1;
  Real factorial(
      *n.b, func::CallOp::create(*n.b, "tgamma", n.value.getType(), next.value)
                .getResult(0));
  Real sign = 2 * combine("remainder", n, 2) - 1;
  Real derivative = sign * factorial * computeZeta(next, x);
  Real result = choose(n, "eq", 0, computeDigamma(x), derivative);
  return choose(n, "eq", n("floor")("abs"), result, NAN);
}

/// exp(-|x|) I1(x), by DLMF 10.25.2 for a small x and 10.40.1 for a large one.
static Real computeBesselI1e(Real x) {
  constexpr double kLeastLarge = 20;
  Real size = x("abs"), quarterSquare = x * x / 4;
  Real small = sumSeries(size / 2 * size("negate")("exponential"), 40,
                         [&](Real k) { return quarterSquare / (k * (k + 1)); });
  Real large = sumSeries(size("rsqrt") / std::sqrt(2 * pi), 30, [&](Real k) {
    Real odd = 2 * k - 1;
    return (odd * odd - 4) / (8 * k * size);
  });
  return choose(size, "lt", kLeastLarge, small, large) * x("sign");
}

Value ebb::emitSpecialFunction(KernelBuilder &b, StringRef name,
                               ValueRange operands) {
  // Normal random numbers come from this one, so `f32` stays fast.
  if (name == "erf_inv")
    return computeErfInv({b, operands[0]}).value;
  Type type = operands[0].getType(), wide = b.getF64Type();
  auto get = [&](size_t index) {
    return Real(b, emitConversion(b, operands[index], type, wide));
  };
  Value result;
  if (name == "bessel_i1e")
    result = computeBesselI1e(get(0)).value;
  else if (name == "digamma")
    result = computeDigamma(get(0)).value;
  else if (name == "polygamma")
    result = computePolygamma(get(0), get(1)).value;
  else if (name == "zeta")
    result = computeZeta(get(0), get(1)).value;
  return result ? emitConversion(b, result, wide, type) : Value();
}
