//===- CommonDirectives.cpp - Operands, dictionaries and types ------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Syntax.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;

// @operands: `%a, %b`. A comma may also lead on to something else.

static ParseResult parseOperands(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  do {
    OpAsmParser::UnresolvedOperand operand;
    OptionalParseResult result = parser.parseOptionalOperand(operand);
    if (!result.has_value()) {
      // StableHLO prints the dynamic slice of a scalar as `%a, , sizes = []`.
      if (reader.sawComma)
        (void)parser.parseOptionalComma();
      return success();
    }
    if (failed(*result))
      return failure();
    reader.operands.push_back(operand);
    reader.sawComma = succeeded(parser.parseOptionalComma());
  } while (reader.sawComma);
  return success();
}

static void printOperands(const OpWriter &writer) {
  writer.printer.printOperands(writer.op->getOperands());
}

// @dict: ` {name = value}`, with the attributes that have no other place.

static ParseResult parseDict(OpReader &reader) {
  return reader.parser.parseOptionalAttrDict(reader.state.attributes);
}

static void printDict(const OpWriter &writer) {
  writer.printer.printOptionalAttrDict(writer.op->getAttrs(), writer.elided);
}

// @functional: `(A, B) -> C`.

ParseResult hlo::parseFunctionalType(OpReader &reader) {
  FunctionType type;
  if (reader.parser.parseType(type))
    return failure();
  return reader.setTypes(type.getInputs(), type.getResults());
}

static void printFunctional(const OpWriter &writer) {
  writer.printer.printFunctionalType(writer.op);
}

/// Parses a functional type, or else one type, which goes to `expand`.
static ParseResult parseAbbreviated(OpReader &reader,
                                    function_ref<ParseResult(Type)> expand) {
  Type type;
  if (reader.parser.parseType(type))
    return failure();
  if (auto function = dyn_cast<FunctionType>(type))
    return reader.setTypes(function.getInputs(), function.getResults());
  return expand(type);
}

static bool allAre(ValueRange values, Type type) {
  return llvm::all_of(values.getTypes(), [&](Type t) { return t == type; });
}

// @same: the type of the result and of every operand.

static ParseResult parseSame(OpReader &reader) {
  return parseAbbreviated(reader, [&](Type type) {
    return reader.setTypes(SmallVector<Type>(reader.operands.size(), type),
                           type);
  });
}

static void printSame(const OpWriter &writer) {
  Type type = writer.op->getResult(0).getType();
  if (allAre(writer.op->getOperands(), type))
    writer.printer << type;
  else
    printFunctional(writer);
}

// @select: the type of the predicate, and that of all the rest.

static ParseResult parseSelect(OpReader &reader) {
  return parseAbbreviated(reader, [&](Type predicate) -> ParseResult {
    Type type;
    if (reader.parser.parseComma() || reader.parser.parseType(type))
      return failure();
    return reader.setTypes({predicate, type, type}, type);
  });
}

static void printSelect(const OpWriter &writer) {
  Type type = writer.op->getResult(0).getType();
  if (allAre(writer.op->getOperands().drop_front(), type))
    writer.printer << writer.op->getOperand(0).getType() << ", " << type;
  else
    printFunctional(writer);
}

// @complex: the type of the result, whose parts are the operands.

static Type getPartType(Type type) {
  if (auto tensor = dyn_cast<TensorType>(type))
    if (auto element = dyn_cast<ComplexType>(tensor.getElementType()))
      return tensor.clone(element.getElementType());
  return {};
}

static ParseResult parseComplex(OpReader &reader) {
  SMLoc loc = reader.parser.getCurrentLocation();
  return parseAbbreviated(reader, [&](Type type) -> ParseResult {
    if (Type part = getPartType(type))
      return reader.setTypes({part, part}, type);
    return reader.parser.emitError(loc, "expected a tensor of complex numbers");
  });
}

static void printComplex(const OpWriter &writer) {
  Type type = writer.op->getResult(0).getType();
  if (allAre(writer.op->getOperands(), getPartType(type)))
    writer.printer << type;
  else
    printFunctional(writer);
}

// @tuple: the type of the result, whose elements are the operands.

static ParseResult parseTuple(OpReader &reader) {
  TupleType type;
  if (reader.parser.parseType(type))
    return failure();
  return reader.setTypes(type.getTypes(), type);
}

static void printTuple(const OpWriter &writer) {
  writer.printer << writer.op->getResult(0).getType();
}

// @arrow: `A, B -> C`.

static ParseResult parseArrow(OpReader &reader) {
  SmallVector<Type> operands, results;
  if (reader.parser.parseTypeList(operands) ||
      reader.parser.parseArrowTypeList(results))
    return failure();
  return reader.setTypes(operands, results);
}

static void printArrow(const OpWriter &writer) {
  writer.printer << writer.op->getOperandTypes();
  writer.printer.printArrowTypeList(writer.op->getResultTypes());
}

// @types: ` : A, B` if there are operands, for an op without results.

static ParseResult parseTypes(OpReader &reader) {
  SmallVector<Type> types;
  if (!reader.operands.empty() && reader.parser.parseColonTypeList(types))
    return failure();
  return reader.setTypes(types, {});
}

static void printTypes(const OpWriter &writer) {
  if (writer.op->getNumOperands() > 0)
    writer.printer << " : " << writer.op->getOperandTypes();
}

// @values: ` %a, %b : A, B` if there are operands, for an op without results.

static ParseResult parseValues(OpReader &reader) {
  return failure(reader.parser.parseOperandList(reader.operands) ||
                 parseTypes(reader));
}

static void printValues(const OpWriter &writer) {
  if (writer.op->getNumOperands() > 0)
    writer.printer << ' ' << writer.op->getOperands();
  printTypes(writer);
}

// @barrier: ` %a, %b : A, B` with a result like each operand, or else `()`.

static ParseResult parseBarrier(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  if (succeeded(parser.parseOptionalLParen()))
    return parser.parseRParen();
  SmallVector<Type> types;
  if (parser.parseOperandList(reader.operands) ||
      parser.parseColonTypeList(types))
    return failure();
  return reader.setTypes(types, types);
}

static void printBarrier(const OpWriter &writer) {
  if (writer.op->getNumOperands() == 0)
    writer.printer << "()";
  printValues(writer);
}

static bool keepsTypes(Operation *op) {
  return llvm::equal(op->getOperandTypes(), op->getResultTypes());
}

ArrayRef<Directive> hlo::getCommonDirectives() {
  static constexpr Directive kDirectives[] = {
      {"arrow", parseArrow, printArrow},
      {"barrier", parseBarrier, printBarrier, "", keepsTypes},
      {"complex", parseComplex, printComplex},
      {"dict", parseDict, printDict},
      {"functional", parseFunctionalType, printFunctional},
      {"operands", parseOperands, printOperands},
      {"same", parseSame, printSame},
      {"select", parseSelect, printSelect},
      {"tuple", parseTuple, printTuple},
      {"types", parseTypes, printTypes},
      {"values", parseValues, printValues}};
  return kDirectives;
}
