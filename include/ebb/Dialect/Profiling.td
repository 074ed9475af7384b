//===- Profiling.td - The hooks that time a program --------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_PROFILING_TD
#define EBB_DIALECT_PROFILING_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

def Ebb_SiteAttr : AttrDef<Ebb_Dialect, "Site"> {
  let mnemonic = "site";
  let summary = "What a hook times";
  let description = [{
    An instruction or a computation, with all that a profile says of it besides
    its times. Hooks with one site add up, so unrolling or inlining a hook does
    not split its row. The parameters are the fields of a profile's entry; see
    `docs/profiling.md`.
  }];
  let parameters = (ins
    "uint32_t":$id,
    DefaultValuedParameter<"bool", "false">:$computation,
    StringRefParameter<>:$name,
    StringRefParameter<"", [{""}]>:$line,
    StringRefParameter<"", [{""}]>:$detail,
    StringRefParameter<"", [{""}]>:$costKey,
    DefaultValuedParameter<"uint64_t", "0">:$flops,
    DefaultValuedParameter<"uint64_t", "0">:$matrixFlops,
    DefaultValuedParameter<"uint64_t", "0">:$bytes,
    DefaultValuedParameter<"uint64_t", "0">:$liveBytes,
    DefaultValuedParameter<"bool", "false">:$recomputed
  );
  let builders = [
    // The site of a computation.
    AttrBuilder<(ins "uint32_t":$id, "::llvm::StringRef":$name,
                     "::llvm::StringRef":$line), [{
      return $_get($_ctxt, id, true, name, line, "", "", 0, 0, 0, 0, false);
    }]>
  ];
  let assemblyFormat = "`<` struct(params) `>`";
  let genMnemonicAlias = 1;
}

def Ebb_TimedOp : Ebb_Op<"timed", [
    DeclareOpInterfaceMethods<RegionBranchOpInterface,
                              ["getRegionInvocationBounds"]>,
    NoRegionArguments, RecursiveMemoryEffects, RecursivelySpeculatable,
    SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Runs its region once, and times it";
  let description = [{
    The form of a hook on tensors. Two ops could not bracket pure work, which is
    free to move out from between them. This one has no effect of its own, so it
    is moved or dropped with what it holds.

    ```mlir
    %y = ebb.timed #site -> tensor<8xf32> {
      %0 = linalg.exp ins(%x : tensor<8xf32>)
                      outs(%empty : tensor<8xf32>) -> tensor<8xf32>
      ebb.yield %0 : tensor<8xf32>
    }
    ```

    It bufferizes to its contents between `ebb.start_timer` and
    `ebb.stop_timer`.
  }];

  let arguments = (ins Ebb_SiteAttr:$site);
  let results = (outs Variadic<AnyType>:$outputs);
  let regions = (region SizedRegion<1>:$region);

  let assemblyFormat =
      "qualified($site) (`->` type($outputs)^)? $region attr-dict";
}

def Ebb_YieldOp : Ebb_Op<"yield",
    [HasParent<"TimedOp">, Pure, ReturnLike, Terminator]> {
  let summary = "Gives the results of an `ebb.timed`";
  let arguments = (ins Variadic<AnyType>:$values);
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Ebb_ProfilerResource : Resource<"::mlir::ebb::ProfilerResource">;

class Ebb_TimerOp<string mnemonic>
    : Ebb_Op<mnemonic, [MemoryEffects<[MemWrite<Ebb_ProfilerResource>]>]> {
  let description = [{
    The form of a hook on buffers, where work stays in order. Timers nest.
    `--ebb-lower-profiling` turns the op into a call of the runtime.
  }];
  let arguments = (ins Ebb_SiteAttr:$site);
  let assemblyFormat = "qualified($site) attr-dict";
}

def Ebb_StartTimerOp : Ebb_TimerOp<"start_timer"> {
  let summary = "Starts to time a site";
}

def Ebb_StopTimerOp : Ebb_TimerOp<"stop_timer"> {
  let summary = "Stops the timer that was started last";
}

#endif // EBB_DIALECT_PROFILING_TD
