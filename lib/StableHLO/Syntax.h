//===- Syntax.h - Parses and prints an op's custom form ---------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One format string gives both directions. What follows the op's name is
//
//   $name     an attribute, spelt as its kind says
//   @name     a directive: operands, types, or a syntax of the op's own
//   {...}     a group that is there only if the attribute in it is
//
// and any other text is printed as it stands, and parsed token by token. So
//
//   " @operands{, lower = $lower}@dict : @same"
//
// reads and prints ` %a, lower = true : tensor<4x4xf32>`.
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_STABLEHLO_SYNTAX_H
#define EBB_LIB_STABLEHLO_SYNTAX_H

#include "StableHLO/OpSpec.h"
#include "mlir/IR/OpImplementation.h"

namespace mlir::ebb::hlo {

/// The state of parsing one op.
struct OpReader {
  /// Parses a comma, unless looking ahead has consumed it.
  ParseResult parseComma();
  /// Gives the operands and results their types.
  ParseResult setTypes(TypeRange operandTypes, TypeRange resultTypes);

  OpAsmParser &parser;
  OperationState &state;
  SmallVector<OpAsmParser::UnresolvedOperand, 4> operands;
  bool sawComma = false;
};

/// The state of printing one op, which is known to be valid.
struct OpWriter {
  OpAsmPrinter &printer;
  Operation *op;
  /// The attributes that have a place of their own, outside the dictionary.
  ArrayRef<StringRef> elided;
};

struct Directive {
  StringLiteral name;
  ParseResult (*parse)(OpReader &);
  void (*print)(const OpWriter &);
  /// The attributes that the directive prints, separated by spaces.
  StringLiteral attrs = "";
  /// If set, tells whether the directive can print an op without loss.
  bool (*canPrint)(Operation *) = nullptr;
};

/// Directives for operands, dictionaries and types.
ArrayRef<Directive> getCommonDirectives();
/// Directives for attributes that have a syntax of their own.
ArrayRef<Directive> getAttributeDirectives();
/// Directives for ops with regions.
ArrayRef<Directive> getRegionDirectives();

/// Parses `(operand types) -> result types`.
ParseResult parseFunctionalType(OpReader &reader);

/// The compiled format of one op.
class Syntax {
public:
  explicit Syntax(const OpSpec &spec);

  ParseResult parse(OpAsmParser &parser, OperationState &state) const;
  /// Prints the custom form if there is one and it loses nothing, and else the
  /// generic form.
  void print(Operation *op, OpAsmPrinter &printer) const;

private:
  struct Element {
    enum Kind : uint8_t {
      Space,
      Punctuation,
      Keyword,
      Attr,
      Custom,
      Group
    } kind;
    StringRef text;
    /// The attribute of an `Attr`, or the one that a `Group` depends on.
    const AttrSpec *attr = nullptr;
    const Directive *directive = nullptr;
    /// How many of the following elements belong to a `Group`.
    size_t size = 0;
  };

  bool canPrint(Operation *op) const;
  static ParseResult parseElement(OpReader &reader, const Element &element);
  static ParseResult parseGroup(OpReader &reader, ArrayRef<Element> group);

  const OpSpec &spec;
  std::vector<Element> elements;
  SmallVector<StringRef> elided;
};

} // namespace mlir::ebb::hlo

#endif // EBB_LIB_STABLEHLO_SYNTAX_H
