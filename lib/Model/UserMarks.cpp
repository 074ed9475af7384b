//===- UserMarks.cpp - What the user says of ops --------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/UserMarks.h"

#include "Model/CustomCalls.h"
#include "Model/Sharding.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kPureAttrName = "ebb.pure";

bool ebb::isMarkedPure(Operation *op) {
  return op->getDiscardableAttr(kPureAttrName) != nullptr;
}

void ebb::markPure(Operation *root, ArrayRef<std::string> targets,
                   bool collectives) {
  root->walk([&](Operation *op) {
    StringRef target = getCustomCallTarget(op);
    if ((collectives && isCollective(op)) ||
        (!target.empty() && llvm::is_contained(targets, target)))
      op->setDiscardableAttr(kPureAttrName, UnitAttr::get(op->getContext()));
  });
}

void ebb::unmarkPure(Operation *root) {
  root->walk([](Operation *op) {
    if (isMarkedPure(op))
      op->removeDiscardableAttr(kPureAttrName);
  });
}
