//===- Sizes.cpp - How many bytes a value takes ---------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Sizes.h"

#include "Model/StableHLOAttributes.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace mlir::ebb;

/// Returns the shape with each bounded dimension at its bound.
static SmallVector<int64_t> getBoundedShape(RankedTensorType type) {
  SmallVector<int64_t> shape(type.getShape());
  if (!type.hasStaticShape())
    for (auto [extent, bound] : llvm::zip(shape, getBounds(type)))
      if (ShapedType::isDynamic(extent))
        extent = bound;
  return shape;
}

/// Returns 0 for a type whose width is unknown.
static uint64_t getElementBits(Type type, bool isPacked) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getElementBits(complex.getElementType(), isPacked);
  if (auto quantized = dyn_cast<quant::QuantizedType>(type))
    return getElementBits(quantized.getStorageType(), isPacked);
  if (auto vector = dyn_cast<VectorType>(type))
    return llvm::SaturatingMultiply<uint64_t>(
        vector.getNumElements(),
        getElementBits(vector.getElementType(), isPacked));
  if (type.isIndex())
    return 64;
  if (!type.isIntOrFloat())
    return 0;
  uint64_t bits = llvm::PowerOf2Ceil(type.getIntOrFloatBitWidth());
  return isPacked && bits > 1 ? bits : std::max<uint64_t>(bits, 8);
}

/// Saturates rather than overflows.
static uint64_t countBytes(Type type, bool isPacked) {
  if (auto tuple = dyn_cast<TupleType>(type)) {
    uint64_t bytes = 0;
    for (Type element : tuple.getTypes())
      bytes = llvm::SaturatingAdd(bytes, countBytes(element, isPacked));
    return bytes;
  }
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return 0;
  uint64_t bits = getElementBits(tensor.getElementType(), isPacked);
  for (int64_t extent : getBoundedShape(tensor))
    bits = llvm::SaturatingMultiply<uint64_t>(bits, extent);
  return bits / 8 + (bits % 8 != 0);
}

LogicalResult ebb::checkSize(Type type,
                             function_ref<InFlightDiagnostic()> emitError) {
  if (isa<BaseMemRefType>(type))
    return emitError() << type
                       << " is a memref; ebb plans programs on tensors, so run "
                          "it before bufferization";
  if (auto tuple = dyn_cast<TupleType>(type))
    for (Type element : tuple.getTypes())
      if (failed(checkSize(element, emitError)))
        return failure();
  if (auto tensor = dyn_cast<TensorType>(type)) {
    auto ranked = dyn_cast<RankedTensorType>(type);
    if (!ranked || ShapedType::isDynamicShape(getBoundedShape(ranked)))
      return emitError() << type
                         << " has a dynamic shape without a bound, so its size "
                            "is unknown; export the program for fixed shapes";
    if (getElementBits(tensor.getElementType(), /*isPacked=*/false) == 0)
      return emitError() << "the size of an element of " << type
                         << " is unknown";
  }
  if (countBytes(type, /*isPacked=*/false) > static_cast<uint64_t>(kMaxBytes))
    return emitError() << "the size of " << type << " overflows: the limit is "
                       << formatBytes(kMaxBytes);
  return success();
}

int64_t ebb::getByteSize(Type type) {
  return static_cast<int64_t>(countBytes(type, /*isPacked=*/false));
}

int64_t ebb::getPackedByteSize(Type type) {
  return static_cast<int64_t>(countBytes(type, /*isPacked=*/true));
}

ArrayRef<int64_t> ebb::getShape(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? type.getShape() : ArrayRef<int64_t>();
}

double ebb::countElements(Value value) {
  double elements = 1;
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    for (int64_t extent : getBoundedShape(type))
      elements *= static_cast<double>(std::max<int64_t>(extent, 0));
  return elements;
}

double ebb::getExtent(Value value, int64_t dimension) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type || dimension >= type.getRank() || dimension < -type.getRank())
    return 1;
  if (dimension < 0)
    dimension += type.getRank();
  return static_cast<double>(
      std::max<int64_t>(getBoundedShape(type)[dimension], 0));
}

std::string ebb::formatBytes(int64_t bytes) {
  if (bytes < 1024)
    return llvm::formatv("{0} B", bytes);
  StringRef prefixes = "KMGTPE";
  unsigned power = llvm::Log2_64(bytes) / 10;
  double scaled = static_cast<double>(bytes) /
                  static_cast<double>(int64_t(1) << (10 * power));
  return llvm::formatv("{0:F2} {1}iB", scaled, prefixes[power - 1]);
}

std::string ebb::formatExactBytes(int64_t bytes) {
  if (bytes < 1024)
    return formatBytes(bytes);
  return llvm::formatv("{0} ({1} bytes)", formatBytes(bytes), bytes);
}
