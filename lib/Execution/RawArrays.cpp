//===- RawArrays.cpp - Arrays, without MLIR's types -----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/RawArrays.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>
#include <random>

using namespace mlir::ebb;
using llvm::APFloat;
using llvm::APInt;

static_assert(llvm::endianness::native == llvm::endianness::little,
              "the low bytes of a number are taken to come first");

std::optional<TypeCode> TypeCode::parse(llvm::StringRef text) {
  static constexpr llvm::StringLiteral codes[] = {
      "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8",
      "f1", "f2", "f4", "f8", "V1", "V2", "c8", "c16"};
  if (!llvm::is_contained(codes, text))
    return std::nullopt;
  return TypeCode{static_cast<Kind>(text.front()),
                  std::stoul(text.drop_front().str())};
}

std::string TypeCode::str() const {
  return static_cast<char>(kind) + std::to_string(bytes);
}

/// Returns null for integers.
static const llvm::fltSemantics *getSemantics(TypeCode type) {
  if (type.kind == TypeCode::OtherFloat)
    return type.bytes == 1 ? &APFloat::Float8E4M3FN() : &APFloat::BFloat();
  if (type.kind != TypeCode::Float && type.kind != TypeCode::Complex)
    return nullptr;
  if (type.getPartBytes() == 1)
    return &APFloat::Float8E5M2();
  if (type.getPartBytes() == 2)
    return &APFloat::IEEEhalf();
  return type.getPartBytes() == 4 ? &APFloat::IEEEsingle()
                                  : &APFloat::IEEEdouble();
}

static APInt convert(double real, const llvm::fltSemantics &semantics,
                     APFloat::roundingMode mode) {
  APFloat value(real);
  bool losesInfo = false;
  value.convert(semantics, mode, &losesInfo);
  return value.bitcastToAPInt();
}

float __truncdfbf2(double real) {
  return convert(real, APFloat::BFloat(), APFloat::rmNearestTiesToEven)
      .zext(32)
      .bitsToFloat();
}

float __truncsfbf2(float real) { return __truncdfbf2(real); }

void mlir::ebb::fillRandomly(RawArray array, uint64_t seed, unsigned position) {
  // The standard fixes the output of `seed_seq` and `mt19937_64`, but not that
  // of its distributions.
  std::seed_seq seeds = {seed, seed >> 32, uint64_t(position)};
  std::mt19937_64 random(seeds);
  const llvm::fltSemantics *real = getSemantics(array.type);
  size_t size = array.type.getPartBytes();
  auto length =
      static_cast<double>(array.shape.empty() ? 2 : array.shape.back());
  for (size_t offset = 0; offset < array.bytes.size(); offset += size) {
    uint64_t bits = random() >> 11;
    if (real)
      bits = convert(std::ldexp(static_cast<double>(bits), -52) / length, *real,
                     APFloat::rmTowardZero)
                 .getZExtValue();
    else
      bits %= array.type.kind == TypeCode::Boolean ? 2 : 8;
    std::memcpy(&array.bytes[offset], &bits, size);
  }
}

llvm::Error mlir::ebb::compare(RawArray actual, RawArray expected,
                               double tolerance) {
  if (actual.bytes == expected.bytes)
    return llvm::Error::success();
  TypeCode type = expected.type;
  size_t size = type.getPartBytes(), count = expected.bytes.size() / size;
  auto getBits = [&](RawArray array, size_t index) {
    uint64_t bits = 0;
    std::memcpy(&bits, &array.bytes[index * size], size);
    return APInt(8 * size, bits);
  };
  const llvm::fltSemantics *real = getSemantics(type);
  auto getValue = [&](RawArray array, size_t index) {
    APInt bits = getBits(array, index);
    return real ? APFloat(*real, bits).convertToDouble()
                : bits.roundToDouble(type.kind != TypeCode::Unsigned);
  };
  double largest = 0;
  for (size_t index = 0; index < count; ++index)
    if (double value = getValue(expected, index); std::isfinite(value))
      largest = std::max(largest, std::abs(value));

  for (size_t index = 0; index < count; ++index) {
    if (getBits(actual, index) == getBits(expected, index))
      continue;
    double got = getValue(actual, index), wanted = getValue(expected, index);
    if (real && ((std::isnan(got) && std::isnan(wanted)) ||
                 std::abs(got - wanted) <= tolerance * largest))
      continue;
    return llvm::createStringError("element %zu is %.17g against %.17g",
                                   index * size / type.bytes, got, wanted);
  }
  return llvm::Error::success();
}
