//===- ConvLayouts.cpp - The dimension numbers of a convolution -----------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/Attributes.h"
#include "llvm/ADT/StringExtras.h"

#include <array>

using namespace mlir;
using namespace mlir::ebb;
using namespace mlir::ebb::hlo;

namespace {

/// The label of each dimension of a tensor: a letter, or a spatial index.
using Layout = SmallVector<std::string, 4>;

/// How one of the three tensors names its dimensions.
struct Labels {
  StringLiteral letters[2];
  StringLiteral rawLetters[2];
  StringLiteral rawSpatial;
};

} // namespace

static constexpr Labels kLabels[] = {
    {{"b", "f"},
     {"input_batch_dimension", "input_feature_dimension"},
     "input_spatial_dimensions"},
    {{"i", "o"},
     {"kernel_input_feature_dimension", "kernel_output_feature_dimension"},
     "kernel_spatial_dimensions"},
    {{"b", "f"},
     {"output_batch_dimension", "output_feature_dimension"},
     "output_spatial_dimensions"}};

static Attribute getConvAttr(AsmParser &parser, SMLoc loc, StringRef dialect,
                             ArrayRef<Layout> layouts) {
  for (auto [layout, labels] : llvm::zip_equal(layouts, kLabels)) {
    Layout expected = {labels.letters[0].str(), labels.letters[1].str()};
    while (expected.size() < layouts.front().size())
      expected.push_back(std::to_string(expected.size() - 2));
    if (!std::is_permutation(layout.begin(), layout.end(), expected.begin(),
                             expected.end())) {
      parser.emitError(loc, "expected a layout with each of ")
          << llvm::join(expected, ", ") << " once, but got ["
          << llvm::join(layout, ", ") << "]";
      return {};
    }
  }
  return getTextAttr(parser.getContext(), dialect,
                     "conv<[" + llvm::join(layouts[0], ", ") + "]x[" +
                         llvm::join(layouts[1], ", ") + "]->[" +
                         llvm::join(layouts[2], ", ") + "]>");
}

static ParseResult parseLayout(AsmParser &parser, Layout &layout) {
  return parser.parseCommaSeparatedList(
      AsmParser::Delimiter::Square, [&]() -> ParseResult {
        StringRef letter;
        int64_t index = 0;
        if (succeeded(parser.parseOptionalKeyword(&letter)))
          layout.push_back(letter.str());
        else if (succeeded(parser.parseInteger(index)))
          layout.push_back(std::to_string(index));
        else
          return failure();
        return success();
      });
}

Attribute hlo::parseConvLayouts(AsmParser &parser, StringRef dialect) {
  SMLoc loc = parser.getCurrentLocation();
  std::array<Layout, 3> layouts;
  if (parseLayout(parser, layouts[0]) || parser.parseKeyword("x") ||
      parseLayout(parser, layouts[1]) || parser.parseArrow() ||
      parseLayout(parser, layouts[2]))
    return {};
  return getConvAttr(parser, loc, dialect, layouts);
}

/// Parses `input_batch_dimension = 0, input_spatial_dimensions = [1, 2], ...`.
static Attribute parseRawLayouts(AsmParser &parser, StringRef dialect) {
  SMLoc loc = parser.getCurrentLocation();
  llvm::StringMap<Dims> fields;
  auto parseField = [&]() -> ParseResult {
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    Dims &dims = fields[name];
    return name.ends_with("s") ? parseDims(parser, dims)
                               : parser.parseInteger(dims.emplace_back());
  };
  if (parser.parseCommaSeparatedList(parseField))
    return {};

  std::array<Layout, 3> layouts;
  for (size_t tensor = 0; tensor < layouts.size(); ++tensor) {
    const Labels &labels = kLabels[tensor];
    Layout &layout = layouts[tensor];
    Dims spatial = fields.lookup(labels.rawSpatial);
    layout.assign(spatial.size() + 2, "?");
    // A dimension out of range leaves a gap, which is reported below.
    auto label = [&](uint64_t dim, const std::string &text) {
      if (dim < layout.size())
        layout[dim] = text;
    };
    for (auto [index, dim] : llvm::enumerate(spatial))
      label(dim, std::to_string(index));
    for (auto [letter, name] : llvm::zip(labels.letters, labels.rawLetters)) {
      Dims dims = fields.lookup(name);
      label(dims.empty() ? 0 : dims.front(), letter.str());
    }
  }
  return getConvAttr(parser, loc, dialect, layouts);
}

Attribute hlo::parseConvBody(AsmParser &parser, StringRef dialect) {
  if (parser.parseLess())
    return {};
  Attribute attr = succeeded(parser.parseOptionalKeyword("raw"))
                       ? parseRawLayouts(parser, dialect)
                       : parseConvLayouts(parser, dialect);
  return attr && succeeded(parser.parseGreater()) ? attr : Attribute();
}
