//===- ShardingPasses.cpp - Passes for sharded modules --------------------===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model/Sharding.h"
#include "Model/UserMarks.h"
#include "Prepare/Flatten.h"
#include "ebb/Dialect/Ebb.h"
#include "ebb/Transforms/Passes.h"

namespace mlir::ebb {
#define GEN_PASS_DEF_INLINEPASS
#define GEN_PASS_DEF_PARTITIONPASS
#include "ebb/Transforms/Passes.h.inc"
} // namespace mlir::ebb

using namespace mlir;
using namespace mlir::ebb;

namespace {
struct InlinePass : ebb::impl::InlinePassBase<InlinePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(runInTurn(getOperation(), entry, inlineCalls)))
      signalPassFailure();
  }
};

struct PartitionPass : ebb::impl::PartitionPassBase<PartitionPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(partitionIfPropagated(module, entry)))
      return signalPassFailure();
    if (std::string note = getShardedNote(module); !note.empty()) {
      emitError(UnknownLoc::get(&getContext()))
          << "cannot partition the module, so its peak is " << note;
      return signalPassFailure();
    }
    unmarkPure(module);
  }
};
} // namespace
