//===- MarkPasses.cpp - Passes that add hooks or erase marks --------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ebb/Transforms/Passes.h"

#include "Profiling/InsertHooks.h"
#include "ebb/Dialect/Ebb.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_INSERTPROFILINGPASS
#define GEN_PASS_DEF_STRIPPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

namespace {
struct InsertProfilingPass
    : ebb::impl::InsertProfilingPassBase<InsertProfilingPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(insertHooks(getOperation(), entry,
                           computationsOnly ? Granularity::Computations
                                            : Granularity::Instructions)))
      signalPassFailure();
  }
};

struct StripPass : ebb::impl::StripPassBase<StripPass> {
  void runOnOperation() override {
    eraseBarriers(getOperation());
    eraseHooks(getOperation());
    getOperation()->walk([](Operation *op) {
      for (NamedAttribute attribute : op->getDiscardableAttrDictionary())
        if (attribute.getName().strref().starts_with("ebb."))
          op->removeDiscardableAttr(attribute.getName());
    });
  }
};
} // namespace
