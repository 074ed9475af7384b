//===- Attributes.cpp - The attributes of any op --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Attributes.h"

#include "Model/UserMarks.h"
#include "ebb/Dialect/Ebb.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kFrontendAttrName = "mhlo.frontend_attributes";

DictionaryAttr ebb::getAllAttributes(Operation *op) {
  if (op->isRegistered())
    return op->getAttrDictionary();
  NamedAttrList all(op->getAttrDictionary());
  if (auto properties =
          dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()))
    for (NamedAttribute property : properties)
      all.set(property.getName(), property.getValue());
  return all.getDictionary(op->getContext());
}

/// XLA's own keys, such as `_xla_compute_type`, mostly start with an
/// underscore.
static bool isLabel(NamedAttribute attribute) {
  StringRef name = attribute.getName();
  if (name != kFrontendAttrName)
    return name.starts_with("ebb.") && name != EbbDialect::kCostAttrName &&
           name != kKeepAttrName;
  auto fields = dyn_cast<DictionaryAttr>(attribute.getValue());
  return fields && llvm::none_of(fields, [](NamedAttribute field) {
           StringRef key = field.getName();
           return key.starts_with("_") || key == "inlineable";
         });
}

bool ebb::hasOnlyLabels(Operation *op) {
  return llvm::all_of(op->getDiscardableAttrs(), isLabel);
}

void ebb::copyLabels(Operation *from, Operation *to) {
  auto labels = from->getAttrOfType<DictionaryAttr>(kFrontendAttrName);
  if (!labels)
    return;
  NamedAttrList merged(labels);
  if (auto own = to->getAttrOfType<DictionaryAttr>(kFrontendAttrName))
    for (NamedAttribute field : own)
      merged.set(field.getName(), field.getValue());
  to->setDiscardableAttr(kFrontendAttrName,
                         merged.getDictionary(to->getContext()));
}
