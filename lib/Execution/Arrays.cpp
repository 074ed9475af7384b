//===- Arrays.cpp - The arguments and results of a program ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Arrays.h"

#include "Model/Sizes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

#include <random>

using namespace mlir;
using namespace mlir::ebb;

static_assert(llvm::endianness::native == llvm::endianness::little,
              "the low bytes of a number are taken to come first");

Type ArrayView::getPartType() const {
  auto complex = dyn_cast<ComplexType>(type.getElementType());
  return complex ? complex.getElementType() : type.getElementType();
}

size_t ArrayView::getPartBytes() const {
  return getByteSize(RankedTensorType::get({}, getPartType()), Target::Ebb);
}

void ebb::fill(ArrayView array, ElementsAttr value) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value)) {
    llvm::copy(resource.getData(), array.bytes.begin());
    return;
  }
  auto dense = cast<DenseElementsAttr>(value);
  if (dense.getElementType().isInteger(1)) {
    llvm::copy(dense.getValues<bool>(), array.bytes.begin());
    return;
  }
  // A splat holds one element.
  for (char *next = array.bytes.begin(); next != array.bytes.end();)
    next = llvm::copy(dense.getRawData(), next);
}

void ebb::fillRandomly(ArrayView array, uint64_t seed, unsigned position) {
  // The standard fixes what these two give, but not what its distributions do.
  std::seed_seq seeds = {seed, seed >> 32, uint64_t(position)};
  std::mt19937_64 random(seeds);
  Type type = array.getPartType();
  auto real = dyn_cast<FloatType>(type);
  size_t size = array.getPartBytes();
  int64_t length = array.type.getRank() ? array.type.getShape().back() : 2;
  for (size_t offset = 0; offset < array.bytes.size(); offset += size) {
    uint64_t bits = random() >> 11;
    if (real) {
      APFloat value(std::ldexp(static_cast<double>(bits), -52) /
                    static_cast<double>(length));
      bool losesInfo = false;
      value.convert(real.getFloatSemantics(), APFloat::rmTowardZero,
                    &losesInfo);
      bits = value.bitcastToAPInt().getZExtValue();
    } else {
      bits %= type.isInteger(1) ? 2 : 8;
    }
    std::memcpy(&array.bytes[offset], &bits, size);
  }
}

llvm::Error ebb::compare(ArrayView actual, ArrayView expected,
                         double tolerance) {
  if (actual.bytes == expected.bytes)
    return llvm::Error::success();
  size_t size = expected.getPartBytes(), count = expected.bytes.size() / size;
  auto getBits = [&](ArrayView array, size_t index) {
    uint64_t bits = 0;
    std::memcpy(&bits, &array.bytes[index * size], size);
    return APInt(8 * size, bits);
  };
  auto real = dyn_cast<FloatType>(expected.getPartType());
  auto getValue = [&](ArrayView array, size_t index) {
    APInt bits = getBits(array, index);
    return real ? APFloat(real.getFloatSemantics(), bits).convertToDouble()
                : bits.roundToDouble(!array.getPartType().isUnsignedInteger());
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
    bool isComplex = isa<ComplexType>(expected.type.getElementType());
    return llvm::createStringError("element %zu is %.17g against %.17g",
                                   isComplex ? index / 2 : index, got, wanted);
  }
  return llvm::Error::success();
}
