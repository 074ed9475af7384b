//===- Arrays.cpp - The arguments and results of a program ----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Execution/Arrays.h"

#include "Model/Sizes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::ebb;

static TypeCode::Kind getKind(Type type) {
  if (isa<ComplexType>(type))
    return TypeCode::Complex;
  if (isa<FloatType>(type))
    return isa<BFloat16Type, Float8E4M3FNType>(type) ? TypeCode::OtherFloat
                                                     : TypeCode::Float;
  if (type.isInteger(1))
    return TypeCode::Boolean;
  return type.isUnsignedInteger() ? TypeCode::Unsigned : TypeCode::Signed;
}

ArrayView::operator RawArray() const {
  Type element = type.getElementType();
  size_t size = getByteSize(RankedTensorType::get({}, element));
  return {{getKind(element), size}, type.getShape(), bytes};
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
