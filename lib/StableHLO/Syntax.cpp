//===- Syntax.cpp - Parses and prints an op's custom form -----------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Syntax.h"

#include "StableHLO/Attributes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb::hlo;

static const Directive *findDirective(StringRef name) {
  for (ArrayRef<Directive> directives :
       {getCommonDirectives(), getAttributeDirectives(), getRegionDirectives()})
    for (const Directive &directive : directives)
      if (directive.name == name)
        return &directive;
  llvm_unreachable("a format names an unknown directive");
}

Syntax::Syntax(const OpSpec &spec) : spec(spec) {
  StringRef rest = spec.format;
  auto takeWord = [&] {
    StringRef word =
        rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    rest = rest.drop_front(word.size());
    return word;
  };
  size_t group = 0;
  bool inGroup = false;
  while (!rest.empty()) {
    if (rest.consume_front("{")) {
      group = elements.size();
      inGroup = true;
      elements.push_back({Element::Group, {}});
    } else if (inGroup && rest.consume_front("}")) {
      elements[group].size = elements.size() - group - 1;
      inGroup = false;
    } else if (rest.consume_front("$")) {
      const AttrSpec *attr = spec.findAttr(takeWord());
      assert(attr && "a format names an undeclared attribute");
      elements.push_back({Element::Attr, {}, attr});
      elided.push_back(attr->name);
      if (inGroup)
        elements[group].attr = attr;
    } else if (rest.consume_front("@")) {
      const Directive *directive = findDirective(takeWord());
      elements.push_back({Element::Custom, {}, nullptr, directive});
      llvm::SplitString(directive->attrs, elided);
    } else if (llvm::isAlpha(rest.front())) {
      elements.push_back({Element::Keyword, takeWord()});
    } else {
      elements.push_back(
          {rest.front() == ' ' ? Element::Space : Element::Punctuation,
           rest.take_front()});
      rest = rest.drop_front();
    }
  }
}

//===----------------------------------------------------------------------===//
// Parsing
//===----------------------------------------------------------------------===//

ParseResult OpReader::parseComma() {
  if (std::exchange(sawComma, false))
    return success();
  return parser.parseComma();
}

ParseResult OpReader::setTypes(TypeRange operandTypes, TypeRange resultTypes) {
  state.addTypes(resultTypes);
  return parser.resolveOperands(operands, operandTypes, parser.getNameLoc(),
                                state.operands);
}

/// Returns null after an error.
static Attribute parseAttr(OpAsmParser &parser, StringRef dialect,
                           const AttrSpec &spec) {
  Builder &builder = parser.getBuilder();
  switch (spec.kind) {
  case AttrKind::Dims: {
    Dims dims;
    return parseDims(parser, dims) ? Attribute()
                                   : builder.getDenseI64ArrayAttr(dims);
  }
  case AttrKind::I32: {
    int32_t number = 0;
    return parser.parseInteger(number) ? Attribute()
                                       : builder.getI32IntegerAttr(number);
  }
  case AttrKind::I64: {
    int64_t number = 0;
    return parser.parseInteger(number) ? Attribute()
                                       : builder.getI64IntegerAttr(number);
  }
  case AttrKind::String: {
    // `parseAttribute` would take the op's `: type` as the string's type.
    std::string text;
    return parser.parseString(&text) ? Attribute()
                                     : builder.getStringAttr(text);
  }
  case AttrKind::SymbolName: {
    StringAttr name;
    return parser.parseSymbolName(name) ? Attribute() : name;
  }
  case AttrKind::Enum:
  case AttrKind::Compound:
    return parseAttrBody(parser, dialect, spec.mnemonic);
  case AttrKind::Enums: {
    SmallVector<Attribute> values;
    auto parseOne = [&] {
      values.push_back(parseAttrBody(parser, dialect, spec.mnemonic));
      return success(values.back() != nullptr);
    };
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseOne))
      return {};
    return builder.getArrayAttr(values);
  }
  case AttrKind::List: {
    std::string text;
    if (parseBracketedText(parser, text))
      return {};
    return getTextAttr(parser.getContext(), dialect,
                       spec.mnemonic + "<" + text + ">");
  }
  default: {
    Attribute attr;
    return parser.parseAttribute(attr) ? Attribute() : attr;
  }
  }
}

ParseResult Syntax::parseElement(OpReader &reader, const Element &element) {
  OpAsmParser &parser = reader.parser;
  if (element.kind == Element::Space)
    return success();
  if (reader.sawComma && element.text != ",")
    return parser.emitError(parser.getCurrentLocation(),
                            "has an unexpected token after ','");
  if (element.kind == Element::Punctuation)
    return element.text == "," ? reader.parseComma()
                               : parsePunctuation(parser, element.text.front());
  if (element.kind == Element::Keyword)
    return parser.parseKeyword(element.text);
  if (element.kind == Element::Custom)
    return element.directive->parse(reader);

  Attribute attr =
      parseAttr(parser, reader.state.name.getDialectNamespace(), *element.attr);
  if (!attr)
    return failure();
  reader.state.addAttribute(element.attr->name, attr);
  return success();
}

/// An optional group is recognized by its leading comma, keyword or both. A
/// comma before another keyword is left for the next group.
ParseResult Syntax::parseGroup(OpReader &reader, ArrayRef<Element> group) {
  if (group.front().text == ",") {
    reader.sawComma =
        reader.sawComma || succeeded(reader.parser.parseOptionalComma());
    if (!reader.sawComma)
      return success();
    group = group.drop_front();
  }
  group = group.drop_while(
      [](const Element &e) { return e.kind == Element::Space; });
  if (group.front().kind == Element::Keyword) {
    if (failed(reader.parser.parseOptionalKeyword(group.front().text)))
      return success();
    group = group.drop_front();
  }
  reader.sawComma = false;
  for (const Element &element : group)
    if (parseElement(reader, element))
      return failure();
  return success();
}

ParseResult Syntax::parse(OpAsmParser &parser, OperationState &state) const {
  if (elements.empty())
    return parser.emitError(
        parser.getNameLoc(),
        "has only the generic form, with its name in quotes");
  OpReader reader{parser, state, {}};
  for (size_t i = 0; i < elements.size(); i += elements[i].size + 1) {
    const Element &element = elements[i];
    if (element.kind == Element::Group
            ? parseGroup(reader, ArrayRef(elements).slice(i + 1, element.size))
            : parseElement(reader, element))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Printing
//===----------------------------------------------------------------------===//

static void printAttr(OpAsmPrinter &printer, Operation *op,
                      const AttrSpec &spec) {
  Attribute attr = op->getAttr(spec.name);
  auto getBody = [&](Attribute value) {
    return getAttrBody(value, op->getName().getDialectNamespace(),
                       spec.mnemonic)
        .value_or("");
  };
  switch (spec.kind) {
  case AttrKind::Dims:
    printer << formatDims(cast<DenseI64ArrayAttr>(attr).asArrayRef());
    break;
  case AttrKind::SymbolName:
    printer.printSymbolName(cast<StringAttr>(attr).getValue());
    break;
  case AttrKind::Enum:
  case AttrKind::Compound:
    printer << getBody(attr);
    break;
  case AttrKind::Enums:
    printer << '[';
    llvm::interleaveComma(cast<ArrayAttr>(attr), printer,
                          [&](Attribute value) { printer << getBody(value); });
    printer << ']';
    break;
  case AttrKind::List:
    printer << getBody(attr).drop_front().drop_back();
    break;
  default:
    printer.printAttributeWithoutType(attr);
  }
}

bool Syntax::canPrint(Operation *op) const {
  // An undeclared property would be read back as a discardable attribute.
  if (auto properties =
          cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()))
    for (NamedAttribute property : properties)
      if (!spec.findAttr(property.getName()))
        return false;
  for (const Element &element : elements)
    if (element.directive && element.directive->canPrint &&
        !element.directive->canPrint(op))
      return false;
  return !elements.empty();
}

void Syntax::print(Operation *op, OpAsmPrinter &printer) const {
  if (!canPrint(op)) {
    printer.printGenericOp(op);
    return;
  }
  printer << spec.name;
  for (size_t i = 0; i < elements.size(); ++i) {
    const Element &element = elements[i];
    if (element.kind == Element::Group)
      i += op->hasAttr(element.attr->name) ? 0 : element.size;
    else if (element.kind == Element::Attr)
      printAttr(printer, op, *element.attr);
    else if (element.kind == Element::Custom)
      element.directive->print({printer, op, elided});
    else
      printer << element.text;
  }
}
