//===- Attributes.h - Attributes and types as text --------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An attribute of these dialects is an OpaqueAttr. Those that passes read are
// checked when parsed, and stored in the one spelling that StableHLO prints, so
// equal attributes are identical. The others are kept as written.
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_STABLEHLO_ATTRIBUTES_H
#define EBB_LIB_STABLEHLO_ATTRIBUTES_H

#include "Support/AttributeText.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectImplementation.h"

namespace mlir::ebb::hlo {

using Dims = SmallVector<int64_t, 6>;

/// Parses what follows `#dialect.` or `#dialect<`.
Attribute parseDialectAttr(DialectAsmParser &parser, StringRef dialect);

/// Parses what follows the mnemonic of an attribute.
Attribute parseAttrBody(AsmParser &parser, StringRef dialect,
                        StringRef mnemonic);

/// Parses what follows `!stablehlo.`.
Type parseStableHLOType(DialectAsmParser &parser);

/// Returns the attribute with this text, which starts with its mnemonic.
Attribute getTextAttr(MLIRContext *context, StringRef dialect,
                      const Twine &text);

/// Returns the text after the mnemonic, if `attr` is such an attribute.
std::optional<StringRef> getAttrBody(Attribute attr, StringRef dialect,
                                     StringRef mnemonic);

bool isToken(Type type);

/// Parses and spells `[1, 2]`.
ParseResult parseDims(AsmParser &parser, Dims &dims);
std::string formatDims(ArrayRef<int64_t> dims);

/// Parses `[b, 0, f]x[0, i, o]->[b, 0, f]` to a `#stablehlo.conv`.
Attribute parseConvLayouts(AsmParser &parser, StringRef dialect);

/// Parses what follows `#stablehlo.conv`: the layouts, or their `raw` fields.
Attribute parseConvBody(AsmParser &parser, StringRef dialect);

/// Parses `mark`, which is a bracket or one of `,:=?`.
ParseResult parsePunctuation(AsmParser &parser, char mark);

/// Appends the next bracket and all that it encloses to `text`.
ParseResult parseBracketedText(AsmParser &parser, std::string &text);

} // namespace mlir::ebb::hlo

#endif // EBB_LIB_STABLEHLO_ATTRIBUTES_H
