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

def AssignBuffersPass : Pass<"ebb-assign-buffers", "::mlir::ModuleOp"> {
  let summary = "Lay all the buffers of a module out in one arena";
  let description = [{
    Marks the module with the layout that `ebb-run` uses, and whose size is the
    peak for `target=ebb`. It changes no op, and running it again renews the
    marks.

    - `ebb.arena_bytes`, on the module, is the size of the arena.
    - `ebb.places`, on an op that writes memory, says where each result lies:
      in the `arena`, in the `frame` of its computation, or in the memory that
      its caller gives for a `result`.
    - `ebb.workspace`, on a call, a loop or a branch, is where it puts the frame
      of its callees. On a library call it is the scratch.

    ```mlir
    %0 = call @f(%x) {ebb.places = ["frame+0"], ebb.workspace = "frame+64"}
    ```
  }];
  let options = [
    Option<"entry", "entry", "std::string", "",
           "The entry function; by default main, or the only public one">
  ];
}

def EmitKernelsPass : Pass<"ebb-emit-kernels", "::mlir::ModuleOp"> {
  let summary = "Replace a module on tensors by the program that ebb-run runs";
  let description = [{
    The program is a function `@ebb_main` that takes the arena, and the kernels
    that it launches, in the `func`, `scf`, `arith`, `math` and `llvm` dialects.
    Arguments, constants and results lie where `--ebb-assign-buffers` says.
  }];
  let options = [
    Option<"entry", "entry", "std::string", "",
           "The entry function; by default main, or the only public one">
  ];
}

def ConvertRnnPass : Pass<"ebb-convert-rnn", "::mlir::ModuleOp"> {
  let summary = "Turn JAX's cudnn_rnn custom calls into ebb's RNN ops";
  let description = [{
    The workspaces get the sizes that cuDNN asked JAX for. So do the reserves,
    unless they leave their function or go through a loop. XLA cannot run the
    result.
  }];
}

#endif // EBB_CONVERSION_PASSES_TD
