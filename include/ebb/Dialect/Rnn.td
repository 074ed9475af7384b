//===- Rnn.td - Recurrent networks -------------------------*- tablegen -*-===//
//
// Part of ebb, under the Apache License v2.0 with LLVM Exceptions.
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef EBB_DIALECT_RNN_TD
#define EBB_DIALECT_RNN_TD

include "mlir/IR/EnumAttr.td"

def Ebb_RnnCell : I32EnumAttr<"RnnCell", "the cell of a recurrent network", [
    I32EnumAttrCase<"Relu", 0, "relu">, I32EnumAttrCase<"Tanh", 1, "tanh">,
    I32EnumAttrCase<"Lstm", 2, "lstm">, I32EnumAttrCase<"Gru", 3, "gru">]> {
  let cppNamespace = "::mlir::ebb";
}

// The effects keep CSE from giving two backward passes one reserve.
class Ebb_RnnOp<string mnemonic> : Ebb_Op<mnemonic, [
    AttrSizedOperandSegments, Ebb_RuntimeCallOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  dag network = (ins
    Ebb_RnnCell:$cell,
    UnitAttr:$batch_major,
    UnitAttr:$allow_tf32,
    OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$workspace_bytes,
    AnyRankedTensor:$x,
    AnyRankedTensor:$weights,
    Variadic<AnyRankedTensor>:$state,
    Optional<AnyRankedTensor>:$lengths);
  string networkFormat = [{
    $cell $x `,` $weights `state` `(` $state `)` (`lengths` `(` $lengths^ `)`)?
  }];
  let hasVerifier = 1;
}

def Ebb_RnnForwardOp : Ebb_RnnOp<"rnn_forward"> {
  let summary = "Runs a recurrent network over a batch of sequences";
  let description = [{
    Returns `y`, the final state, and in training the reserve for one
    `ebb.rnn_backward`. The state is `h`, and for an LSTM also `c`.

    ```mlir
    %y, %hy, %reserve = ebb.rnn_forward gru %x, %w state(%hx) lengths(%n)
        : (tensor<5x3x2xf32>, tensor<96xf32>, tensor<1x3x4xf32>, tensor<3xi32>)
        -> (tensor<5x3x4xf32>, tensor<1x3x4xf32>, tensor<2720xi8>)
    ```

    `x` is [steps, batch, inputs] and `y` is [steps, batch, directions * hidden];
    `batch_major` swaps their first two axes. A state is [layers * directions,
    batch, hidden]. The weights are flat, in cuDNN's order. Without `lengths`,
    each sequence has all the steps.

    The op takes `workspace_bytes` while it runs, or else a bound that follows
    from its types. `allow_tf32` lets a GPU round the factors of `f32` products.
  }];

  let arguments = network;
  let results = (outs AnyRankedTensor:$y, Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = networkFormat # [{
    attr-dict `:` functional-type(operands, results)
  }];

  let extraClassDeclaration = [{
    ::mlir::ValueRange getFinalState() {
      return getOutputs().take_front(getState().size());
    }
    /// Null for inference.
    ::mlir::Value getReserve() {
      return getOutputs().size() > getState().size() ? getOutputs().back()
                                                     : ::mlir::Value();
    }
  }];
}

def Ebb_RnnBackwardOp : Ebb_RnnOp<"rnn_backward"> {
  let summary = "Computes the gradients of a recurrent network";
  let description = [{
    Takes the operands of an `ebb.rnn_forward`, its `y` and its reserve, and the
    gradients of its `y` and its final state. Returns the gradients of `x`, of
    the weights and of the initial state.

    ```mlir
    %dx, %dw, %dhx = ebb.rnn_backward gru %x, %w state(%hx) lengths(%n)
        saved(%y, %reserve) gradients(%dy, %dhy) : ...
    ```

    The op overwrites the reserve, which so serves only one backward pass.
  }];

  let arguments = !con(network, (ins
    AnyRankedTensor:$y,
    AnyRankedTensor:$reserve,
    AnyRankedTensor:$dy,
    Variadic<AnyRankedTensor>:$final_state_gradients));
  let results = (outs AnyRankedTensor:$dx, AnyRankedTensor:$dw,
                      Variadic<AnyRankedTensor>:$state_gradients);
  let assemblyFormat = networkFormat # [{
    `saved` `(` $y `,` $reserve `)`
    `gradients` `(` $dy `,` $final_state_gradients `)`
    attr-dict `:` functional-type(operands, results)
  }];
}

#endif // EBB_DIALECT_RNN_TD
