//===- Remote.td - Calls on other devices ------------------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_REMOTE_TD
#define EBB_DIALECT_REMOTE_TD

include "mlir/IR/SymbolInterfaces.td"

// It is no CallOpInterface, since what uses that takes a callee's arguments and
// results to be the caller's own values, and its work to be over on return.
def Ebb_RemoteCallOp : Ebb_Op<"remote_call", [
    Ebb_RemoteCallOpInterface, Ebb_RuntimeCallOpInterface,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Starts a function on another device";
  let description = [{
    Copies the operands to `device`, runs `callee` there, and copies its results
    back.

    ```mlir
    %y = ebb.remote_call @stage on "cpu:1" (%x) : (tensor<8xf32>) -> tensor<8xf32>
    ```

    The caller goes on at once. It waits for the call just before the first op
    of the block that uses a result, or else before the terminator. Until then
    the operands and the results all take memory.

    A device runs its calls one at a time, in the order in which they are
    written. So the op has effects: it is never moved past another, repeated or
    dropped. A call on the caller's own device is a plain call.
  }];

  let arguments = (ins FlatSymbolRefAttr:$callee, StrAttr:$device,
                       Variadic<AnyRankedTensor>:$inputs);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);

  let assemblyFormat = [{
    $callee `on` $device ` ` `(` $inputs `)` attr-dict `:`
    functional-type($inputs, $outputs)
  }];
  let hasVerifier = 1;

  let extraClassDeclaration = [{
    /// Returns the op of this block before which the caller waits.
    ::mlir::Operation *getWait();
  }];
}

#endif // EBB_DIALECT_REMOTE_TD
