//===- Promises.cpp - What the user says about ops ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Promises.h"

#include "Model/CustomCalls.h"
#include "Model/Sharding.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kPureAttrName = "ebb.pure";

bool ebb::isMarkedPure(Operation *op) {
  return op->getDiscardableAttr(kPureAttrName) != nullptr;
}

PureMarks::PureMarks(Operation *root, ArrayRef<std::string> targets,
                     bool collectives)
    : root(root) {
  root->walk([&](Operation *op) {
    StringRef target = getCustomCallTarget(op);
    if ((collectives && isCollective(op)) ||
        (!target.empty() && llvm::is_contained(targets, target)))
      op->setDiscardableAttr(kPureAttrName, UnitAttr::get(op->getContext()));
  });
}

PureMarks::~PureMarks() {
  root->walk([](Operation *op) {
    if (isMarkedPure(op))
      op->removeDiscardableAttr(kPureAttrName);
  });
}
