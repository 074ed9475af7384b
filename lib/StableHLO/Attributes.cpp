//===- Attributes.cpp - Attributes and types as text ----------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Attributes.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;

namespace {

/// One `name = value` of an attribute.
struct Field {
  enum Kind : uint8_t { List, Integer, Type, Attribute, Float } kind;
  StringLiteral name;
  /// The default value, or empty if the field is required.
  StringLiteral defaultValue = "";
  /// Whether the field is printed even when it has the default value.
  bool alwaysPrinted = false;
};

} // namespace

static constexpr Field kDot[] = {
    {Field::List, "lhs_batching_dimensions", "[]"},
    {Field::List, "rhs_batching_dimensions", "[]"},
    {Field::List, "lhs_contracting_dimensions", "[]"},
    {Field::List, "rhs_contracting_dimensions", "[]"}};
static constexpr Field kGather[] = {
    {Field::List, "offset_dims", "[]"},
    {Field::List, "collapsed_slice_dims", "[]"},
    {Field::List, "operand_batching_dims", "[]"},
    {Field::List, "start_indices_batching_dims", "[]"},
    {Field::List, "start_index_map", "[]"},
    {Field::Integer, "index_vector_dim", "0"}};
static constexpr Field kScatter[] = {
    {Field::List, "update_window_dims", "[]"},
    {Field::List, "inserted_window_dims", "[]"},
    {Field::List, "input_batching_dims", "[]"},
    {Field::List, "scatter_indices_batching_dims", "[]"},
    {Field::List, "scatter_dims_to_operand_dims", "[]"},
    {Field::Integer, "index_vector_dim", "0"}};
static constexpr Field kChannelHandle[] = {{Field::Integer, "handle"},
                                           {Field::Integer, "type"}};
static constexpr Field kAlias[] = {
    {Field::List, "output_tuple_indices", "[]", true},
    {Field::Integer, "operand_index"},
    {Field::List, "operand_tuple_indices", "[]", true}};
static constexpr Field kDotAlgorithm[] = {
    {Field::Type, "lhs_precision_type"},
    {Field::Type, "rhs_precision_type"},
    {Field::Type, "accumulation_type"},
    {Field::Integer, "lhs_component_count"},
    {Field::Integer, "rhs_component_count"},
    {Field::Integer, "num_primitive_operations"},
    {Field::Attribute, "allow_imprecise_accumulation"}};
static constexpr Field kResultAccuracy[] = {
    {Field::Float, "atol", "0.000000e+00"},
    {Field::Float, "rtol", "0.000000e+00"},
    {Field::Integer, "ulps", "0"},
    {Field::Attribute, "mode"}};

static ArrayRef<Field> getFields(StringRef mnemonic) {
  return llvm::StringSwitch<ArrayRef<Field>>(mnemonic)
      .Case("channel_handle", kChannelHandle)
      .Case("dot", kDot)
      .Case("dot_algorithm", kDotAlgorithm)
      .Case("gather", kGather)
      .Case("output_operand_alias", kAlias)
      .Case("result_accuracy", kResultAccuracy)
      .Case("scatter", kScatter)
      .Default({});
}

static StringRef getEnumCases(StringRef mnemonic) {
  return llvm::StringSwitch<StringRef>(mnemonic)
      .Case("comparison_direction", "EQ, NE, GE, GT, LE, LT")
      .Case("comparison_type", "NOTYPE, FLOAT, TOTALORDER, SIGNED, UNSIGNED")
      .Case("fft_type", "FFT, IFFT, RFFT, IRFFT")
      .Case("precision", "DEFAULT, HIGH, HIGHEST")
      .Case("rng_algorithm", "DEFAULT, THREE_FRY, PHILOX")
      .Case("rng_distribution", "UNIFORM, NORMAL")
      .Case("transpose", "TRANSPOSE_INVALID, NO_TRANSPOSE, TRANSPOSE, ADJOINT")
      .Default({});
}

ParseResult hlo::parseDims(AsmParser &parser, Dims &dims) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parser.parseInteger(dims.emplace_back());
  });
}

std::string hlo::formatDims(ArrayRef<int64_t> dims) {
  std::string text = "[";
  llvm::raw_string_ostream os(text);
  llvm::interleaveComma(dims, os);
  os << ']';
  return text;
}

static ParseResult parseFieldValue(AsmParser &parser, Field::Kind kind,
                                   std::string &text) {
  llvm::raw_string_ostream os(text);
  switch (kind) {
  case Field::List: {
    Dims dims;
    if (parseDims(parser, dims))
      return failure();
    os << formatDims(dims);
    return success();
  }
  case Field::Integer: {
    int64_t number = 0;
    if (parser.parseInteger(number))
      return failure();
    os << number;
    return success();
  }
  case Field::Type: {
    Type type;
    if (parser.parseType(type))
      return failure();
    os << type;
    return success();
  }
  case Field::Attribute: {
    Attribute attr;
    if (parser.parseAttribute(attr))
      return failure();
    os << attr;
    return success();
  }
  case Field::Float: {
    double number = 0;
    if (parser.parseFloat(number))
      return failure();
    parser.getBuilder().getF64FloatAttr(number).print(os, /*elideType=*/true);
    return success();
  }
  }
  llvm_unreachable("unknown kind of field");
}

/// Parses `<name = value, ...>`, in any order, and appends its usual spelling.
static ParseResult parseFields(AsmParser &parser, ArrayRef<Field> fields,
                               std::string &text) {
  SMLoc start = parser.getCurrentLocation();
  SmallVector<std::string> values(fields.size());
  if (parser.parseLess())
    return failure();
  while (failed(parser.parseOptionalGreater())) {
    SMLoc loc = parser.getCurrentLocation();
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    const Field *field =
        llvm::find_if(fields, [&](const Field &f) { return f.name == name; });
    if (field == fields.end())
      return parser.emitError(loc, "unknown field '") << name << "'";
    std::string &value = values[field - fields.begin()];
    if (!value.empty())
      return parser.emitError(loc, "repeated field '") << name << "'";
    if (parseFieldValue(parser, field->kind, value))
      return failure();
    if (failed(parser.parseOptionalComma())) {
      if (parser.parseGreater())
        return failure();
      break;
    }
  }

  llvm::raw_string_ostream os(text);
  llvm::ListSeparator comma;
  os << '<';
  for (auto [field, value] : llvm::zip_equal(fields, values)) {
    if (value.empty())
      value = field.defaultValue;
    if (value.empty())
      return parser.emitError(start, "missing field '") << field.name << "'";
    if (value != field.defaultValue || field.alwaysPrinted)
      os << comma << field.name << " = " << value;
  }
  os << '>';
  return success();
}

/// Parses `<4, ?>`, or the older `<bounds = [4, ?]>`.
static Attribute parseBounds(AsmParser &parser, StringRef dialect, bool named) {
  SmallVector<std::string> bounds;
  auto parseBound = [&]() -> ParseResult {
    int64_t bound = 0;
    if (succeeded(parser.parseOptionalQuestion()))
      bounds.emplace_back("?");
    else if (succeeded(parser.parseInteger(bound)))
      bounds.push_back(std::to_string(bound));
    else
      return failure();
    return success();
  };
  using Delimiter = AsmParser::Delimiter;
  if (named
          ? parser.parseLess() || parser.parseKeyword("bounds") ||
                parser.parseEqual() ||
                parser.parseCommaSeparatedList(Delimiter::Square, parseBound) ||
                parser.parseGreater()
          : failed(parser.parseCommaSeparatedList(Delimiter::LessGreater,
                                                  parseBound)))
    return {};
  return getTextAttr(parser.getContext(), dialect,
                     "bounds<" + llvm::join(bounds, ", ") + ">");
}

/// Whether the attribute is parsed, rather than kept as written. Dialects that
/// share such a mnemonic share its syntax too.
static bool isChecked(StringRef mnemonic) {
  return !getFields(mnemonic).empty() || !getEnumCases(mnemonic).empty() ||
         mnemonic == "conv" || mnemonic == "bounds" ||
         mnemonic == "type_extensions";
}

Attribute hlo::parseAttrBody(AsmParser &parser, StringRef dialect,
                             StringRef mnemonic) {
  if (mnemonic == "conv")
    return parseConvBody(parser, dialect);
  if (mnemonic == "bounds" || mnemonic == "type_extensions")
    return parseBounds(parser, dialect, /*named=*/mnemonic != "bounds");

  std::string text = mnemonic.str();
  if (StringRef cases = getEnumCases(mnemonic); !cases.empty()) {
    SMLoc loc = parser.getCurrentLocation();
    StringRef value;
    if (failed(parser.parseOptionalKeyword(&value)) ||
        !llvm::is_contained(llvm::split(cases, ", "), value)) {
      parser.emitError(loc, "expected one of ") << cases;
      return {};
    }
    text += (" " + value).str();
  } else if (ArrayRef<Field> fields = getFields(mnemonic); !fields.empty()) {
    if (parseFields(parser, fields, text))
      return {};
  } else if (parseBracketedText(parser, text)) {
    return {};
  }
  return getTextAttr(parser.getContext(), dialect, text);
}

Attribute hlo::parseDialectAttr(DialectAsmParser &parser, StringRef dialect) {
  StringRef mnemonic;
  if (parser.parseKeyword(&mnemonic))
    return {};
  if (isChecked(mnemonic))
    return parseAttrBody(parser, dialect, mnemonic);
  return getTextAttr(parser.getContext(), dialect,
                     parser.getFullSymbolSpec().trim());
}

Type hlo::parseStableHLOType(DialectAsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef mnemonic;
  if (parser.parseKeyword(&mnemonic))
    return {};
  std::string text = mnemonic.str();
  if (mnemonic == "future") {
    SmallVector<Type> types;
    if (parser.parseLess() || parser.parseTypeList(types) ||
        parser.parseGreater())
      return {};
    llvm::raw_string_ostream os(text);
    os << '<';
    llvm::interleaveComma(types, os);
    os << '>';
  } else if (mnemonic != "token") {
    parser.emitError(loc, "unknown type '!stablehlo.") << mnemonic << "'";
    return {};
  }
  return OpaqueType::get(parser.getBuilder().getStringAttr("stablehlo"), text);
}

bool hlo::isToken(Type type) {
  auto opaque = dyn_cast<OpaqueType>(type);
  return opaque && opaque.getDialectNamespace() == "stablehlo" &&
         opaque.getTypeData() == "token";
}

Attribute hlo::getTextAttr(MLIRContext *context, StringRef dialect,
                           const Twine &text) {
  SmallString<128> storage;
  return OpaqueAttr::get(StringAttr::get(context, dialect),
                         text.toStringRef(storage), NoneType::get(context));
}

std::optional<StringRef> hlo::getAttrBody(Attribute attr, StringRef dialect,
                                          StringRef mnemonic) {
  auto opaque = dyn_cast_or_null<OpaqueAttr>(attr);
  if (!opaque || opaque.getDialectNamespace() != dialect)
    return std::nullopt;
  StringRef body = opaque.getAttrData();
  if (!body.consume_front(mnemonic) || body.empty() ||
      !StringRef(" <[{").contains(body.front()))
    return std::nullopt;
  return body.ltrim();
}

ParseResult hlo::parsePunctuation(AsmParser &parser, char mark) {
  switch (mark) {
  case '<':
    return parser.parseLess();
  case '>':
    return parser.parseGreater();
  case '[':
    return parser.parseLSquare();
  case ']':
    return parser.parseRSquare();
  case '{':
    return parser.parseLBrace();
  case '}':
    return parser.parseRBrace();
  case '(':
    return parser.parseLParen();
  case ')':
    return parser.parseRParen();
  case ',':
    return parser.parseComma();
  case ':':
    return parser.parseColon();
  case '=':
    return parser.parseEqual();
  case '?':
    return parser.parseQuestion();
  default:
    llvm_unreachable("unknown punctuation");
  }
}

/// Moves the parser past one token, which starts with `first`.
static ParseResult skipToken(AsmParser &parser, char first) {
  if (StringRef("<>[]{}(),:=?").contains(first))
    return parsePunctuation(parser, first);
  if (first == '-')
    return parser.parseArrow();
  if (first == '@') {
    StringAttr symbol;
    return parser.parseSymbolName(symbol);
  }
  if (llvm::isDigit(first)) {
    int64_t number = 0;
    return parser.parseInteger(number);
  }
  std::string word;
  return parser.parseKeywordOrString(&word);
}

ParseResult hlo::parseBracketedText(AsmParser &parser, std::string &text) {
  auto position = [&] { return parser.getCurrentLocation().getPointer(); };
  if (!StringRef("<[{").contains(*position()))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected '<', '[' or '{'");
  int depth = 0;
  do {
    const char *start = position();
    if (skipToken(parser, *start))
      return failure();
    depth += StringRef("<[{(").contains(*start);
    depth -= StringRef(">]})").contains(*start);

    // The parser shows only where the next token starts, so what lies between
    // is cut off: a comment (after the token's quotes, if any) and white space.
    StringRef spaced(start, position() - start);
    size_t length = spaced.starts_with("@\"") ? 2 : spaced.starts_with("\"");
    if (length)
      while (spaced[length] != '"')
        length += spaced[length] == '\\' ? 2 : 1;
    StringRef token = spaced.substr(0, spaced.find("//", length)).rtrim();
    text += token;
    if (depth > 0 && token.size() < spaced.size())
      text += ' ';
  } while (depth > 0);
  return success();
}
