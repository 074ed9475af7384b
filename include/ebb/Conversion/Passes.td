//===- Passes.td - Lowerings -------------------------------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_CONVERSION_PASSES_TD
#define EBB_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerProfilingPass : Pass<"ebb-lower-profiling", "::mlir::ModuleOp"> {
  let summary = "Turn profiling hooks into calls of the runtime";
  let description = [{
    Replaces each hook by `llvm.call`s of `ebbStartTimer` and `ebbStopTimer`,
    and adds a table of the sites. It can run at any point after bufferization.
    A hook around work on tensors is an error, since that work could move out
    from between the calls.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // EBB_CONVERSION_PASSES_TD
