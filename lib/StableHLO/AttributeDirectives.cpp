//===- AttributeDirectives.cpp - Attributes with their own syntax ---------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Attributes.h"
#include "StableHLO/Syntax.h"
#include "StableHLO/Verifiers.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;
using Delimiter = AsmParser::Delimiter;

// @constant: ` dense<1.0> : tensor<f32>`.

static ParseResult parseConstant(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  NamedAttrList &attrs = reader.state.attributes;
  // A quantized constant has two types, and is printed almost generically.
  if (succeeded(parser.parseOptionalLParen())) {
    if (parser.parseRParen())
      return failure();
    if (succeeded(parser.parseOptionalLess()) &&
        (parser.parseOptionalAttrDict(attrs) || parser.parseGreater()))
      return failure();
    return failure(parser.parseOptionalAttrDict(attrs) || parser.parseColon() ||
                   parseFunctionalType(reader));
  }
  ElementsAttr value;
  if (parser.parseOptionalAttrDict(attrs) ||
      parser.parseAttribute(value, "value", attrs))
    return failure();
  reader.state.addTypes(value.getType());
  return success();
}

static void printConstant(const OpWriter &writer) {
  writer.printer.printOptionalAttrDict(writer.op->getAttrs(), writer.elided);
  writer.printer << ' ' << writer.op->getAttr("value");
}

static bool hasTypeOfValue(Operation *op) {
  return op->getAttrOfType<ElementsAttr>("value").getType() ==
         op->getResult(0).getType();
}

// @bits: `e5m10`.

static ParseResult parseBits(OpReader &reader) {
  SMLoc loc = reader.parser.getCurrentLocation();
  StringRef word;
  int32_t exponent = 0, mantissa = 0;
  if (failed(reader.parser.parseOptionalKeyword(&word)) ||
      !word.consume_front("e") || word.consumeInteger(10, exponent) ||
      !word.consume_front("m") || word.getAsInteger(10, mantissa))
    return reader.parser.emitError(loc, "expected a format such as e5m10");
  Builder &builder = reader.parser.getBuilder();
  reader.state.addAttribute("exponent_bits",
                            builder.getI32IntegerAttr(exponent));
  reader.state.addAttribute("mantissa_bits",
                            builder.getI32IntegerAttr(mantissa));
  return success();
}

static void printBits(const OpWriter &writer) {
  writer.printer << 'e' << getInt(writer.op, "exponent_bits") << 'm'
                 << getInt(writer.op, "mantissa_bits");
}

static bool hasValidBits(Operation *op) {
  return getInt(op, "exponent_bits") >= 0 && getInt(op, "mantissa_bits") >= 0;
}

// @ranges: `[0:4, 1:9:2]`.

static ParseResult parseRanges(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  Dims starts, limits, strides;
  auto parseRange = [&]() -> ParseResult {
    strides.push_back(1);
    return failure(parser.parseInteger(starts.emplace_back()) ||
                   parser.parseColon() ||
                   parser.parseInteger(limits.emplace_back()) ||
                   (succeeded(parser.parseOptionalColon()) &&
                    parser.parseInteger(strides.back())));
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parseRange))
    return failure();
  Builder &builder = parser.getBuilder();
  reader.state.addAttribute("start_indices",
                            builder.getDenseI64ArrayAttr(starts));
  reader.state.addAttribute("limit_indices",
                            builder.getDenseI64ArrayAttr(limits));
  reader.state.addAttribute("strides", builder.getDenseI64ArrayAttr(strides));
  return success();
}

static void printRanges(const OpWriter &writer) {
  Operation *op = writer.op;
  raw_ostream &os = writer.printer.getStream();
  llvm::ListSeparator comma;
  os << '[';
  for (auto [start, limit, stride] :
       llvm::zip(getDims(op, "start_indices"), getDims(op, "limit_indices"),
                 getDims(op, "strides"))) {
    os << comma << start << ':' << limit;
    if (stride != 1)
      os << ':' << stride;
  }
  os << ']';
}

// @contraction: `batching_dims = [0] x [0], contracting_dims = [2] x [1]`.

static ParseResult parseContraction(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  SmallVector<std::string> fields;
  auto parsePair = [&](StringRef role) -> ParseResult {
    Dims lhs, rhs;
    if (parser.parseEqual() || parseDims(parser, lhs) ||
        parser.parseKeyword("x") || parseDims(parser, rhs))
      return failure();
    if (!lhs.empty())
      fields.push_back(
          ("lhs_" + role + "_dimensions = " + formatDims(lhs)).str());
    if (!rhs.empty())
      fields.push_back(
          ("rhs_" + role + "_dimensions = " + formatDims(rhs)).str());
    return success();
  };
  if (succeeded(parser.parseOptionalKeyword("batching_dims")) &&
      (parsePair("batching") || parser.parseComma()))
    return failure();
  if (parser.parseKeyword("contracting_dims") || parsePair("contracting"))
    return failure();
  reader.state.addAttribute(
      "dot_dimension_numbers",
      getTextAttr(parser.getContext(), "stablehlo",
                  "dot<" + llvm::join(fields, ", ") + ">"));
  return success();
}

static void printContraction(const OpWriter &writer) {
  Attribute numbers = writer.op->getAttr("dot_dimension_numbers");
  auto spell = [&](StringRef field) {
    return formatDims(getField(numbers, field));
  };
  if (!getField(numbers, "lhs_batching_dimensions").empty())
    writer.printer << "batching_dims = " << spell("lhs_batching_dimensions")
                   << " x " << spell("rhs_batching_dimensions") << ", ";
  writer.printer << "contracting_dims = " << spell("lhs_contracting_dimensions")
                 << " x " << spell("rhs_contracting_dimensions");
}

// @layouts: `[b, 0, f]x[0, i, o]->[b, 0, f]`.

static ParseResult parseLayouts(OpReader &reader) {
  Attribute attr = parseConvLayouts(reader.parser, "stablehlo");
  if (!attr)
    return failure();
  reader.state.addAttribute("dimension_numbers", attr);
  return success();
}

static void printLayouts(const OpWriter &writer) {
  StringRef text =
      writer.op->getAttrOfType<OpaqueAttr>("dimension_numbers").getAttrData();
  writer.printer << text.split('<').second.drop_back();
}

// @window: `{stride = [2], pad = [[0, 1]], reverse = [false]}`.

/// The keys of a window in printed order, with the attributes they stand for.
static constexpr std::pair<StringLiteral, StringLiteral> kWindowKeys[] = {
    {"stride", "window_strides"},
    {"pad", "padding"},
    {"lhs_dilate", "lhs_dilation"},
    {"rhs_dilate", "rhs_dilation"},
    {"reverse", "window_reversal"}};

static Attribute parsePadding(AsmParser &parser) {
  Dims edges;
  auto parsePair = [&]() -> ParseResult {
    return failure(
        parser.parseLSquare() || parser.parseInteger(edges.emplace_back()) ||
        parser.parseComma() || parser.parseInteger(edges.emplace_back()) ||
        parser.parseRSquare());
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parsePair))
    return {};
  auto type = RankedTensorType::get({static_cast<int64_t>(edges.size() / 2), 2},
                                    parser.getBuilder().getI64Type());
  return DenseIntElementsAttr::get(type, ArrayRef<int64_t>(edges));
}

static Attribute parseReversal(AsmParser &parser) {
  SmallVector<bool> flags;
  auto parseFlag = [&] {
    // To the parser, `true` and `false` are integers too.
    int64_t value = 0;
    ParseResult result = parser.parseInteger(value);
    flags.push_back(value != 0);
    return result;
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parseFlag))
    return {};
  return parser.getBuilder().getDenseBoolArrayAttr(flags);
}

static ParseResult parseWindowEntry(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  SMLoc loc = parser.getCurrentLocation();
  StringRef key;
  if (parser.parseKeyword(&key) || parser.parseEqual())
    return failure();
  const auto *entry =
      llvm::find_if(kWindowKeys, [&](const auto &e) { return e.first == key; });
  if (entry == std::end(kWindowKeys))
    return parser.emitError(
        loc, "expected one of stride, pad, lhs_dilate, rhs_dilate, reverse");
  Attribute value;
  if (key == "pad")
    value = parsePadding(parser);
  else if (key == "reverse")
    value = parseReversal(parser);
  else if (Dims dims; succeeded(parseDims(parser, dims)))
    value = parser.getBuilder().getDenseI64ArrayAttr(dims);
  if (!value)
    return failure();
  reader.state.addAttribute(entry->second, value);
  return success();
}

static ParseResult parseWindow(OpReader &reader) {
  return reader.parser.parseCommaSeparatedList(
      Delimiter::Braces, [&] { return parseWindowEntry(reader); });
}

static void printWindow(const OpWriter &writer) {
  raw_ostream &os = writer.printer.getStream();
  llvm::ListSeparator comma;
  os << '{';
  for (auto [key, name] : kWindowKeys) {
    Attribute value = writer.op->getAttr(name);
    if (!value)
      continue;
    os << comma << key << " = [";
    if (auto dims = dyn_cast<DenseI64ArrayAttr>(value)) {
      llvm::interleaveComma(dims.asArrayRef(), os);
    } else if (auto flags = dyn_cast<DenseBoolArrayAttr>(value)) {
      llvm::interleaveComma(flags.asArrayRef(), os, [&](bool flag) {
        os << (flag ? "true" : "false");
      });
    } else {
      Dims edges(cast<DenseIntElementsAttr>(value).getValues<int64_t>());
      for (size_t i = 0; i < edges.size(); i += 2)
        os << (i ? ", " : "") << formatDims({edges[i], edges[i + 1]});
    }
    os << ']';
  }
  os << '}';
}

// @direction: which way Shardy may propagate, stored as a number.

static constexpr StringLiteral kDirections[] = {"NONE", "FORWARD", "BACKWARD",
                                                "BOTH"};

static ParseResult parseDirection(OpReader &reader) {
  OpAsmParser &parser = reader.parser;
  for (auto [index, name] : llvm::enumerate(kDirections)) {
    if (failed(parser.parseOptionalKeyword(name)))
      continue;
    reader.state.addAttribute(
        "allowed_direction",
        parser.getBuilder().getI32IntegerAttr(static_cast<int32_t>(index)));
    return success();
  }
  return parser.emitError(parser.getCurrentLocation(),
                          "expected one of NONE, FORWARD, BACKWARD, BOTH");
}

static void printDirection(const OpWriter &writer) {
  writer.printer << kDirections[getInt(writer.op, "allowed_direction")];
}

static bool hasKnownDirection(Operation *op) {
  return static_cast<uint64_t>(getInt(op, "allowed_direction")) <
         std::size(kDirections);
}

ArrayRef<Directive> hlo::getAttributeDirectives() {
  static constexpr Directive kDirectives[] = {
      {"bits", parseBits, printBits, "exponent_bits mantissa_bits",
       hasValidBits},
      {"constant", parseConstant, printConstant, "value", hasTypeOfValue},
      {"contraction", parseContraction, printContraction,
       "dot_dimension_numbers"},
      {"direction", parseDirection, printDirection, "allowed_direction",
       hasKnownDirection},
      {"layouts", parseLayouts, printLayouts, "dimension_numbers"},
      {"ranges", parseRanges, printRanges,
       "start_indices limit_indices strides"},
      {"window", parseWindow, printWindow,
       "window_strides padding lhs_dilation rhs_dilation window_reversal"}};
  return kDirectives;
}
