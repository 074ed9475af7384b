//===- AttributeText.h - Reads attributes by their text ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The attributes of StableHLO and Shardy are read from their printed form,
// which is the same in every implementation of those dialects. A part that
// makes no sense reads as absent.
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_SUPPORT_ATTRIBUTETEXT_H
#define EBB_LIB_SUPPORT_ATTRIBUTETEXT_H

#include "mlir/IR/Attributes.h"

namespace mlir::ebb {

/// Returns nothing for a null attribute.
std::string printAttribute(Attribute attribute);

/// Returns the items of the list that starts after the first `opening`:
/// "a" and "{b, c}" for the text "x = [a, {b, c}]" and the opening "[".
SmallVector<StringRef> splitList(StringRef text, StringRef opening);

/// Returns the number or the numbers in a field, such as `offset_dims` of
/// `#stablehlo.gather<offset_dims = [1, 2], index_vector_dim = 1>`.
SmallVector<int64_t, 6> getField(Attribute attribute, StringRef name);

/// Returns "LT" for `#stablehlo<comparison_direction LT>`.
std::string getEnumCase(Attribute attribute);

/// Returns the labels of the input's, the kernel's and the output's dimensions
/// in `#stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>`.
std::array<SmallVector<std::string, 4>, 3> getConvLayouts(Attribute attribute);

} // namespace mlir::ebb

#endif // EBB_LIB_SUPPORT_ATTRIBUTETEXT_H
