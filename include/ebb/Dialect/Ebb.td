//===- Ebb.td - The ebb dialect and its ops ----------------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_EBB_TD
#define EBB_DIALECT_EBB_TD

include "ebb/Dialect/Interfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ebb_Dialect : Dialect {
  let name = "ebb";
  let cppNamespace = "::mlir::ebb";
  let summary = "Ops that hold a memory plan in place, and time it";
  let description = [{
    Besides its ops, the dialect has three attributes that any op may carry:

    - `ebb.recomputed`, a unit attribute, marks an op that repeats another.
    - `ebb.cost`, a non-negative number, is the time in seconds that one run of
      the op takes. It replaces the estimate.
    - `ebb.keep` asks that the op's results be kept, and never computed again.

    `ebb.device`, a string on the entry function, names the device that runs it.

    `ebb.partitioned` on a module says that its ops have one device's shapes. An
    op that has kept its global shapes there has `ebb.shards`, an array with the
    number of shards of each result.

    `--ebb-assign-buffers` shows its layout in three more, which nothing reads.
  }];

  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral kRecomputedAttrName =
        "ebb.recomputed";
    static constexpr ::llvm::StringLiteral kCostAttrName = "ebb.cost";
    static constexpr ::llvm::StringLiteral kDeviceAttrName = "ebb.device";
    static constexpr ::llvm::StringLiteral kPartitionedAttrName =
        "ebb.partitioned";
    static constexpr ::llvm::StringLiteral kShardsAttrName = "ebb.shards";
    static constexpr ::llvm::StringLiteral kSpareBytesAttrName =
        "ebb.spare_bytes";
    static constexpr ::llvm::StringLiteral kArenaBytesAttrName =
        "ebb.arena_bytes";
    static constexpr ::llvm::StringLiteral kPlacesAttrName = "ebb.places";
    static constexpr ::llvm::StringLiteral kWorkspaceAttrName = "ebb.workspace";
  }];
  let useDefaultAttributePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

class Ebb_Op<string mnemonic, list<Trait> traits = []>
    : Op<Ebb_Dialect, mnemonic, traits>;

def Ebb_BarrierResource : Resource<"::mlir::ebb::BarrierResource">;

def Ebb_BarrierOp : Ebb_Op<"barrier", [
    MemoryEffects<[MemWrite<Ebb_BarrierResource>]>,
    RangedTypesMatchWith<"results have the types of the operands",
                         "inputs", "outputs", "$_self">]> {
  let summary = "Passes values on, and hides from optimizers that it does";
  let description = [{
    Result `i` is operand `i`, and no result exists before every operand does.

    An op that is repeated to save memory reads its inputs through a barrier.
    It then differs from the original, so CSE does not merge the two. An extra
    operand that is computed late, the *anchor*, keeps it from moving up.

    ```mlir
    %b:2 = ebb.barrier %x, %anchor : tensor<8xf32>, tensor<4xf32>
    %again = math.tanh %b#0 {ebb.recomputed} : tensor<8xf32>
    ```

    The op writes to a resource of its own, so that it is never merged, hoisted
    or dropped. It touches no buffer: it bufferizes in place to a barrier on
    memrefs, which `--ebb-strip` erases.
  }];

  let arguments = (ins Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$outputs);

  let builders = [
    OpBuilder<(ins "::mlir::ValueRange":$inputs), [{
      build($_builder, $_state, inputs.getTypes(), inputs);
    }]>
  ];
  let assemblyFormat = "$inputs attr-dict `:` type($inputs)";
  let hasVerifier = 1;
}

include "ebb/Dialect/Profiling.td"
include "ebb/Dialect/Remote.td"
include "ebb/Dialect/Rnn.td"

#endif // EBB_DIALECT_EBB_TD
