//===- Attributes.h - The attributes of any op ------------------*- C++ -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_LIB_MODEL_ATTRIBUTES_H
#define EBB_LIB_MODEL_ATTRIBUTES_H

#include "mlir/IR/Operation.h"

namespace mlir::ebb {

/// As `getAttrDictionary`, which leaves out the properties of an unregistered
/// op.
inline DictionaryAttr getAllAttributes(Operation *op) {
  if (op->isRegistered())
    return op->getAttrDictionary();
  NamedAttrList all(op->getAttrDictionary());
  if (auto properties =
          dyn_cast_or_null<DictionaryAttr>(op->getPropertiesAsAttribute()))
    for (NamedAttribute property : properties)
      all.set(property.getName(), property.getValue());
  return all.getDictionary(op->getContext());
}

} // namespace mlir::ebb

#endif // EBB_LIB_MODEL_ATTRIBUTES_H
