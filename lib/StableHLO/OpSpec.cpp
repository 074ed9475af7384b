//===- OpSpec.cpp - The description of one op -----------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "StableHLO/OpSpec.h"

using namespace mlir;
using namespace mlir::ebb::hlo;

OpSpec &OpSpec::attr(StringRef attrName, AttrKind kind, StringRef mnemonic) {
  attrs.push_back({attrName, kind, mnemonic, /*required=*/true});
  return *this;
}

OpSpec &OpSpec::optional(StringRef attrName, AttrKind kind,
                         StringRef mnemonic) {
  attrs.push_back({attrName, kind, mnemonic, /*required=*/false});
  return *this;
}

OpSpec &OpSpec::withRegions(Arity count) {
  regions = count;
  return *this;
}

OpSpec &OpSpec::is(unsigned moreFlags) {
  flags |= moreFlags;
  return *this;
}

OpSpec &OpSpec::syntax(StringRef text) {
  format = text;
  return *this;
}

OpSpec &OpSpec::check(Verifier function) {
  verifier = function;
  return *this;
}

OpSpec &OpSpec::names(ArrayRef<StringRef> namesOfResults) {
  resultNames = namesOfResults;
  return *this;
}

const AttrSpec *OpSpec::findAttr(StringRef attrName) const {
  for (const AttrSpec &candidate : attrs)
    if (candidate.name == attrName)
      return &candidate;
  return nullptr;
}
