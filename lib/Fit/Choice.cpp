//===- Choice.cpp - A rewrite that a plan may pick ------------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fit/Choice.h"

#include "Fit/Loops/ScanChoice.h"
#include "Fit/Offload/PrefetchChoice.h"

using namespace mlir;
using namespace mlir::ebb;

static constexpr StringLiteral kDecidedAttrName = "ebb.decided";

Choices ebb::findChoices(const PeakMemory &memory, int64_t hostRoom) {
  Choices choices;
  addScanChoices(memory, hostRoom, choices);
  // A prefetched slice is part of a loop's state, which a scan would then
  // stack.
  if (choices.empty())
    addPrefetchChoices(memory, choices);
  return choices;
}

void ebb::markDecided(Operation *op) {
  op->setDiscardableAttr(kDecidedAttrName, UnitAttr::get(op->getContext()));
}

bool ebb::isDecided(Operation *op) {
  return op->getDiscardableAttr(kDecidedAttrName) != nullptr;
}

void ebb::unmarkDecided(Operation *root) {
  root->walk([](Operation *op) {
    op->removeDiscardableAttr(kDecidedAttrName);
    op->removeDiscardableAttr(kPrefetchAttrName);
  });
}
