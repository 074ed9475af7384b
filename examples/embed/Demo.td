//===- Demo.td - A host's own dialect ----------------------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef DEMO_TD
#define DEMO_TD

include "ebb/Dialect/Interfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Demo_Dialect : Dialect {
  let name = "demo";
  let cppNamespace = "::demo";
}

def Demo_MixOp : Op<Demo_Dialect, "mix", [
    Pure, AllTypesMatch<["lhs", "rhs", "result"]>,
    DeclareOpInterfaceMethods<Ebb_PlannableOpInterface,
                              ["getMatrixFlops", "getWorkspaceBytes"]>]> {
  let summary = "Multiplies square matrices, through a packed copy of `rhs`";
  let arguments = (ins TensorRankOf<[F32], [2]>:$lhs,
                       TensorRankOf<[F32], [2]>:$rhs);
  let results = (outs TensorRankOf<[F32], [2]>:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

#endif // DEMO_TD
